"""Messages for tests, with CRLF line ends."""

import itertools
import re

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
_numbers = itertools.count(1_000_000)


def crlf(raw):
    raw = re.sub(rb"\r?\n", b"\r\n", raw.encode() if isinstance(raw, str) else raw)
    return raw if raw.endswith(b"\r\n") else raw + b"\r\n"


def ham(
    subject="Lunch on Friday", body="Shall we meet at noon, as usual?", author="ann@example.org", headers=""
):
    return crlf(
        f"{headers}From: {author}\nTo: bob@example.com\nDate: Fri, 01 Jan 2027 10:00:00 +0000\n"
        f"Message-ID: <{next(_numbers)}@example.org>\nSubject: {subject}\n\n{body}\n"
    )


def spam(subject="A test offer", body="", author="seller@example.net", headers=""):
    """Scores 1 with any model."""
    return ham(subject, f"{body}\n{GTUBE}", author, headers)
