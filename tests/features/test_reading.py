"""The text that a reader sees, from MIME as it is sent, well formed or not."""

import base64
import encodings as encodings_package
import pkgutil
import random
import re
from email.message import EmailMessage
from email.policy import SMTP
from encodings.aliases import aliases
from urllib.parse import quote

import pytest
import webencodings
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.features import Context, arrival_time, excerpt, fingerprint, parse, spambase_features
from hamgate.features.decoding import MAIL_CHARSETS
from hamgate.features.mime import read_parts
from tests.support import needs

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def mixed(*parts, kind="mixed"):
    body = b"".join(b"--b\r\n%b\r\n" % part for part in parts)
    return b"Content-Type: multipart/%b; boundary=b\r\n\r\n%b--b--\r\n" % (kind.encode(), body)


def seen(raw):
    mail = parse(raw)
    content = mail.content
    return mail.subject, mail.from_address, mail.text, content.links, content.files, content.hidden


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("KOI8-R", "koi8_r", "тест"),
        ('"gb2312"', "gbk", "发票镕"),
        ("iso-8859-1", "cp1252", "café €5"),
        ("ISO-2022-JP", "iso2022_jp", "請求書"),
        ("ks_c_5601-1987", "cp949", "안녕"),
        ("utf-16", "utf_16", "Grüße"),
        ("utf-7", "utf_7", "Grüße"),
        ("windows-949", "cp949", "똠방각하"),
        ("x-cp1251", "cp1251", "тест"),
        ("koi8", "koi8_r", "тест"),
        ("x-euc-jp", "euc_jp", "請求書"),
        ("x-mac-roman", "mac_roman", "Grüße"),
        ("us-ascii", "latin_1", "Grüße"),
        ("iso-2022-kr", "iso2022_kr", "안녕"),
        ("iso-2022-jp-2", "iso2022_jp", "請求書"),
        ("iso-2022-cn", "ascii", "not hidden"),
        ("cp037", "ascii", "not EBCDIC"),
        ("x-unheard-of", "utf_8", "Grüße"),
        ("punycode", "utf_8", "plain-text"),
    ],
)
def test_bodies_and_subjects_in_any_charset(label, codec, text):
    coded = base64.b64encode(text.encode(codec)).decode()
    name = label.strip('"')
    header = f"Subject: =?{name}?B?{coded}?=\nContent-Type: text/plain; charset={label}\n"
    mail = parse(f"{header}Content-Transfer-Encoding: BASE64\n\n{coded}\n".encode())
    assert (mail.subject, mail.text) == (text, text)


def test_a_character_may_be_split_over_two_encoded_words():
    subject = b"=?utf-8?b?R3LD?=\n =?UTF-8?q?=BC=C3=9Fe?= =?koi8-r?q?_=D4?= end"
    assert parse(b"Subject: " + subject).subject == "Grüße т end"


def test_no_charset_that_a_message_can_name_makes_parsing_raise():
    codecs = {module.name for module in pkgutil.iter_modules(encodings_package.__path__)}
    names = {*codecs, *aliases, *webencodings.LABELS, *MAIL_CHARSETS}
    pieces = [*b"\x1b.J \x1bN \x1b$ \x1b( \x1b$)C \x0e ~{ +2AA- \\u \xff\xfe B a".split(), b"\0"]
    chance = random.Random(1)
    for name in sorted(names | {name.replace("_", "-") for name in names}):
        noise = (b"".join(chance.choices([*pieces, chance.randbytes(3)], k=20)) for _ in range(3))
        for data in b"\x1b.J\x1bNa", chance.randbytes(60), *noise:
            coded = base64.b64encode(data).decode()
            mail = parse(
                f"Subject: =?{name}?b?{coded}?=\nContent-Transfer-Encoding: base64\n"
                f"Content-Type: text/plain; charset={name}; name*={name}''{quote(data)}\n\n{coded}".encode()
            )
            assert not re.search("[\ud800-\udfff]", mail.subject + mail.text + mail.parts[0].name)


@pytest.mark.parametrize(
    ("content_type", "boundary"),
    [
        ("multipart/mixed; boundary=abcd(c)", "abcd"),
        ("multipart/mixed; boundary=abcd(c)", "abcd(c)"),
        ("(c) multipart/mixed; boundary=abcd", "abcd"),
        ("multipart (a (nested) one) / mixed; (boundary=x;) boundary (c) = (c) abcd", "abcd"),
        ("multipart/mixed; boundary*1=cd; boundary*0=ab", "abcd"),
        ('multipart/mixed; boundary="ab(c)\\d"', "ab(c)d"),
    ],
)
def test_comments_and_continuations_do_not_hide_the_body(content_type, boundary):
    part = "Content-Type: text/html (c)\nContent-Transfer-Encoding: (c) base64\n\nPGI+UGlsbHM8L2I+"
    raw = f"Content-Type: {content_type}\n\n--{boundary}\n{part}\n--{boundary}--\n".encode()
    assert parse(raw).text == "Pills"


def test_an_attached_message_can_be_taken_byte_for_byte():
    inner = b"Content-Type: multipart/mixed; boundary=x\r\n\r\n--x\r\n\xff never closed \r\n"
    raw = mixed(b"\r\nSee below", b"Content-Type: message/rfc822\r\n\r\n" + inner)
    assert [part.data() for part in read_parts(raw, open_messages=False)[1:]] == [b"See below", inner]


def test_a_list_footer_after_base64_costs_nothing():
    raw = b"Content-Transfer-Encoding: base64\n\nSGVsbG8gdGhlcmUh\n_______\nThe example list\n"
    assert parse(raw).text == "Hello there!"


def test_only_the_version_that_is_displayed_is_read():
    plain, html = b"\r\nMinutes of the meeting", b"Content-Type: text/html\r\n\r\n<b>Cheap</b> pills"
    assert parse(mixed(plain, html, kind="alternative")).text == "Cheap pills"
    assert parse(mixed(html, plain, kind="alternative")).text == "Cheap pills"
    assert parse(mixed(plain, html)).text == "Minutes of the meeting\nCheap pills"


def test_attached_messages_are_read():
    attached = b"Content-Type: message/rfc822\r\n\r\nSubject: Inner\r\n\r\nInner text"
    assert parse(mixed(b"\r\nOuter text", attached)).text == "Outer text\nInner\nInner text"


def test_text_after_a_large_attachment_is_read():
    file = b"Content-Type: application/pdf; name*=utf-8''r%C3%A9.pdf\r\n\r\n" + b"QUFB" * 2_000_000
    mail = parse(raw := mixed(file, b"\r\nThe real text"))
    assert (mail.text, mail.content.attachments) == ("The real text", [("application/pdf", "ré.pdf")])
    assert len(excerpt(raw)) < 1000
    assert seen(excerpt(raw)) == seen(raw)


def test_header_padding_does_not_push_out_the_subject():
    raw = b"X-Pad: %b\r\n" % (b"x" * 90) * 10_000 + b"Subject: Late\r\n\r\nBody"
    assert (parse(raw).subject, parse(raw).text) == ("Late", "Body")


def test_broken_headers_are_read_as_far_as_they_go():
    mail = parse(b"Message-ID: <[x]@\nTo: a@\nContent-Type: text/plain; name*\nSubject: caf\xe9\n\nHello")
    assert (mail.message_id, mail.subject, mail.text) == ("<[x]@", "caf�", "Hello")


@pytest.mark.parametrize(
    ("value", "name", "address"),
    [
        ("Ann <Ann@Example.org>", "Ann", "ann@example.org"),
        ("ann@example.org (Ann)", "Ann", "ann@example.org"),
        ('"pal@example.com" <x@example.org>', "pal@example.com", "x@example.org"),
        ("=?utf-8?q?=3Cpal=40example.com=3E?= <x@example.org>", "<pal@example.com>", "x@example.org"),
        ('"Lee, Ann" <ann@example.org>', "Lee, Ann", "ann@example.org"),
        ("pal@example.com, x@example.org", "", ""),
        ("pal@example.com\nFrom: x@example.org", "", ""),
    ],
)
def test_the_author_is_one_address_or_none(value, name, address):
    mail = parse(f"From: {value}\n\n".encode())
    assert (mail.from_name, mail.from_address) == (name, address)


def test_a_copy_from_a_mailbox_has_the_same_fingerprint():
    raw = b"From: a@example.org\r\nSubject: Hi\r\n\r\nHello\r\n"
    filed = b"X-Spam: Yes\nReceived: by mx; 1 Feb 2026 10:00:00 +0100\n" + raw.replace(b"Hi", b"[JUNK!] Hi")
    assert fingerprint(filed.replace(b"\r", b""), Context(subject_tag="[JUNK!]")) == fingerprint(raw)
    assert fingerprint(raw + b"More") != fingerprint(raw)
    assert (arrival_time(filed), arrival_time(raw)) == (1769936400, None)


sentences = st.lists(st.text("abcXYZ09-.=éж中", min_size=1), min_size=1, max_size=30).map(" ".join)
encodings = st.sampled_from(["8bit", "base64", "quoted-printable"])


def _leaf(text, encoding):
    part = EmailMessage()
    part.set_content(text, cte=encoding)
    return part, [text]


def _branch(children):
    whole = EmailMessage()
    whole.make_mixed()
    for part, _ in children:
        whole.attach(part)
    return whole, [text for _, texts in children for text in texts]


trees = st.recursive(
    st.builds(_leaf, sentences, encodings), lambda parts: st.lists(parts, min_size=1, max_size=3).map(_branch)
)


@seeded
@given(trees, sentences)
def test_what_the_standard_library_writes_is_read_back(tree, subject):
    message, texts = tree
    message["Subject"] = subject
    mail = parse(message.as_bytes(policy=SMTP))
    assert mail.text.split("\n") == texts
    assert "".join(mail.subject.split()) == "".join(subject.split())


FRAGMENTS = [
    *(b"Content-Type: %b\n" % kind for kind in (b"text/html", b"message/rfc822", b"image/png; name*0*=x'")),
    *(b"Content-Type: multipart/%b; boundary=b\n" % kind for kind in (b"mixed", b"alternative", b"digest")),
    *(b"Content-Transfer-Encoding: %b\n" % name for name in (b"base64", b"quoted-printable")),
    *b"\n|\n\n|\n--b\n|\n--b--\n|Subject: |From: |=?utf-7?Q?+2AA-?=|=?".split(b"|"),
    *b'<a href=|<|>|(|"|&#| |word|\xff|\0'.split(b"|"),
]


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=40).map(b"".join))
def test_any_bytes_are_read_and_line_ends_make_no_difference(raw):
    raw = raw.replace(b"\r", b"")
    mail = parse(raw)
    assert not re.search("[\ud800-\udfff]", mail.subject + mail.text)  # nothing could store a lone surrogate
    assert len(spambase_features(mail)) == 57
    assert seen(raw.replace(b"\n", b"\r\n")) == seen(raw)
    assert seen(excerpt(raw)) == seen(raw)


@pytest.mark.parametrize("name", ["mime", "recent"])
def test_the_kept_excerpt_of_real_mail_reads_as_the_whole(name):
    files = sorted(needs.corpus(name).rglob("*.eml"))
    assert len(files) > 200
    assert [file.name for file in files if seen(excerpt(raw := file.read_bytes())) != seen(raw)] == []
