"""The manual's links lead somewhere, and its examples work."""

import re
from pathlib import Path

import pytest

from hamgate.daemon.cli import COMMANDS
from hamgate.daemon.config.loader import parse_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert set(re.findall(r"(?m)(?:`|^\$ )hamgate ([a-z][a-z-]+)", page.read_text())) <= set(COMMANDS)


def test_the_config_examples_are_valid():
    examples = [text for page in PAGES for text in blocks(page, "yaml") if "scrape_configs" not in text]
    defaults = parse_settings(b"", ROOT / "config.yaml")
    assert len(examples) >= 3
    assert all(parse_settings(text.encode(), ROOT / "config.yaml") != defaults for text in examples)


def test_the_library_example_runs(capsys):
    [example] = blocks(ROOT / "docs/library.md", "python")
    exec(example, {})
    assert capsys.readouterr().out.startswith("deliver 0.")
