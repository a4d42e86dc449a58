"""The public corpora as samples. Nothing here reads a test split."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import corpus
from hamgate.features import arrival_time
from hamgate.models import Sample

CORPORA = ("spamassassin", "lists")


def labelled(folder: Path) -> list[tuple[Path, bool]]:
    """The files under `ham` and `spam`, in order of name."""
    files = [(path, label == "spam") for label in ("ham", "spam") for path in (folder / label).iterdir()]
    return sorted(files, key=lambda file: file[0].name)


def training_mail(name: str) -> Iterator[Sample]:
    for path, spam in labelled(corpus(name) / "train"):
        raw = path.read_bytes()
        yield Sample(raw, spam, arrived=arrival_time(raw) or 0.0)


def public_mail() -> Iterator[Sample]:
    """All that the starter learns from. The reporter is the source."""
    for name in CORPORA:
        for path, spam in labelled(corpus(name) / "train"):
            # That corpus's "hard" ham is its only commercial ham, and would be lost among the rest.
            source = f"{name}-hard" if path.name.startswith("hard") else name
            yield Sample(path.read_bytes(), spam, reporter=source)
    for path, spam in labelled(corpus("recent")):
        yield Sample(path.read_bytes(), spam, reporter=path.name.partition("-")[0])
