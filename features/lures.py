"""Find the links, forms and scripts in an attached web page, SVG picture, PDF or calendar invitation.

Phishing moves its link into an attachment because filters read only the text. Time is linear in the bytes
that are given, and a PDF is inflated only up to a limit. Text inside pictures and QR codes is not read.

The traits are "password" (a field for one), "form" (one that is sent to a web address), "script",
"redirect", "blank" (there is next to no text to see), and "reply" (a calendar's answer to an invitation).
"""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress

from hamgate.features.decoding import to_text
from hamgate.features.domains import hosts_of
from hamgate.features.markup import read_html

Found = tuple[list[str], list[str]]
"""Traits, and the targets of links."""

MAX_BYTES = 300_000
MAX_HOSTS = 8
_MAX_STREAMS = 8
_MAX_INFLATED = 100_000
_LEAST_TEXT = 200

_PAGE_TRAITS = {
    "password": re.compile(r"""type\s*+=\s*+["']?password"""),
    "script": re.compile(r"<script|javascript:|onload\s*+=|onerror\s*+="),
    "redirect": re.compile(r"""http-equiv\s*+=\s*+["']?refresh"""),
}
_FORM = re.compile(r"""action\s*+=\s*+["']?\s*+(https?://[^"'\s>]++)""")
_REDIRECT = re.compile(r"""(?:url\s*+=|location(?:\.\w++)?\s*+[=(])\s*+["']?(https?://[^"'\s>]++)""")
_PDF_LINK = re.compile(rb"/URI\s*+\(([^)]{1,300})")
_OBJECT_STREAM = re.compile(rb"/ObjStm.{0,200}?stream\r?\n", re.S)
_CALENDAR_FOLD = re.compile(r"\r?\n[ \t]")
_URL = re.compile(r"""https?://[^\s<>"\\]{1,300}""")


def read(kind: str, data: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The traits of a file of one of the `TYPES`, and the hosts that its links lead to."""
    traits, links = TYPES[kind](data)
    return tuple(traits), hosts_of(links)[:MAX_HOSTS]


def _page(data: bytes) -> Found:
    source = to_text(data, "utf-8").lower()
    page, forms = read_html(source), _FORM.findall(source)
    traits = [name for name, pattern in _PAGE_TRAITS.items() if pattern.search(source)]
    if forms:
        traits.append("form")
    if len(page.text) < _LEAST_TEXT and len(data) < MAX_BYTES:
        traits.append("blank")
    return traits, [*forms, *_REDIRECT.findall(source), *(target for target, _ in page.links)]


def _pdf(data: bytes) -> Found:
    """Since PDF 1.5, links may be packed into compressed object streams."""
    pieces = [data]
    for stream, _ in zip(_OBJECT_STREAM.finditer(data), range(_MAX_STREAMS), strict=False):
        with suppress(zlib.error):
            pieces.append(zlib.decompressobj().decompress(data[stream.end() :], _MAX_INFLATED))
    links = [link for piece in pieces for link in _PDF_LINK.findall(piece)]
    return [], [link.replace(b"\\", b"").decode("latin-1") for link in links]


def _calendar(data: bytes) -> Found:
    text = _CALENDAR_FOLD.sub("", to_text(data, "utf-8"))  # RFC 5545 section 3.1
    return ["reply"] if "\nMETHOD:REPLY" in text else [], _URL.findall(text)


TYPES: dict[str, Callable[[bytes], Found]] = {
    "text/html": _page,
    "image/svg+xml": _page,
    "application/pdf": _pdf,
    "text/calendar": _calendar,
}
