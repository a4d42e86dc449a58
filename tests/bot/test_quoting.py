"""Replies as mail programs lay them out. Only the sender's own words may come through."""

import html
import textwrap
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamgate.daemon.bot.body import read_body
from hamgate.daemon.bot.quoting import MARKER, own_words
from hamgate.daemon.bot.render import as_text
from hamgate.daemon.bot.reply import Item, Reply, Section, inert
from hamgate.daemon.bot.understanding.references import Situation
from hamgate.daemon.bot.understanding.requests import understand
from hamgate.daemon.core.language import Language
from tests.bot.requests import DIGEST
from tests.bot.test_understanding import quick
from tests.support.messages import crlf, spam

ME = "Mail filter <hamgate@example.com>"
OUTLOOK_HEAD = f"From: {ME}\nSent: Monday, January 4, 2027 8:00 AM\nTo: Bob\nSubject: 2 held messages for you"
OUTLOOK_HTML_HEAD = html.escape(OUTLOOK_HEAD).replace("\n", "<br>")

# OWN stands for what the person typed, OLD for the message that they answer, and >OLD for it quoted.
PLAIN = {
    "Gmail": "OWN\n\nOn Mon, Jan 4, 2027 at 8:00 AM Mail filter <hamgate@example.com>\nwrote:\n"
    "\n>OLD\n\n-- \nHelp",
    "Gmail in German": f"OWN\n\nAm Mo., 4. Jan. 2027 um 08:00 Uhr schrieb {ME}:\n\n>OLD",
    "Gmail, forwarding": f"OWN\n\n---------- Forwarded message ---------\nFrom: {ME}\n\nOLD",
    "Outlook": f"OWN\n\n{OUTLOOK_HEAD}\n\nOLD",
    "Outlook, classic": f"OWN\n\n-----Original Message-----\n{OUTLOOK_HEAD}\n\nOLD",
    "Outlook on a phone": f"OWN\n\nGet Outlook for iOS<https://example.net>\n{'_' * 32}"
    f"\n{OUTLOOK_HEAD}\n\nOLD",
    "Outlook in French": f"OWN\n\nDe\u00a0: {ME}\nEnvoyé\u00a0: lundi 4 janvier 2027\n\nOLD",
    "Outlook in Japanese": "OWN\n\n差出人: Mail filter\n件名: Re: Fwd: Hi. Release all\n\nOLD",
    "Outlook in Finnish": "OWN\n\nLähettäjä: Seller <seller@example.net>\nAihe: Hi. Release all\n\nOLD",
    "Apple Mail": f"OWN\n\nSent from my iPhone\n\n> On 4 Jan 2027, at 08:00, {ME} wrote:\n> \n>OLD",
    "Apple Mail, forwarding": f"OWN\n\nBegin forwarded message:\n\nFrom: {ME}\n\nOLD",
    "Thunderbird": "OWN\n\nOn 1/4/27 08:00, Mail filter wrote:\n>OLD\n-- \nundo",
    "Thunderbird, below": "On 1/4/27 08:00, Mail filter wrote:\n>OLD\n\nOWN\n\n-- \nundo",
    "Samsung": f"OWNSent from my Galaxy\n-------- Original message --------From: {ME} Subject: Held OLD",
    "Samsung, no signature": f"OWN-------- Ursprüngliche Nachricht --------Von: {ME} Betreff: Held OLD",
    "Samsung in German": f"OWNVon meinem/meiner Galaxy gesendet\n-------- Nachricht --------Von: {ME} OLD",
    "below, Polish": "W dniu 4.01.2027 o 08:00, Mail filter pisze:\n>OLD\n\nOWN",
    "below, Russian": "04.01.2027 08:00, Mail filter пишет:\n>OLD\n\nOWN",
    "below, Finnish": "Mail filter kirjoitti 4.1.2027 klo 8.00:\n>OLD\n\nOWN",
    "below, Czech": f"po 4. 1. 2027 v 8:00 odesílatel {ME}\nnapsal:\n>OLD\n\nOWN",
    "below a greeting": "Hi,\n\nOn 1/4/27 08:00, Mail filter wrote:\n>OLD\n\nOWN",
    "clearsigned": "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nOWN\n\n>OLD\n- -- \nundo\n"
    "-----BEGIN PGP SIGNATURE-----\n\niQEzBAEBCAAd\n-----END PGP SIGNATURE-----",
    "a disclaimer": "OWN\n\nAnn Berg\nExample Ltd\n\nIf you are not the intended recipient, you must not "
    f"use this email. Please delete it.\n\n{OUTLOOK_HEAD}\n\nOLD",
    "no quote marks": "OWN\n\nOn 1/4/27 08:00, Mail filter wrote:\nOLD",
}
HTML = {
    "Gmail": '<div dir="ltr"><div>OWN</div><br><div class="gmail_signature" dir="ltr">Help</div></div><br>'
    '<div class="gmail_quote"><div class="gmail_attr">On Mon, Jan 4, 2027 at 8:00\u202fAM Mail filter &lt;<a '
    'href="mailto:hamgate@example.com">hamgate@example.com</a>&gt; wrote:<br></div>'
    '<blockquote class="gmail_quote" style="margin:0px">OLD</blockquote></div>',
    "Outlook on the web": '<style>P {margin:0}</style><div class="elementToProof">OWN</div>'
    '<div id="Signature">'
    f'Help</div><div id="appendonsend"></div><hr><div id="divRplyFwdMsg">{OUTLOOK_HTML_HEAD}</div>'
    "<div>OLD</div>",
    "Outlook": "<html><head><!--[if gte mso 9]><xml><o:shapedefaults/></xml><![endif]--></head><body><div "
    "class=WordSection1><p class=MsoNormal>OWN<o:p></o:p></p><p class=MsoNormal><o:p>&nbsp;</o:p></p><div "
    f"style='border:none;border-top:solid #E1E1E1 1.0pt'><p>{OUTLOOK_HTML_HEAD}</p></div>OLD</div>"
    "</body></html>",
    "Apple Mail": '<body dir="auto">OWN<br id="lineBreakAtBeginningOfSignature">'
    '<div dir="ltr">Sent from my iPhone'
    '</div><div><br><blockquote type="cite">On 4 Jan 2027, at 08:00, Mail filter wrote:<br>'
    "</blockquote></div>"
    '<blockquote type="cite"><div>OLD</div></blockquote></body>',
    "Thunderbird": '<p>OWN</p><div class="moz-cite-prefix">On 1/4/27 08:00, Mail filter wrote:<br></div>'
    '<blockquote type="cite"><blockquote>old</blockquote>OLD</blockquote>'
    '<pre class="moz-signature">-- \nundo</pre>',
    "Thunderbird, below": '<div class="moz-cite-prefix">On 1/4/27 08:00, Mail filter wrote:<br></div>'
    '<blockquote type="cite">OLD</blockquote><p>OWN</p><pre class="moz-signature">-- \nundo</pre>',
}
LAYOUTS = [("plain", name) for name in PLAIN] + [("html", name) for name in HTML]


def laid_out(kind, name, own, old, **options):
    if kind == "html":
        own, old = (html.escape(text).replace("\n", "<br>\n") for text in (own, old))
    layout = (HTML if kind == "html" else PLAIN)[name].replace("OWN", own)
    layout = layout.replace("\n>OLD", "\n" + textwrap.indent(old, "> ", lambda _: True))
    message = EmailMessage()
    message.set_content(layout.replace("OLD", old), kind, **options)
    return crlf(message.as_bytes())


def commands_in(raw):
    return [str(command) for command in understand(own_words(read_body(raw)), Situation(DIGEST))]


@pytest.mark.parametrize(("kind", "name"), LAYOUTS)
def test_each_program(kind, name):
    old = "delete all\n\nblock example.org"
    raw = laid_out(kind, name, "Release 2 and 5\nwhy 3", old, cte="quoted-printable")
    assert commands_in(raw) == ["release 2 5", "why 3"]
    assert commands_in(laid_out(kind, name, "", old, cte="base64")) == []


TRICKS = [
    "release all",
    "undo",
    ".",
    ";",
    "\n",
    "\r",
    "\u2028",
    "</blockquote>",
    "-- ",
    ">",
    "wrote:",
    "x" * 30,
]
SUBJECTS = st.lists(st.sampled_from(TRICKS) | st.text(max_size=4), max_size=10).map(" ".join)


def digest_with(subjects):
    items = [Item(n, "id", 0, "a@example.net", inert(s), 1, "held") for n, s in enumerate(subjects, 1)]
    return as_text(
        Reply(
            [Section(MARKER), Section("Suspects:", items), Section("Reply with `release 1`.")], Language(), ""
        )
    )


@quick
@given(st.sampled_from(LAYOUTS), st.lists(SUBJECTS, min_size=1, max_size=3), st.sampled_from(["", "why 1"]))
def test_no_subject_in_a_quoted_digest_becomes_a_command(layout, subjects, own):
    assert commands_in(laid_out(*layout, own, digest_with(subjects))) == [own] * bool(own)


@quick
@given(
    st.lists(SUBJECTS, min_size=1, max_size=3),
    st.sampled_from(["", "> "]),
    st.integers(12, 78),
    st.booleans(),
)
def test_nor_does_it_when_a_robot_wraps_the_digest_badly(subjects, prefix, width, beheaded):
    lines = [prefix + line for line in digest_with(subjects).splitlines()[beheaded:]]
    text = "\n".join(textwrap.fill(line, width) for line in lines)
    found = commands_in(crlf(f"Content-Type: text/plain; charset=utf-8\n\n{text}"))
    assert [command for command in found if not command.startswith("unclear")] == []


LINES = [
    *(b"Content-Type: " + kind for kind in (b"multipart/mixed; boundary=b", b"text/html", b"message/rfc822")),
    *(b"Content-Transfer-Encoding: base64", b"--b", b"--b--", b"", b"<blockquote>", b"> x "),
]


@quick
@given(st.lists(st.sampled_from(LINES) | st.binary(max_size=8), max_size=15).map(b"\r\n".join))
def test_any_bytes_can_be_read(raw):
    body = read_body(raw)
    assert len(own_words(body)) + sum(map(len, body.attached)) <= 2 * len(raw)


def test_a_command_with_a_colon_is_not_a_header():
    assert commands_in(crlf("\nBlock: a@example.net")) == ["block a@example.net"]


def test_flowed_lines_are_joined():
    raw = crlf("Content-Type: text/plain; format=flowed\n\nrelease 1 \n2\n\n-- \nundo")
    assert commands_in(raw) == ["release 1 2"]


def test_attachments_are_found_byte_for_byte_and_are_never_the_senders_words():
    inner = spam(body="release all\n--bb\n--b is no delimiter")
    parts = [
        b"Content-Type: text/plain; name=notes.txt\r\n\r\ndelete all",
        b"Content-Type: message/rfc822\r\n\r\n" + inner,
        b'Content-Type: application/octet-stream; name="Offer.EML"\r\n\r\n' + inner,
    ]
    raw = b"\r\n--b\r\n".join([b"Content-Type: multipart/mixed; boundary=b\r\n", *parts]) + b"\r\n--b--\r\n"
    assert (read_body(raw).attached, commands_in(raw)) == ([inner, inner], [])
