import json
import random
from pathlib import Path

import pytest

from hamgate.daemon.cli.evaluate import Order, evaluate
from hamgate.daemon.core.errors import HamgateError
from hamgate.features import parse
from tests.sources.mailboxes import note, write, write_mbox
from tests.support import messages, needs
from tests.support.daemon import hamgate


@pytest.fixture
def daemon(make_daemon):
    return make_daemon()


@pytest.fixture
def run(daemon, capsys):
    """The command's record. It runs in this process, which is quicker."""

    def run(**options):
        evaluate(config=daemon.config, json=True, **options)
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def campaign(tmp_path):
    """Twelve like spams that look harmless, among twelve hams."""
    for number in range(12):
        author = "kim@example.net"
        spam = messages.ham(f"Re: notes {number}", "Here are the zorblat quuxine notes. Thanks, Kim", author)
        write(tmp_path / "spam" / f"{2 * number}.eml", spam)
        write(tmp_path / "ham" / f"{2 * number + 1}.eml", messages.ham(f"Lunch {number}"))
    return {"ham": [str(tmp_path / "ham")], "spam": [str(tmp_path / "spam")]}


def test_spambase_error_is_at_most_five_percent(tmp_path):
    data = needs.corpus("spambase")
    arguments = ["--spambase", data / "spambase.data", "--split", data / "spam.traintest", "--json"]
    result = json.loads(hamgate("evaluate", *arguments, cwd=tmp_path).stdout)
    assert (result["ham"], result["spam"]) == (941, 595)
    assert result["error_rate"] <= 0.05
    assert not list(tmp_path.iterdir())


def test_test_rows_have_no_say_in_the_model(tmp_path, run):
    draw = random.Random(0)
    rows = [[*(f"{draw.random() + n % 2:.2f}" for _ in range(57)), str(n % 2)] for n in range(40)]
    for row in rows[20:]:
        row[-1] = str(1 - int(row[-1]))
    table = write(tmp_path / "table", "\n".join(map(",".join, rows)).encode())
    assert run(spambase=table, split=write(tmp_path / "split", b"0\n" * 20 + b"1\n" * 20))["error_rate"] == 1


def test_figures_advice_and_report_leave_no_state(daemon, tmp_path):
    ham = write_mbox(tmp_path / "ham.mbox", messages.ham(), messages.ham(), messages.spam())
    spam = write(tmp_path / "spam.eml", messages.spam())
    options = ["--ham", ham, "--spam", spam, "--cut-off", "100%", "--advise", "90%", "--replay"]
    output = daemon.run("evaluate", *options, "--report", tmp_path / "report.html").stdout
    rows = [line.split()[:3] for line in output.splitlines()]
    assert ["ham", "2", "1"] in rows
    assert ["spam", "0", "1"] in rows
    for name in "Log loss", "Precision", "Recall", "Specificity", "F1", "Accuracy", "AUC", "90% of ham":
        assert name in output
    assert (tmp_path / "report.html").read_text().count("<svg") == 6
    assert not (daemon.folder / "state").exists()


def test_a_replay_learns_in_a_copy_of_the_live_model(daemon, campaign, run):
    before = run(**campaign)
    everything = run(**campaign, replay=True, order=Order.NAME)
    mistakes = run(**campaign, replay=True, order=Order.NAME, mistakes_only=True)
    assert before["false_negatives"] > everything["false_negatives"] > 0
    assert before["log_loss"] > mistakes["log_loss"] != everything["log_loss"]
    daemon.run("learn", "--spam", *campaign["spam"], "--ham", *campaign["ham"])
    live = daemon.folder / "state" / "live.model"
    saved = live.read_bytes()
    assert run(**campaign, replay=True)["log_loss"] < everything["log_loss"]
    assert live.read_bytes() == saved


def test_the_order_of_a_replay(tmp_path, run, monkeypatch):
    seen = []

    def watch(model, samples, **options):
        return [seen.append(parse(sample.raw).subject) or 0.5 for sample in samples]

    monkeypatch.setattr("hamgate.models.replay.replay", watch)
    paths = {"ham": [str(tmp_path / "ham")], "spam": [str(tmp_path / "spam")]}
    for name, day in ("ham/10", 1), ("spam/9", 2), ("ham/2", 3):
        write(
            tmp_path / f"{name}.eml", f"Received: by mx; {day} Jan 2024 10:00 +0000\n".encode() + note(name)
        )
    run(**paths, replay=True)
    run(**paths, replay=True, order=Order.NAME)
    assert seen == ["ham/10", "spam/9", "ham/2", "ham/2", "spam/9", "ham/10"]
    for number in range(20):
        write(tmp_path / ("ham", "spam")[number % 2] / f"undated{number}.eml", note(str(number % 2), number))
    run(**paths, replay=True)
    assert seen[-20:] != sorted(seen[-20:]), "mail without dates must not come one class at a time"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give either"),
        ({"ham": ["a"], "spambase": Path("b")}, "give either"),
        ({"ham": ["a"], "spam": ["a"]}, "both spam and ham"),
        ({"ham": ["a"], "mistakes_only": True}, "go with --replay"),
        ({"ham": ["a"], "threshold": "5"}, "from 0 to 1"),
        ({"ham": ["a"], "advice": "1"}, "give 1%"),
        ({"ham": ["a"], "report": Path("no/such/report.html")}, "no folder"),
        ({"ham": ["no/such"]}, "no/such: No such file"),
        ({"spambase": Path(__file__)}, "test_evaluate.py: found no rows"),
    ],
)
def test_mistakes_are_named(run, options, cause):
    with pytest.raises(HamgateError, match=cause):
        run(**options)
