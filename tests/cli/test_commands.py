import doctest
import json

import pytest

import hamgate as library
from hamgate.daemon.cli import COMMANDS
from hamgate.features import SPAMBASE_NAMES
from tests.support.daemon import hamgate
from tests.support.messages import ham, spam
from tests.support.waiting import until


def test_help_lists_every_command():
    assert set(COMMANDS) <= set(hamgate("--help").stdout.split())


def test_score_and_features_store_nothing_and_agree_with_the_library(tmp_path):
    (tmp_path / "a.eml").write_bytes(raw := ham(body="FREE money! Free!"))
    lines = hamgate(
        "score", "a.eml", "-", "--json", "--explain", stdin=spam(), cwd=tmp_path
    ).stdout.splitlines()
    first, second = map(json.loads, lines)
    verdict = library.load().score(raw, reasons=3)
    assert (first["source"], first["probability"], first["action"]) == (
        "a.eml",
        verdict.probability,
        verdict.action,
    )
    assert first["reasons"] and verdict.reasons
    assert (second["probability"], second["action"]) == (1, "quarantine")
    values = json.loads(hamgate("features", "a.eml", "--json", cwd=tmp_path).stdout)
    assert set(SPAMBASE_NAMES) <= set(values) and values["word_freq_free"] == pytest.approx(100 * 2 / 6)
    assert [path.name for path in tmp_path.iterdir()] == ["a.eml"]


def test_the_library_example_runs():
    assert tuple(doctest.testmod(library)) == (0, 2)


def test_learn_train_and_score_without_a_daemon(make_daemon, tmp_path):
    daemon, file = make_daemon(), tmp_path / "offer.eml"
    file.write_bytes(ham("Turnips", "Pallets of turnips, wholesale."))
    [before] = daemon.json("score", file)
    assert daemon.json("learn", "--spam", file)[0]["spam"] == 1
    [after] = daemon.json("score", file)
    assert (
        before["probability"]
        < after["probability"]
        == library.load(config=daemon.config).score(file.read_bytes()).probability
    )
    assert daemon.json("train")[0]["promoted"] is False
    assert [row["live"] for row in daemon.json("model", "list")] == [False, True]
    [label] = daemon.json("labels", "list")
    daemon.run("labels", "undo", label["id"])
    assert daemon.json("status")[0]["spam_labels"] == 0


def test_history_why_and_delete(make_daemon):
    daemon = make_daemon().start()
    assert (daemon.send(ham("Invoice 7")), daemon.send(spam())) == (250, 250)
    [row] = until(lambda: daemon.json("history", "--subject", "invoice"))
    assert "bob@example.com: deliver, delivered" in daemon.run("why", row["id"]).stdout
    [held] = daemon.json("quarantine", "search", "offer")
    assert daemon.installation.store.quarantine.counts()["unseen"] == 0
    daemon.run("quarantine", "delete", held["id"])
    assert daemon.held() == [] and daemon.installation.store.history.search("offer")[0].outcome == "deleted"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "missing.eml"], "missing.eml"),
        (["score", "-", "--config", "missing.yaml"], "missing.yaml: No such file"),
        (["train"], "name the daemon's file with --config"),
        (["quarantine", "list"], "name the daemon's file with --config"),
        (["learn", "--spam", "a", "--ham", "a"], "both spam and ham"),
    ],
)
def test_mistakes_get_one_clear_line(tmp_path, arguments, message):
    done = hamgate(*arguments, check=False, cwd=tmp_path, stdin=b"")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1) and message in done.stderr
    assert list(tmp_path.iterdir()) == []
