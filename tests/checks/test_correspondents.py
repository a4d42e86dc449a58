"""What outgoing mail teaches: replies, correspondents, look-alikes, bounces and stolen accounts."""

import time
from email.utils import formatdate
from pathlib import Path

import pytest

from hamgate.daemon.checks import reputation
from hamgate.daemon.checks.correspondents import remember_sent
from hamgate.daemon.config.checks import OutgoingSettings
from hamgate.features import Context, parse
from tests.checks import keys
from tests.support.messages import crlf, ham
from tests.support.waiting import until

BACKSCATTER = crlf((Path(__file__).parents[1] / "inputs" / "backscatter.eml").read_bytes())
SUE = "sue@supplier.example"
ANSWER = "In-Reply-To: <order-1@example.com>\n"


def order(headers="", author="bob@example.com", message_id="order-1"):
    return crlf(
        f"{headers}From: {author}\nTo: {SUE}\nMessage-ID: <{message_id}@example.com>\n"
        f"Subject: Tiles\n\nForty, please."
    )


def signals(site, author=SUE, headers="", signed=True, **envelope):
    raw = ham(author=author, headers=headers)
    site.receive(keys.sign(raw, author.partition("@")[2]) if signed else raw, author, **envelope)
    return {name for name in site.signals if not name.startswith(("AUTH", "DMARC", "CLIENT"))}


def test_who_earns_credit(site):
    assert signals(site) == set()
    site.send(order(), "Sue+orders@Supplier.example", "mia@gmail.com", "ann@example.org", "cat@example.com")
    assert signals(site) == signals(site, "mia@gmail.com") == signals(site, client="") == {"CORRESPONDENT"}
    assert (
        signals(site, headers=ANSWER)
        == signals(site, headers=ANSWER, signed=False)
        == {"CORRESPONDENT_REPLY"}
    )
    assert signals(site, "tom@supplier.example") == {"CORRESPONDENT_DOMAIN"}
    assert signals(site, "x@esp.example", ANSWER) == {"REPLY_TO_OUR_MAIL"}
    assert signals(site, "sue@suppller.example", ANSWER) == {"CORRESPONDENT_LOOKALIKE"}
    assert signals(site, "sue@suplier.example", signed=False) == {"CORRESPONDENT_LOOKALIKE"}
    assert (
        signals(site, signed=False)
        == signals(site, "spammer@gmail.com")
        == signals(site, "cat@example.com")
        == set()
    )
    assert signals(site, "x@esp.example", "In-Reply-To: <invented@example.com>\n") == set()
    assert signals(site, "ann@example.org", ANSWER, signed=False, client="198.51.100.1") == set()


def test_automatic_and_forwarded_mail_makes_no_correspondent(site):
    for header in ("Auto-Submitted: auto-replied", "Precedence: bulk", "Content-Type: multipart/report"):
        site.send(order(header + "\n"), SUE)
    site.send(order(), SUE, sender="")
    site.send(order(author="x@example.net"), SUE, login="")
    site.send(order("X-Hamgate: probability=0.1\n"), SUE, login="")
    assert signals(site, headers=ANSWER) == set()


def test_other_workers_learn_and_forget(make_site, database):
    first = make_site(database=database)
    second = make_site(database=database, state_dir=str(first.settings.state_dir))
    first.send(order(), SUE)
    until(lambda: signals(second) == {"CORRESPONDENT"})
    assert first.store.correspondents.erase("Sue@supplier.example") == 1
    until(lambda: signals(first) == signals(second) == {"CORRESPONDENT_DOMAIN"})
    assert first.store.correspondents.expire(OutgoingSettings()) == 0
    assert first.store.correspondents.expire(OutgoingSettings(message_days=0)) == 1
    assert first.store.correspondents.expire(OutgoingSettings(correspondent_days=0)) == 2


def test_only_keyed_hashes_are_stored(make_site):
    sites = make_site(), make_site()
    for site in sites:
        site.send(order(), SUE)
        site.checks.close()
        stored = b"".join(path.read_bytes() for path in site.settings.state_dir.glob("hamgate.db*"))
        assert b"supplier" not in stored and b"order-1" not in stored
    first, second = (set(site.store.correspondents.keys()) for site in sites)
    assert len(first) == 4 and first.isdisjoint(second)


def test_mail_does_not_wait_for_a_locked_store(site):
    with site.store.database.write():
        site.send(order(), SUE)
        assert signals(site) == {"CORRESPONDENT"}
    until(lambda: site.store.correspondents.count() == 1)


def test_a_sent_folder_seeds_correspondents(site):
    def sent(to, days):
        return crlf(
            f"From: bob@example.com\nCc: Someone <{to}>\nDate: {formatdate(time.time() - days * 86400)}\n\nHi"
        )

    messages = [sent(SUE, 100), sent("x@esp.example", 400), sent("cat@example.com", 1), b"\xff"]
    assert remember_sent(site.store, site.settings, messages) == 1
    until(lambda: signals(site) == {"CORRESPONDENT"})
    assert signals(site, "x@esp.example") == set()
    assert not site.receive(BACKSCATTER, "").unknown_bounce


FOREIGN_TRACE = b"Received: from pc9.botnet.example ([198.51.100.77]) by mx.far.example\r\n"


@pytest.mark.parametrize(
    ("old", "new", "unknown"),
    [
        (b"", b"", True),
        (b"<1@pc9>", b"<forged@example.com>", True),
        (b"pc9.botnet.example", b"mx.example.com", True),
        (b"message/rfc822", b"text/rfc822-headers", True),
        (FOREIGN_TRACE, b"", True),
        (b"<1@pc9>", b"<order-1@example.com>", False),
        (b"<1@pc9>", b"<away@example.com>", False),
        (b"To: nobody@far.example", b"To: " + SUE.encode(), False),
        (FOREIGN_TRACE, FOREIGN_TRACE + b"Received: from pc by out.example.com (Postfix)\r\n", False),
        (FOREIGN_TRACE, FOREIGN_TRACE + b"DKIM-Signature: v=1; d=example.com; s=a\r\n", False),
        (b"([198.51.100.77])", b"(mx.example.com [192.0.2.25])", False),
        (b"<1@pc9>", b"<old@example.com>\r\nDate: Fri, 01 Jan 2021 10:00:00 +0000", False),
        (b"From: ann@example.com", b"", False),
    ],
)
def test_bounces(site, old, new, unknown):
    bounce = BACKSCATTER.replace(old, new)
    assert not site.receive(bounce, "").unknown_bounce
    site.send(order(), SUE)
    site.send(order("Auto-Submitted: auto-replied\n", message_id="away"), "x@esp.example")
    assert site.receive(bounce, "").unknown_bounce is unknown
    assert not site.receive(bounce, "ann@example.org").unknown_bounce


def test_an_account_that_starts_to_send_spam(site):
    for _ in range(10):
        site.send(order(), "hamgate-spam@example.com", login="cat", probability=1.0)
        site.send(
            order("Received: by mx\nX-Hamgate: probability=1\n"), "a@example.net", login="", probability=1.0
        )
        site.send(order(), "a@example.net", login="dan", probability=0.1)
    for _ in range(4):
        site.send(order(), "a@example.net", probability=1.0)
    assert site.alerts == {}
    site.send(order(), SUE, probability=1.0)
    assert list(site.alerts) == ["outgoing spam from bob"]
    assert signals(site) == set()


def test_reputation_is_earned_by_proved_mail_and_lost_to_a_label(make_site, database, monkeypatch):
    monkeypatch.setattr("hamgate.daemon.checks.memory._REPUTATION_SECONDS", 0)
    site = make_site(database=database)
    for _ in range(10):
        signals(site, probability=0.01)
        signals(site, signed=False, probability=1.0)
        signals(site, "x@esp.example", probability=0.9)
        signals(site, "spammer@gmail.com", probability=1.0)
    until(lambda: signals(site, "spammer@gmail.com") == {"REPUTATION_BAD"})
    assert (
        signals(site, "mia@gmail.com")
        == signals(site, "x@esp.example")
        == signals(site, signed=False)
        == set()
    )
    assert signals(site, "tom@supplier.example") == {"REPUTATION_GOOD"}
    mail = parse(ham(author="tom@supplier.example"), Context(findings=site.checked.findings))
    reputation.note_label(site.store, mail, spam=True)
    until(lambda: signals(site) == set())
    assert (
        site.store.reputation.erase("spammer@gmail.com") == site.store.reputation.expire(time.time() + 1) == 1
    )
