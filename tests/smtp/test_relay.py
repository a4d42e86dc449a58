"""What the next hop gets, and what the client is told."""

import smtplib
import socket

import pytest

from hamgate.daemon.actions.quarantine import release
from tests.support import dkim, needs
from tests.support.daemon import send, split_stamp
from tests.support.hop import DROP, Hop
from tests.support.messages import crlf, ham, spam
from tests.support.waiting import until


def converse(port, script):
    """Send it all at once, half-close, and return the reply codes."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(script)
        connection.shutdown(socket.SHUT_WR)
        return [int(line[:3]) for line in connection.makefile("rb") if line[3:4] == b" "]


OPENING = b"EHLO a\r\nMAIL FROM:<a@example.org>\r\nRCPT TO:<bob@example.com>\r\nDATA\r\n"


def test_signed_mail_with_leading_dots_verifies_after_relay_and_after_release(proxy):
    for make in ham, spam:
        raw = dkim.sign(make(body="one\n.\ntwo\n.profile\n..x"))
        assert proxy.send(raw) == 250
        for row in proxy.held():
            release(proxy.installation, row.id, learn=False)
        assert split_stamp(proxy.hop.messages[-1].data)[1] == raw
        assert dkim.verifies(proxy.hop.messages[-1].data)
    assert len(proxy.hop.messages) == 2


@pytest.mark.parametrize("body", ["a" * 1500, "line\n" * 300_000, ".\n" * 200_000], ids=len)
def test_long_lines_and_large_messages_arrive_unchanged(proxy, body):
    raw = ham(body=body)
    assert proxy.send(raw, "bob@tagged.example") == 250
    assert split_stamp(proxy.hop.messages[0].data)[1] == raw


def test_headers_that_break_parsers_are_scored_and_delivered(proxy):
    raw = crlf("Message-ID: <[x]@\nTo: a@\nContent-Type: text/plain; name*\n\nHello\n")
    assert proxy.send(raw, "bob@tagged.example") == 250
    headers, rest = split_stamp(proxy.hop.messages[0].data)
    assert rest == raw and "unscored" not in headers["X-Hamgate"]


@pytest.mark.parametrize("false_end", [b"\n.\n", b"\n.\r\n", b"\r.\r", b"\r\n.\n", b"\r.\r\n"])
def test_a_dot_beside_a_bare_line_end_ends_nothing(proxy, false_end):
    smuggled = b"MAIL FROM:<boss@example.com>\r\nRCPT TO:<eve@example.com>\r\nDATA\r\nHi\r\n.\r\n"
    script = (
        OPENING.replace(b"example.com", b"tagged.example") + b"Subject: x\r\n\r\nHello" + false_end + smuggled
    )
    assert converse(proxy.port, script) == [220, 250, 250, 250, 354, 250]
    [message] = proxy.hop.messages
    assert b"boss@example.com" in message.data and b"." not in message.wire.splitlines()


def test_envelope_arguments_and_xforward_pass_as_typed(proxy):
    mail, rcpt = (
        b'<"a b"@Example.ORG> RET=HDRS BODY=8BITMIME',
        b"<Bob@example.com> ORCPT=rfc822;b@example.com",
    )
    transaction = b"MAIL FROM:%b\r\nRCPT TO:%b\r\nDATA\r\n%b.\r\n" % (mail, rcpt, ham())
    forward = b"XFORWARD NAME=mx+20a ADDR=192.0.2.1\r\nXFORWARD HELO=h PORT=25\r\n"
    assert max(converse(proxy.port, b"EHLO a\r\n" + forward + transaction * 2)) == 354
    first, second = proxy.hop.messages
    assert (first.mail, first.rcpts) == (mail, [rcpt])
    assert (first.forwarded, second.forwarded) == ([b"NAME=mx+20a", b"ADDR=192.0.2.1", b"HELO=h"], [])


def test_we_offer_and_pass_on_only_what_the_next_hop_offers(make_daemon, proxy):
    with proxy.smtp() as client:
        assert {"smtputf8", "dsn", "8bitmime", "pipelining"} <= set(client.esmtp_features)
    hop = Hop(extensions=["SIZE 5000"])
    with make_daemon(next_hop=hop.url).start().smtp() as client:
        assert client.esmtp_features["size"] == "5000" and not {"smtputf8", "dsn"} & set(
            client.esmtp_features
        )
        client.docmd("MAIL FROM:<a@example.org> SMTPUTF8 RET=HDRS SIZE=99 AUTH=<>")
        client.docmd("RCPT TO:<b@example.com> NOTIFY=NEVER")
        assert client.data(ham("Grüße"))[0] == 250
    hop.stop()
    assert (hop.messages[0].mail, hop.messages[0].rcpts) == (b"<a@example.org> SIZE=99", [b"<b@example.com>"])


def test_a_reply_of_several_lines_is_passed_on_whole(proxy):
    proxy.hop.answer = lambda step, to: (
        step == "RCPT" and b"nobody" in to and "550-5.1.1 No\r\n550 5.1.1 such user"
    )
    with proxy.smtp() as client:
        refused = client.sendmail("a@example.org", ["nobody@example.com", "bob@example.com"], ham())
    assert refused == {"nobody@example.com": (550, b"5.1.1 No\n5.1.1 such user")}
    assert proxy.hop.messages[0].to == ["bob@example.com"]


def test_with_the_next_hop_down_mail_is_deferred_and_the_admin_alerted(proxy):
    proxy.hop.stop()
    try:
        assert proxy.send(ham()) == 451
    finally:
        proxy.hop.start()
    assert proxy.send(ham()) == 250
    until(
        lambda: any(alert.kind == "next hop" for alert in proxy.installation.store.alerts.since(0)),
        "an alert",
    )


def test_connections_to_the_next_hop_are_reused_and_replaced_when_lost(proxy):
    assert proxy.send(ham()) == 250
    before = proxy.hop.connections
    assert [proxy.send(make()) for make in (ham, spam, ham, ham)] == [250] * 4
    assert proxy.hop.connections == before
    with proxy.smtp() as client:
        client.mail("a@example.org")
        client.rcpt("bob@example.com")
        proxy.hop.drop_connections()
        assert client.data(ham())[0] == 250
    assert len(proxy.hop.messages) == 5


def test_a_message_cut_short_is_not_passed_on(proxy):
    assert converse(proxy.port, OPENING + ham()) == [220, 250, 250, 250, 354]
    assert proxy.send(ham("next")) == 250
    assert len(proxy.hop.messages) == 1


def test_loops_are_deferred(proxy, make_daemon):
    raw = ham()
    for _ in range(10):
        assert proxy.send(raw) == 250
        raw = proxy.hop.messages[-1].data
    assert proxy.send(raw) == 451
    daemon = make_daemon()
    daemon.configure(next_hop=f"smtp://localhost:{daemon.port}")
    assert daemon.start().send(ham()) == 451
    assert "mail would loop" in daemon.log


def test_lmtp_passes_on_each_reply_of_an_lmtp_next_hop(make_daemon):
    def replies(port, raw, recipients):
        with smtplib.LMTP("127.0.0.1", port, "client.test", timeout=60) as client:
            client.ehlo()
            return [send(client, raw, recipients), *(client.getreply()[0] for _ in recipients[1:])]

    hop = Hop(lmtp=True)
    hop.answer = lambda step, got: step == "END" and got.to == ["b@example.com"] and "452 Over quota"
    daemon = make_daemon(next_hop=hop.url)
    daemon.configure(listen=None, lmtp={"listen": daemon.port}, limits={"message_size": "1 kB"})
    everyone = [f"{name}@example.com" for name in "abc"]
    assert replies(daemon.start().port, ham(), everyone) == [250, 452, 250]
    assert replies(daemon.port, ham(body="x" * 2000), everyone) == [552, 552, 552]
    hop.answer = lambda step, got: step == "END" and got.to == ["b@example.com"] and DROP
    assert replies(daemon.port, ham(), everyone) == [250, 451, 451]
    hop.stop()


def test_the_public_corpora_are_delivered_or_held_byte_for_byte(proxy):
    files = [*needs.corpus("spamassassin").glob("test/*/*.eml"), *needs.corpus("mime").glob("*.eml")]
    assert len(files) == 1832 + 275
    sent = {f"n{number}@example.com": crlf(file.read_bytes()) for number, file in enumerate(files)}
    with proxy.smtp() as client:
        assert {send(client, raw, to) for to, raw in sent.items()} == {250}
    got = {row.recipient: proxy.installation.store.quarantine.raw(row) for row in proxy.held()}
    got |= {message.to[0]: split_stamp(message.data)[1] for message in proxy.hop.messages}
    assert len(proxy.held()) + len(proxy.hop.messages) == len(sent)
    for to, raw in sent.items():
        assert got[to] == raw or got[to].replace(b"X-Original-X-", b"X-") == raw, files[int(to[1:-12])]
