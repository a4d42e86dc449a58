"""Exim asks hamgate, set up by exactly what `hamgate setup exim` prints."""

from email import message_from_bytes

import pytest

from tests.support import dkim
from tests.support.exim import Exim
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until

VOUCHED = "Authentication-Results: mx.example.com; dmarc=pass header.from=example.net\n"
FORGED = "X-Spam-Flag: YES\nx-spam-status: Yes\nX-Envelope-To: tagged@example.com\n"


@pytest.fixture
def dns():
    with dkim.Resolver() as resolver:
        yield resolver


def test_exim_gets_right_answers(make_daemon, hop, dns):
    daemon = make_daemon(
        spamd={"listen": f"127.0.0.1:{free_port()}"},
        thresholds={"tag": 1, "quarantine": 1},
        trusted_authserv=["mx.example.com"],
        allow=["example.net"],
        resolver=dns.address,
        policy={"strict@example.com": {"thresholds": {"reject": 1}}},
    ).start()
    [setup] = daemon.json("setup", "exim", "--dir", (exim := Exim(hop.port)).folder)

    def arrives(raw, name):
        assert exim.send(raw, f"{name}@example.com") == 250, exim.log
        return hop.wait_for(f"{name}@example.com").data

    with exim:
        exim.apply(setup["text"])
        exim.apply(setup["text"])
        good = arrives(dkim.sign(ham(headers=FORGED), include_headers=[b"from", b"subject"]), "good")
        headers = message_from_bytes(good)
        assert dkim.verifies(good) and "X-Spam-Flag" not in headers
        assert [status[:10] for status in headers.get_all("X-Spam-Status")] == ["No, score="]

        headers = message_from_bytes(arrives(spam(headers=VOUCHED), "tagged"))
        assert (headers["X-Spam-Flag"], headers["X-Spam"], headers["X-Spam-Level"]) == ("YES", "Yes", "*****")
        assert headers["X-Spam-Status"] == "Yes, score=5.0 required=5.0"
        [event] = until(
            lambda: daemon.installation.store.history.search(owner="tagged@example.com"), "the history"
        )
        assert f"id={event.id};" in headers["X-Hamgate"] and event.sender == "ann@example.org"
        assert exim.send(spam(), "strict@example.com") == 550
        assert exim.send(spam(), ["strict@example.com", "other@example.com"]) == 250

        daemon.configure(shadow=True)
        until(lambda: exim.send(spam(), "strict@example.com") == 250, "shadow mode")
        shadowed = arrives(spam(), "shadowed")
        assert b"X-Spam" not in shadowed and b"action=quarantine" in shadowed

        daemon.kill()
        assert exim.send(ham()) == 451
        exim.apply(setup["back_out"])
        assert b"X-Hamgate" not in arrives(spam(), "after")
