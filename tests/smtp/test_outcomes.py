"""Holding, releasing, and messages whose recipients get different actions."""

import os
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from hamgate.daemon.actions import NotFound, lists
from hamgate.daemon.actions.quarantine import AlreadyReleased, delete, release
from hamgate.daemon.core.errors import HamgateError
from tests.support.daemon import split_stamp
from tests.support.extremes import with_fault
from tests.support.hop import DROP
from tests.support.messages import GTUBE, crlf, ham, spam
from tests.support.waiting import until


def test_a_bounce_keeps_its_empty_sender_through_hold_and_release(proxy):
    with proxy.smtp() as client:
        client.docmd("MAIL FROM:<> SIZE=300")
        client.rcpt("bob@example.com")
        assert client.data(spam())[0] == 250
    [row] = proxy.held()
    release(proxy.installation, row.id, learn=False)
    assert (row.sender, proxy.hop.messages[0].mail) == ("", b"<> SIZE=300")


def test_bytes_that_are_not_utf8_are_released_as_they_came(proxy):
    raw = crlf(
        b"Subject: caf\xe9\nContent-Type: text/plain; charset=koi8-r\n\n\xd4\xc5\xd3\xd4 " + GTUBE.encode()
    )
    assert proxy.send(raw) == 250
    [row] = proxy.json("quarantine", "list")
    assert row["subject"].startswith("caf") and "тест" in proxy.run("quarantine", "show", row["id"]).stdout
    release(proxy.installation, row["id"], learn=False)
    assert split_stamp(proxy.hop.messages[0].data)[1] == raw


def test_release_goes_once_to_that_recipient_only(proxy):
    assert proxy.send(spam(headers="Cc: out@example.net\n"), ["a@example.com", "b@example.com"]) == 250
    rows = {row.recipient: row for row in proxy.held()}

    def attempt(_):
        try:
            return release(proxy.installation, rows["a@example.com"].id, learn=False)
        except AlreadyReleased:
            return None

    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(attempt, range(4)))) == 1
    with pytest.raises(NotFound):
        release(proxy.installation, rows["b@example.com"].id, owner="a@example.com")
    release(proxy.installation, rows["b@example.com"].id, learn=False)
    assert [message.to for message in proxy.hop.messages] == [["a@example.com"], ["b@example.com"]]


def test_release_passes_the_filter_clears_the_flag_and_is_a_ham_label(make_daemon, hop):
    daemon = make_daemon().start()
    assert daemon.send(spam(headers="X-Spam-Flag: YES\n")) == 250
    lists.set_entry(daemon.installation, "*", "seller@example.net", "block")
    until(lambda: daemon.installation.store.history.search(), "the history")
    daemon.run("quarantine", "release", daemon.held()[0].id)
    [message] = hop.messages
    assert not re.search(rb"(?im)^x-spam(-flag)?:", message.data) and b"X-Spam-Status: No" in message.data
    assert daemon.installation.store.labels.counts() == (1, 0)
    assert daemon.installation.store.history.search()[0].outcome == "released"
    assert daemon.send(message.data) == 250 and len(daemon.held()) == 1  # its headers open no door


def test_a_failed_release_leaves_the_message_held(proxy):
    proxy.send(spam())
    [row] = proxy.held()
    for answer in DROP, "550 No such user":
        proxy.hop.answer = lambda step, _, answer=answer: step == "END" and answer
        with pytest.raises(HamgateError, match="next hop"):
            release(proxy.installation, row.id)
    assert [row.state for row in proxy.held()] == ["held"]
    delete(proxy.installation, [row.id])
    assert proxy.held() == []


def test_three_policies_give_three_outcomes_though_the_next_hop_fails_between_them(make_daemon, hop):
    policy = {"b@example.com": {"thresholds": {"tag": 0}}, "c@example.com": {"block": ["example.org"]}}
    daemon = make_daemon(policy=policy).start()
    raw, everyone = ham(), [f"{name}@example.com" for name in "abc"]
    hop.answer = lambda step, got: step == "END" and got.to == ["b@example.com"] and DROP
    assert daemon.send(b"Received: first try\r\n" + raw, everyone) == 451
    hop.answer = lambda step, got: None
    assert daemon.send(b"Received: second try\r\n" + raw, everyone) == 250
    delivered, tagged = hop.messages
    assert (delivered.to, b"X-Spam-Flag" in delivered.data) == (["a@example.com"], False)
    assert (tagged.to, b"X-Spam-Flag: YES" in tagged.data) == (["b@example.com"], True)
    assert [row.recipient for row in daemon.held()] == ["c@example.com"]
    assert not re.search(rb"\b[abc]@example", delivered.data + tagged.data)


def test_the_250_waits_for_the_commit_and_other_mail_does_not(proxy):
    with proxy.installation.store.database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL: each commit is synced
    lock = sqlite3.connect(proxy.installation.settings.sqlite_file, isolation_level=None)
    lock.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(proxy.send, spam())
        until(lambda: any(command.startswith(b"RCPT") for command in proxy.hop.commands), "the spam")
        assert [proxy.send(ham()) for _ in range(20)] == [250] * 20
        assert not answer.done()
        lock.close()
        assert answer.result() == 250
    assert len(proxy.held()) == 1


def test_a_maildir_file_is_synced_then_named_then_its_folder_synced(tmp_path, monkeypatch):
    from hamgate.daemon.core.files import write_whole

    steps, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda fd: (steps.append(os.path.isdir(fd)), fsync(fd)))
    monkeypatch.setattr(os, "replace", lambda *paths: (steps.append("rename"), replace(*paths)))
    write_whole(tmp_path / "message", b"x")
    assert steps == [False, "rename", True]


def test_the_default_next_hop_is_a_private_maildir(make_daemon):
    daemon, raw = make_daemon(next_hop=None).start(), ham()
    assert daemon.send(raw, ["a@example.com", "b@example.com"]) == 250
    state = daemon.folder / "state"
    copies = [split_stamp(file.read_bytes()) for file in (state / "Maildir" / "new").iterdir()]
    assert {(headers["X-Hamgate-Recipient"], rest) for headers, rest in copies} == {
        ("<a@example.com>", raw),
        ("<b@example.com>", raw),
    }
    assert [path for path in [state, *state.rglob("*")] if path.stat().st_mode & 0o077] == []
    shutil.rmtree(state / "Maildir")
    (state / "Maildir").touch()
    assert daemon.send(ham()) == 451


@pytest.mark.parametrize("fault", ["1 / 0", "time.sleep(600)"])
def test_when_scoring_fails_mail_is_marked_or_deferred_and_the_admin_told(make_daemon, hop, fault):
    code = f"""
import time
from hamgate.models import Model
real = Model.score
Model.score = lambda model, mail: {fault} if mail.subject else real(model, mail)"""
    daemon = make_daemon(scoring={"timeout": 0.2}).start(with_fault(code))
    assert daemon.send(spam()) == 250
    assert split_stamp(hop.messages[0].data)[0]["X-Hamgate"].startswith("probability=unscored")
    until(
        lambda: [alert for alert in daemon.installation.store.alerts.since(0) if alert.kind == "unscored"],
        "an alert",
    )
    assert "could not score" in daemon.log
    daemon.configure(scoring={"timeout": 0.2, "on_failure": "defer"})
    until(lambda: daemon.send(spam()) == 451, "the new setting")


def test_shadow_mode_records_and_changes_nothing_for_sieve(make_daemon, hop):
    daemon = make_daemon(shadow=True, subject_tag="[SPAM]", thresholds={"reject": 1}).start()
    raw = spam(headers="X-Spam-Flag: NO\n")
    assert daemon.send(raw) == 250
    headers, rest = split_stamp(hop.messages[0].data)
    assert (list(headers), rest) == (["X-Hamgate"], raw)
    [event] = until(daemon.installation.store.history.search, "the history")
    assert (event.action, event.outcome) == ("reject", "delivered")
