"""What is found inside attachments, and that an excerpt keeps the findings and never the file."""

import base64
import io
import random
import zipfile
import zlib
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from hamgate.features import excerpt, fingerprint, parse
from hamgate.features.signals import attachments, signal_names
from hamgate.models import Model

PROGRAM = b"MZ\x90\0" + bytes(100)
LOGIN = b'<form action="https://collect.example/p"><input type="password"></form>'
SVG = b'<svg xmlns="http://www.w3.org/2000/svg">%b</svg>'
PDF_LINK = b"<< /S /URI /URI (https://collect.example/p) >>"
INVITATION = b"BEGIN:VCALENDAR\r\nDESCRIPTION:Join at https://coll\r\n ect.example/p\r\nEND:VCALENDAR\r\n"
NOISE = random.Random(1).randbytes(1_200_000)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def locked(archive):
    flags = archive.index(b"PK\x01\x02") + 8
    return archive[:flags] + b"\x01" + archive[flags + 1 :]


def message(name, content, kind="application/octet-stream", text="See the file.", **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "kim@shop.example", "File"
    mail.set_content(text)
    mail.add_attachment(content, *kind.split("/"), filename=name, **options)
    return mail.as_bytes(policy=SMTP)


CASES = {
    "report.pdf": (b"%PDF-1.4", ""),
    "google.com!example.com": (b"data", ""),
    "setup.EXE.": (b"data", "ATTACHED_PROGRAM"),
    "invoice.pdf.js": (b"data", "ATTACHED_PROGRAM ATTACHMENT_DISGUISED"),
    "renamed.pdf": (PROGRAM, "ATTACHED_PROGRAM ATTACHMENT_DISGUISED"),
    "disk.dat": (bytes(0x8001) + b"CD001", "ATTACHED_PROGRAM"),
    "program.zip": (zipped({"docs/scan.exe": b""}), "ATTACHED_PROGRAM"),
    "renamed.zip": (zipped({"scan": PROGRAM}), "ATTACHED_PROGRAM"),
    "crowded.zip": (zipped({f"{n}.txt": b"" for n in range(300)} | {"z.lnk": b""}), "ATTACHED_PROGRAM"),
    "large.zip": (zipped({"a.scr": b"", "noise": NOISE}), "ATTACHED_PROGRAM"),
    "page.zip": (zipped({"a.html": LOGIN}), "ATTACHED_LOGIN"),
    "photos.zip": (zipped({"a.jpg": b"\xff\xd8\xff"}), ""),
    "source.zip": (zipped({f"{name}.js": b"" for name in "abcde"}), "ATTACHED_ARCHIVE"),
    "locked.zip": (locked(zipped({"a.txt": b"a"})), "ATTACHED_ARCHIVE"),
    "nested.zip": (zipped({"a.dat": zipped({"a.exe": b""})}), "ATTACHED_ARCHIVE"),
    "broken.zip": (b"PK\x03\x04 and no more", "ATTACHED_ARCHIVE"),
    "order.rar": (b"Rar!", "ATTACHED_ARCHIVE"),
    "letter.docx": (zipped({"word/document.xml": b""}), ""),
    "budget.xlsm": (zipped({"xl/workbook.xml": b""}), "ATTACHED_MACROS"),
    "login.html": (LOGIN, "ATTACHED_LOGIN"),
    "script.htm": (b"<script>document.write(atob('AAAA'))</script>", "ATTACHED_LURE"),
    "onward.shtml": (b'<meta http-equiv="refresh" content="0;url=https://collect.example">', "ATTACHED_LURE"),
    "tests.html": (b"<script>sort()</script><p>" + b"All tests passed. " * 30, "ATTACHED_PAGE"),
    "play.svg": (SVG % b'<a xlink:href="https://collect.example/p"><text>Play</text></a>', "ATTACHED_LURE"),
    "script.svg": (SVG % b"<script>go()</script>", "ATTACHED_LURE"),
    "logo.svg": (SVG % b'<circle r="5"/>', ""),
}


@pytest.mark.parametrize("name", CASES)
def test_signals_of_an_attachment(name):
    content, expected = CASES[name]
    assert set(signal_names(parse(message(name, content)))) & set(attachments.SIGNALS) == set(
        expected.split()
    )


def test_every_signal_has_a_case():
    covered = {name for _, expected in CASES.values() for name in expected.split()}
    assert covered | {"TOO_MANY_PARTS"} == set(attachments.SIGNALS)


LINKED = {
    "plain.pdf": b"%PDF-1.4\n" + PDF_LINK,
    "packed.pdf": b"%PDF-1.5\n<< /Type /ObjStm /Filter /FlateDecode >>\nstream\n" + zlib.compress(PDF_LINK),
    "invite.ics": INVITATION,
    "login.html": LOGIN,
}


@pytest.mark.parametrize("name", LINKED)
def test_links_inside_an_attachment_count_with_the_others(name):
    mail = parse(message(name, LINKED[name], text="https://www.shop.example/"))
    assert mail.link_hosts == ("www.shop.example", "collect.example")
    assert mail.link_domains == ("shop.example", "collect.example")


def test_the_members_of_a_zip_file_have_names_and_real_types():
    files = parse(message("a.bin", zipped({"b.txt": PROGRAM}), "image/png")).files
    assert [(file.name, file.declared, file.real, file.zipped) for file in files] == [
        ("a.bin", "image/png", "application/zip", False),
        ("b.txt", "", "application/x-msdownload", True),
    ]


def identity(raw):
    mail = parse(raw)
    return mail.files, mail.text, fingerprint(raw), Model.starter().probability(mail)


@pytest.mark.parametrize("name", CASES | LINKED)
def test_an_excerpt_scores_as_the_whole_message(name):
    raw = message(name, LINKED.get(name) or CASES[name][0])
    assert identity(excerpt(excerpt(raw))) == identity(excerpt(raw)) == identity(raw)
    assert parse(raw).excerpt() == excerpt(raw)


SECRET = b"name,salary\nSecret Person,90000\n"
PDF = message("pay.pdf", b"%PDF-1.4 " + SECRET, "application/pdf", cte="quoted-printable")
ATTACHED = (
    b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nFYI\n--b\nContent-Type: message/rfc822\n%b\n--b--"
)
PRIVATE = {
    "a small PDF": PDF,
    "a large CSV": message("pay.csv", SECRET * 5000, "text/csv", cte="quoted-printable"),
    "a text file and no text": message("pay.txt", SECRET, "text/plain", text="", cte="quoted-printable"),
    "an inline text file": message(
        "pay.txt", SECRET, "text/plain", cte="quoted-printable", disposition="inline"
    ),
    "nothing but a file": b"Subject: Pay\nContent-Type: application/pdf\n\n%PDF-1.4 " + PDF_LINK + SECRET,
    "in an attached message": ATTACHED % (b"\n" + PDF),
    "in an encoded message": ATTACHED % (b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(PDF)),
}


@pytest.mark.parametrize("case", PRIVATE)
def test_an_excerpt_keeps_no_attachment(case):
    kept = excerpt(raw := PRIVATE[case])
    assert not any(b"Secret" in part.data() for part in parse(kept).parts)
    assert identity(kept) == identity(raw)


def test_a_sender_cannot_vouch_for_an_attachment_with_our_record():
    raw = message("scan", PROGRAM, headers=["X-Hamgate-File: image/png|||scan"])
    assert parse(raw).files[0].is_program
    assert parse(excerpt(raw)).files[0].is_program


def test_damaged_files_never_raise_and_their_excerpts_read_the_same():
    chance = random.Random(2)
    for name in chance.choices(["page.zip", "renamed.zip", "nested.zip", "packed.pdf", "play.svg"], k=400):
        content = bytearray(LINKED.get(name) or CASES[name][0])
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.randrange(256)
        raw = message(name, bytes(content))
        assert parse(excerpt(raw)).files == parse(raw).files


@pytest.mark.parametrize(("padding", "signal"), [(300, "ATTACHED_PROGRAM"), (5000, "TOO_MANY_PARTS")])
def test_empty_parts_do_not_hide_an_attachment(padding, signal):
    program = b"--b\nContent-Type: application/octet-stream; name=a.iso\n\ndata\n--b--\n"
    mail = parse(b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\n\n" * padding + program)
    assert signal in signal_names(mail)
