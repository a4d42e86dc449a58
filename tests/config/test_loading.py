from pathlib import Path

import pytest

from hamgate.daemon.config.edit import write_thresholds
from hamgate.daemon.config.loader import ConfigError, ConfigFile, parse_settings
from hamgate.daemon.config.render import default_config

PATH = Path("/etc/hamgate/config.yaml")
CLEAN = "listen: 127.0.0.1:2525\nthresholds:\n  tag: 0.8\n  quarantine: 0.95\nblock: [a.example, b.example]\n"


def parse(text):
    return parse_settings(text.encode() if isinstance(text, str) else text, PATH)


def test_the_shipped_file_is_the_generated_one_and_holds_the_defaults():
    shipped = (Path(__file__).parents[2] / "config.yaml").read_text()
    assert shipped == default_config(), "run: hamgate config defaults > config.yaml"
    assert parse(shipped) == parse("")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.8", "0,8").replace("0.95", "0,95"),
        CLEAN.replace("0.8", "80%").replace("0.95", "'.95'"),
        "\n\n# Our filter\n---\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("thresholds", "Thresholds").replace("tag", "TAG").replace("a.ex", "A.Ex"),
        CLEAN.replace("[a.example, b.example]", "a.example; b.example"),
        CLEAN.replace("[a.example, b.example]", "['@a.example', '*@b.example']"),
        CLEAN.replace("127.0.0.1:2525", "2525") + "retrain:\n  # schedule: '@daily'\n",
    ],
)
def test_files_as_people_save_them_mean_the_same(saved):
    assert parse(saved) == parse(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("thresholds:\n  tag: 5\n", "line 2: thresholds.tag: a threshold is a probability from 0 to 1"),
        ("thresholds:\n  tag: nan\n", "line 2: thresholds.tag: a threshold is a probability"),
        ("\nthresholds: {tag: 0.9, quarantine: 0.5}\n", "line 2: thresholds: out of order"),
        ("thresholds: {tag: 0,9}\n", "write decimals with a point"),
        ("workers: 1\nworkers: 2\n", "line 2: 'workers' is repeated; it is already set on line 1"),
        ("workers: 1\ntresholds: {}\n", "line 2: tresholds: unknown setting; did you mean 'thresholds'?"),
        ("thresholds:\n\ttag: 0.9\n", "indent with spaces, not tabs"),
        ("```yaml\nworkers: 1\n```\n", "remove the ``` lines"),
        ("workers:\xa01\nshadow: true\n", "line 1 has a no-break space"),
        ("Our settings\nworkers: 1\n", "start any title or note above with #"),
        ("retrain:\n  schedule: */5 * * * *\n", "in quotes"),
        ("retrain: {schedule: '0 3 30 2 *'}\n", "bad day-of-month"),
        ("listen: localhost:99999\n", "line 1: listen: expected HOST:PORT"),
        ("next_hop: smtp://127.0.0.1:10025\n", "mail would loop"),
        ("next_hop: http://mx.example:25\n", "expected smtp://HOST:PORT"),
        ('subject_tag: "a\\r\\nBcc: b"\n', "printable ASCII"),
        (b"# caf\xe9\nworkers: 1\n", "save the file as UTF-8"),
        ("allow: " + "[" * 50 + "]" * 50, "nested more than"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(ConfigError) as caught:
        parse(text)
    assert message in str(caught.value) and str(PATH) in str(caught.value)


def test_errors_never_quote_a_password():
    with pytest.raises(ConfigError) as caught:
        parse("database: mysql://me:hunter2@db/x\nrelay: {pasword: hunter2}\n")
    assert "hunter2" not in str(caught.value)


def test_words_that_yaml_would_convert_stay_as_typed():
    assert [parse(f"subject_tag: {word}").subject_tag for word in ("no", "12:30", "0025")] == [
        "no",
        "12:30",
        "0025",
    ]


def test_a_save_that_leaves_the_file_empty_keeps_the_settings(tmp_path):
    (path := tmp_path / "config.yaml").write_text("shadow: true\n")
    file = ConfigFile(path)
    path.write_text("")
    file.reload()
    assert file.settings.shadow and "is empty" in file.error


def test_an_edit_that_needs_a_restart_keeps_the_running_value(tmp_path):
    (path := tmp_path / "config.yaml").write_text(CLEAN)
    file = ConfigFile(path)
    path.write_text(CLEAN.replace("2525", "2626").replace("0.8", "0.6"))
    file.reload()
    assert (file.settings.listen.port, file.settings.thresholds.tag, file.awaiting_restart) == (
        2525,
        0.6,
        ["listen"],
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\nworkers: 2",
        "thresholds:\nworkers: 2\n",
        "thresholds: {quarantine: 0.999}  # mine\n",
        "\ufeff# é\r\nthresholds:\r\n  tag: 0,9  # mine\r\nworkers: 2\r\n",
        "thresholds:\n    quarantine: 0.999\n\n# mine\nworkers: 2\n",
        default_config(),
    ],
    ids=len,
)
def test_setting_a_threshold_changes_nothing_else(tmp_path, text):
    (path := tmp_path / "config.yaml").write_bytes(text.encode())
    write_thresholds(path, {"tag": 0.55})
    before, after = parse(text), parse(path.read_bytes())
    assert after == before.model_copy(
        update={"thresholds": before.thresholds.model_copy(update={"tag": 0.55})}
    )
    assert path.read_text().count("#") == text.count("#")
