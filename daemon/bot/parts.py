"""Split a letter into what its sender wrote and the messages attached to it, each byte for byte.

An attached message is never opened here, so however malformed it is, it is still found, and none of its
text can pass for the sender's. The work is linear in the letter's size.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hamgate.features.decoding import decode_words, to_text, undo_transfer
from hamgate.features.headers import first, parameter, split_fields
from hamgate.features.mime import read_header

MAX_DEPTH, MAX_PARTS, MAX_TEXT = 5, 2000, 500_000


@dataclass
class Body:
    texts: dict[str, str] = field(default_factory=dict)
    """The first text/plain and the first text/html that are not attachments."""
    attached: list[bytes] = field(default_factory=list)
    parts: int = 0


def read_body(raw: bytes) -> Body:
    body = Body()
    _read(raw, body, 0, "text/plain")
    return body


def _read(raw: bytes, body: Body, depth: int, usual: str) -> None:
    header, start = read_header(raw)
    fields = split_fields(header)
    content_type, disposition = first(fields, "content-type"), first(fields, "content-disposition")
    kind = content_type.partition(";")[0].strip().lower() or usual
    name = decode_words(parameter(disposition, "filename") or parameter(content_type, "name")).lower()
    encoding = first(fields, "content-transfer-encoding").lower()
    if kind.startswith("multipart/") and depth < MAX_DEPTH:
        inner = "message/rfc822" if kind == "multipart/digest" else "text/plain"  # RFC 2046 s5.1.5
        for part in _children(raw, start, parameter(content_type, "boundary")):
            body.parts += 1
            if body.parts > MAX_PARTS:
                break
            _read(part, body, depth + 1, inner)
    elif kind in ("message/rfc822", "message/global") or name.endswith(".eml"):
        body.attached += filter(bytes.strip, [undo_transfer(raw[start:], encoding)])
    elif kind in ("text/plain", "text/html") and not name and not disposition.lower().startswith("attach"):
        text = to_text(
            undo_transfer(raw[start : start + MAX_TEXT], encoding), parameter(content_type, "charset")
        )
        if parameter(content_type, "format").lower() == "flowed":
            text = _unflowed(text, parameter(content_type, "delsp").lower() == "yes")
        body.texts.setdefault(kind, text)


def _children(raw: bytes, start: int, boundary: str) -> Iterator[bytes]:
    delimiter = re.compile(rb"\n--%b(--)?[ \t]*+(?=\r?\n|\Z)" % re.escape(boundary.encode()))
    begin = None
    for match in delimiter.finditer(raw, max(start - 1, 0)):
        if begin is not None:
            yield raw[begin : match.start()].removesuffix(b"\r")
        if match[1]:
            return
        begin = match.end() + (2 if raw.startswith(b"\r", match.end()) else 1)
    if begin is not None:
        yield raw[begin:]


def _unflowed(text: str, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next. Quoted lines are left as they are."""
    pieces: list[str] = []
    for line in text.splitlines():
        flows = line.endswith(" ") and line != "-- " and not line.startswith(">")
        if line.startswith(">") or line == "-- ":
            pieces.append("\n" if pieces and not pieces[-1].endswith("\n") else "")
        pieces.append(f"{line}\n" if not flows else line[:-1] if delete_space else line)
    return "".join(pieces)
