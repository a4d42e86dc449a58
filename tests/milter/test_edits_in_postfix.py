"""Postfix itself must apply the edits as the tests' own milter client does."""

from tests.support.daemon import split_stamp
from tests.support.hop import Hop
from tests.support.messages import spam
from tests.support.postfix import Postfix

FIELDS = "X-Spam: first\nX-Other: 1\n\t2\nx-spam:\nX-Spam: b,\n c\nX-Hamgate: z\n"


def test_fields_are_renamed_in_place_and_oddly_written_recipients_are_deleted(site):
    raw = spam("Offer\n folded", headers=FIELDS).replace(b"\r\n\r\n", b"\r\nX-Spam-Flag: last\r\n\r\n", 1)
    hop, odd = Hop(), ["Bob+x@Example.com", '"a b"@example.com', "eve@example.com (Eve)"]
    odd.append("@a.example,@b.example:Roy@example.com")
    with Postfix(hop.port) as postfix:
        postfix.shell(f"postconf -e smtpd_milters=inet:127.0.0.1:{site.milter_port}")
        postfix.shell("postconf -e relay_domains=example.com,tagged.example")
        assert postfix.start().send(raw, ["tom@tagged.example", *odd]) == 250
        postfix.drain()
    hop.stop()
    [message] = hop.messages
    expected = raw.replace(b"X-Spam", b"X-Original-X-Spam").replace(b"x-spam", b"X-Original-x-spam")
    expected = expected.replace(b"X-Hamgate", b"X-Original-X-Hamgate").replace(b"Offer", b"[SPAM] Offer")
    received, _, rest = split_stamp(message.data)[1].partition(b"\r\nX-")
    assert (message.to, received[:9], b"X-" + rest) == (["tom@tagged.example"], b"Received:", expected)
    assert sorted(row.owner for row in site.held()) == [
        f"{x}@example.com" for x in ("a b", "bob", "eve", "roy")
    ]
