"""Postfix -> spamass-milter -> spamc -> hamgate, all as Debian ships them."""

import subprocess
from email import message_from_bytes

from tests.support import dkim, needs
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until


def test_spamass_milter_works_unchanged(postfix, make_daemon, hop):
    port, path = free_port(), postfix.folder / "milter"
    daemon = make_daemon(
        spamd={"listen": f"127.0.0.1:{port}"},
        thresholds={"tag": 1, "quarantine": 1},
        policy={"mild@example.com": {"thresholds": {"tag": None, "quarantine": None}}},
    ).start()
    command = [needs.program("spamass-milter"), "-p", path, "--", "-d", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, umask=0) as milter:
        try:
            until(path.exists, "the milter")
            postfix.shell(f"postconf -e smtpd_milters=unix:{path}")
            postfix.start()
            for name, raw, flag in ("good", ham(body=".x\nGrüße"), None), ("bad", spam(body=".x"), "YES"):
                assert postfix.send(dkim.sign(raw), f"{name}@example.com") == 250, postfix.log
                arrived = hop.wait_for(f"{name}@example.com").data
                headers = message_from_bytes(arrived)
                assert headers["X-Spam-Flag"] == flag and dkim.verifies(arrived)
                assert headers["X-Spam-Status"].startswith("Yes, score=" if flag else "No, score=")
            assert postfix.send(spam("For two"), ["strict@example.com", "mild@example.com"]) == 250
            assert b"X-Spam-Flag" not in hop.wait_for("mild@example.com").data
        finally:
            milter.kill()
    [event] = until(lambda: daemon.installation.store.history.search(owner="bad@example.com"), "the history")
    assert (event.sender, event.outcome) == ("ann@example.org", "scored")
    both = until(lambda: daemon.installation.store.history.search(subject="For two"), "the history")
    assert {event.recipient for event in both} == {"strict@example.com", "mild@example.com"}
