"""A message in the canonical forms that DKIM and ARC sign (RFC 6376 section 3.4).

Time is linear in the size of the message, and the body is hashed in pieces, so it is never copied whole.
A message whose first line ends in a bare LF, as Exim and spamc may send it, is read as if it had CRLF.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator

from hamgate.features.headers import block_end

MAX_HEADER_BYTES = 256 << 10
_PIECE = 64 << 10
_FIELD = re.compile(rb"^(([!-9;-~]++)[ \t]*+:[^\n]*+(?>\n[ \t][^\n]*+)*+\n?)", re.M)


class Canonical:
    """The header fields and the body hashes of one message."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self._has_bare_lf = not raw.endswith(b"\r", 0, max(raw.find(b"\n"), 0))
        end = block_end(raw, 0, 2 * MAX_HEADER_BYTES)
        self.is_too_large = end > MAX_HEADER_BYTES
        self._body_start = end + (2 if raw.startswith(b"\r\n", end) else raw.startswith(b"\n", end))
        self.fields: dict[bytes, list[bytes]] = {}
        """Whole fields with their line ends, by lower-case name, topmost first."""
        for field, name in _FIELD.findall(self._with_crlf(raw[:end])):
            self.fields.setdefault(name.lower(), []).append(field)
        self._body_hashes: dict[bool, tuple[bytes, int]] = {}

    def select(self, names: Iterable[bytes]) -> list[bytes]:
        """The fields that an h= tag means. A repeated name takes them from the bottom up (section 5.4.2)."""
        taken: dict[bytes, int] = {}
        selected = []
        for name in names:
            if fields := self.fields.get(name):
                count = taken[name] = taken.get(name, 0) + 1
                if count <= len(fields):
                    selected.append(fields[-count])
        return selected

    def body_hash(self, relaxed: bool) -> tuple[bytes, int]:
        """The SHA-256 and the length of the canonical body."""
        if relaxed not in self._body_hashes:
            digest, length = hashlib.sha256(), 0
            for piece in self._body(relaxed):
                digest.update(piece)
                length += len(piece)
            self._body_hashes[relaxed] = digest.digest(), length
        return self._body_hashes[relaxed]

    def _body(self, relaxed: bool) -> Iterator[bytes]:
        raw, start = self._raw, self._body_start
        line_ends, is_empty = 0, True  # Line ends are held back, since those at the very end do not count.
        while start < len(raw):
            end = raw.find(b"\n", start + _PIECE) + 1 or len(raw)
            piece, start = self._with_crlf(raw[start:end]), end
            if relaxed and (b" " in piece or b"\t" in piece):
                piece = _squeeze(piece).replace(b" \r\n", b"\r\n").removesuffix(b" ")
            trailing = _trailing_line_ends(piece)
            if text := piece[: len(piece) - 2 * trailing]:
                yield b"\r\n" * line_ends
                yield text
                line_ends, is_empty = 0, False
            line_ends += trailing
        if not (relaxed and is_empty):
            yield b"\r\n"

    def _with_crlf(self, text: bytes) -> bytes:
        return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") if self._has_bare_lf else text


def signed_bytes(fields: list[bytes], relaxed: bool) -> bytes:
    """What a signature is made over. The last field is the signature's own, with an empty b= tag."""
    if not relaxed:
        return b"".join(fields).removesuffix(b"\r\n")
    lines = []
    for field in fields:
        name, _, value = field.partition(b":")
        lines.append(name.rstrip().lower() + b":" + value.replace(b"\r\n", b"").strip(b" \t"))
    return _squeeze(b"\r\n".join(lines))


def _squeeze(text: bytes) -> bytes:
    """Reduce each run of spaces and tabs to one space. Each pass halves the runs."""
    text = text.replace(b"\t", b" ")
    while len(shorter := text.replace(b"  ", b" ")) < len(text):
        text = shorter
    return text


def _trailing_line_ends(text: bytes) -> int:
    tail = text[len(text.rstrip(b"\r\n")) :].replace(b"\r\n", b"\0")
    return len(tail) - len(tail.rstrip(b"\0"))
