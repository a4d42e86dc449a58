"""The byte-level rules of SMTP (RFC 5321), without any I/O."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

CHUNK = 256 << 10
_LEADING_DOT = re.compile(rb"\r\n\.")
_END = b"\r\n.\r\n"
_PATH = re.compile(rb'\s*(<(?>[^<>"]++|"(?:[^"\\]|\\.)*")*+>|[^\s<>]+)(?:\s+(.*))?', re.DOTALL)
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_DOT_AFTER_BREAK = re.compile(rb"\.(?<=[\r\n]\.)")  # This is three times as fast as searching for both pairs.
_LONE_DOT_AFTER_BARE_BREAK = re.compile(rb"\.(?<=[\r\n]\.)(?<!\r\n\.)[\r\n]")
_BARE_BREAK_BEFORE_LONE_DOT = re.compile(rb"(?:\r|(?<!\r)\n)(?=\.[\r\n])")


class Reply(NamedTuple):
    """An SMTP reply."""

    code: int
    wire: bytes
    """All of its lines, each with its CRLF."""

    @classmethod
    def of(cls, text: str) -> "Reply":
        return cls(int(text[:3]), f"{text}\r\n".encode())

    @property
    def text(self) -> str:
        return " ".join(self.wire.decode(errors="replace").split())


class Path(NamedTuple):
    """The argument of MAIL FROM: or RCPT TO:."""

    argument: bytes
    """The whole argument, as it was typed."""
    mailbox: bytes
    parameters: list[bytes]
    address: str
    """The mailbox without brackets or a source route (section 4.1.1.3). The null sender's is empty."""

    @classmethod
    def parse(cls, argument: bytes) -> "Path | None":
        if _CONTROL.search(argument) or not (parts := _PATH.fullmatch(argument)):
            return None
        mailbox, rest = parts.groups(b"")
        address = mailbox.strip(b"<> \t").decode(errors="replace")
        if address[:1] == "@":
            address = address.partition(":")[2] or address
        return cls(argument, mailbox, rest.split(), address)

    @property
    def declared_size(self) -> int:
        """The value of SIZE= (RFC 1870), or 0."""
        for item in self.parameters:
            if item[:5].upper() == b"SIZE=" and item[5:].isdigit():
                return int(item[5:])
        return 0

    def without(self, keywords: frozenset[bytes]) -> bytes:
        """Return the argument without the parameters that have these names."""
        if not self.parameters:
            return self.argument
        kept = [item for item in self.parameters if item.partition(b"=")[0].upper() not in keywords]
        return self.argument if len(kept) == len(self.parameters) else b" ".join([self.mailbox, *kept])


class DataReader:
    """Decodes a message from DATA, in chunks of any size. Only CRLF.CRLF ends it (section 4.1.1.4)."""

    def __init__(self) -> None:
        self._tail = b"\r\n"  # We start with the DATA line's CRLF, so that the first line is like any other.
        self._skip = 2

    def feed(self, chunk: bytes) -> tuple[bytes, bytes | None]:
        """Return more of the message and, once it has ended, the bytes that follow it."""
        window, rest = self._tail + chunk, None
        dot = _LEADING_DOT.search(window)  # Most often the only one is the final dot.
        if dot and (end := window.find(_END, dot.start())) >= 0:
            text, rest = window[: end + 2], window[end + 5 :]
        else:
            unsure = next((length for length in (4, 3, 2, 1) if window.endswith(_END[:length])), 0)
            text, self._tail = window[: len(window) - unsure], window[len(window) - unsure :]
        if dot and dot.end() <= len(text):
            text = text.replace(b"\r\n.", b"\r\n")  # Undo dot-stuffing (section 4.5.2).
        if text and self._skip:
            text, self._skip = text[self._skip :], 0
        return text, rest


def _stuff(text: bytes) -> bytes:
    if not _DOT_AFTER_BREAK.search(text):
        return text
    if _LONE_DOT_AFTER_BARE_BREAK.search(text):  # Some servers would take it for the end of DATA.
        text = _BARE_BREAK_BEFORE_LONE_DOT.sub(b"\r\n", text)
    return text.replace(b"\r\n.", b"\r\n..")


def encode_data(pieces: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """Yield what follows a 354, through the final dot, in chunks of about CHUNK bytes."""
    pending: list[bytes | memoryview] = [b"\r\n"]  # This is the DATA line's CRLF, which `skip` drops.
    skip, waiting = 2, 0
    for piece in pieces:
        while waiting + len(piece) > CHUNK:
            waiting = 0
            view = memoryview(piece)
            chunk, piece = bytes(view[:CHUNK]), view[CHUNK:]
            safe = chunk.rstrip(b"\r\n.")  # Never cut between a line end and a dot.
            if safe:
                yield _stuff(b"".join([*pending, safe]))[skip:]
                pending, skip = [], 0
            pending.append(chunk[len(safe) :])
        pending.append(piece)
        waiting += len(piece)
    text = b"".join(pending)
    yield _stuff(text if text.endswith(b"\r\n") else text + b"\r\n")[skip:] + b".\r\n"
