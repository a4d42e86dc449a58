"""What must hold whichever listener a message comes through."""

import smtplib
import socket

from tests.support import extremes
from tests.support.daemon import send
from tests.support.messages import ham, spam
from tests.support.milter import Milter
from tests.support.waiting import free_port

LISTENERS = ("lmtp", "milter", "spamd")


def start(make_daemon, *command, **settings):
    return make_daemon(**{name: {"listen": free_port()} for name in LISTENERS}, **settings).start(*command)


def through(listener, daemon, hop, raw):
    """Return the SMTP code, and the message as it goes on."""
    port = daemon.settings[listener]["listen"] if listener in LISTENERS else daemon.port
    if listener == "milter":
        with Milter(port) as milter:
            result = milter.send(raw, client="127.0.0.1")
        return result.code, result.data
    if listener == "spamd":
        with socket.create_connection(("127.0.0.1", port), 120) as client, client.makefile("rb") as reply:
            client.sendall(b"PROCESS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw))
            head, _, data = reply.read().partition(b"\r\n\r\n")
        return (250, data) if b"Content-length: %d\r\n" % len(data) in head else (451, None)
    with (smtplib.LMTP if listener == "lmtp" else smtplib.SMTP)("127.0.0.1", port, "client.test") as client:
        client.ehlo()
        code = send(client, raw)
    return code, hop.messages.pop().data if hop.messages else None


def test_shadow_mode_passes_mail_that_cannot_be_scored_though_told_to_defer(make_daemon, hop):
    fault = """
from hamgate.models import Model
real = Model.score
Model.score = lambda model, mail: 1 / 0 if mail.subject else real(model, mail)"""
    daemon = start(make_daemon, extremes.with_fault(fault), shadow=True, scoring={"on_failure": "defer"})
    raw = ham(headers="X-Spam-Flag: YES\n")
    for listener in "smtp", *LISTENERS:
        code, data = through(listener, daemon, hop, raw)
        ours, _, rest = data.partition(b"\r\n")
        assert (code, ours[:31], rest) == (250, b"X-Hamgate: probability=unscored", raw), listener


def test_mail_that_cannot_be_held_is_deferred(make_daemon, hop):
    fault = """
from hamgate.daemon.store.quarantine import Quarantine
def hold(*_): raise OSError(28, "No space left on device")
Quarantine.hold = hold"""
    daemon = start(make_daemon, extremes.with_fault(fault))
    for listener in "smtp", "lmtp", "milter":
        assert through(listener, daemon, hop, spam()) == (451, None), listener
        assert through(listener, daemon, hop, ham())[0] == 250, listener
    with daemon.smtp() as client:
        client.mail("ann@example.org")
        client.rcpt("bob@example.com")
        assert b"space" not in client.data(spam())[1]


def test_forged_fields_of_ours_are_no_loop(make_daemon, hop):
    daemon = start(make_daemon, thresholds={"quarantine": None})
    field = "X-Hamgate: probability=0.000100; id=6b3b7c1e09d2f4a8{:04x}; model=0.0; action=deliver\n"
    raw = ham(headers="".join(field.format(number << 12) for number in range(12)))
    for listener in "smtp", *LISTENERS:
        code, data = through(listener, daemon, hop, raw)
        assert (code, data.count(b"\nX-Original-X-Hamgate:")) == (250, 12), listener


def test_a_huge_header_takes_little_more_memory_than_its_size(make_daemon, hop):
    def header(megabytes):
        """The test's own next hop is slow with short lines, so most of the fields are longer."""
        return b"X-Spam: a\r\n" * 20_000 + b"X-Spam: %b\r\n" % (b"a" * 246) * (megabytes << 12)

    daemon, head = start(make_daemon, thresholds={"quarantine": None}), header(24)
    through("smtp", daemon, hop, header(4) + ham())  # Scoring reads no more than this of any header.
    before = extremes.peak_megabytes(daemon)
    for listener in "smtp", *LISTENERS:
        code, data = through(listener, daemon, hop, head + ham())
        if listener == "milter":
            assert code == 552
        else:
            assert (code, data.count(b"\nX-Original-X-Spam: a")) == (250, head.count(b"\n"))
        assert extremes.peak_megabytes(daemon) - before < 48, listener
