"""Read one spamd request from chunks of any size, without any I/O.

A request is `VERB SPAMC/1.N`, headers, a blank line and the message, which ends after Content-length
bytes or else with the input. How the bytes are cut into chunks never changes the request. Anything
wrong with it is a Refusal, and no more than `limit` bytes of a message are ever kept.
"""

import io
import re
import zlib
from typing import NamedTuple

MAX_HEAD = 16 << 10
VERBS = ("PING", "SKIP", "CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL")
_CODES = {"EX_DATAERR": 65, "EX_TEMPFAIL": 75, "EX_PROTOCOL": 76, "EX_NOPERM": 77}  # See sysexits.h.
_FIRST_LINE = re.compile(rb"(%b) SPAMC/1\.(\d{1,3})\r?\n" % "|".join(VERBS).encode())
_BLANK_LINE = re.compile(rb"\n\r?\n")
_HEADER = re.compile(r"([!-9;-~]+):([^\x00-\x08\x0a-\x1f\x7f]*)\r?")


class Refusal(Exception):
    """A request that we do not answer with a verdict. The text never quotes the request."""

    def __init__(self, text: str, status: str = "EX_PROTOCOL") -> None:
        super().__init__(text)
        self.wire = f"SPAMD/1.0 {_CODES[status]} {status} {text}\r\n".encode()


class Request(NamedTuple):
    """What a spamd client asks."""

    verb: str
    version: int
    """The N of 1.N."""
    headers: dict[str, str]
    """The request's own headers, by their names in lower case."""
    message: bytes = b""


class RequestReader:
    """Reads one request. It cannot be used again once it has returned that or raised."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = b""
        self._request: Request | None = None
        self._length: int | None = None
        self._received = 0
        self._inflater: zlib._Decompress | None = None
        self._message = io.BytesIO()
        self.size = 0
        """The size of the message so far, after decompression."""

    def feed(self, chunk: bytes) -> Request | None:
        """Return the request, once it is whole. Bytes after it are ignored."""
        if self._request is None:
            self._head += chunk
            if (parsed := _parse_head(self._head)) is None:
                return None
            self._request, start = parsed
            if self._request.verb in ("PING", "SKIP"):
                return self._request
            chunk, self._head = self._head[start:], b""
            self._expect(self._request.headers)
        self._take(chunk if self._length is None else chunk[: self._length - self._received])
        return self.finish() if self._received == self._length else None

    def finish(self) -> Request:
        """Return the request, now that the input has ended."""
        if self._request is None:
            raise Refusal("The request ended within its headers")
        if self._length not in (None, self._received):
            raise Refusal(f"Content-length is {self._length}, but {self._received} bytes came")
        if self._inflater and not self._inflater.eof:
            raise Refusal("The compressed message is cut short", "EX_DATAERR")
        return self._request._replace(message=self._message.getvalue())

    def _expect(self, headers: dict[str, str]) -> None:
        if (length := headers.get("content-length")) is not None:
            if not (length.isascii() and length.isdigit() and len(length) < 20):
                raise Refusal("Content-length is not a number")
            self._length = int(length)
            self._within_limit(self._length)
        if (method := headers.get("compress")) is not None:
            if method.lower() != "zlib":
                raise Refusal("The only compression is zlib")
            self._inflater = zlib.decompressobj()

    def _take(self, chunk: bytes) -> None:
        self._received += len(chunk)
        self._within_limit(self._received)
        if self._inflater:
            try:
                room = self._limit - self.size + 1
                chunk = b"" if self._inflater.eof else self._inflater.decompress(chunk, room)
            except zlib.error:
                raise Refusal("The compressed message is damaged", "EX_DATAERR") from None
        self.size += len(chunk)
        self._within_limit(self.size)
        self._message.write(chunk)

    def _within_limit(self, size: int) -> None:
        if size > self._limit:
            raise Refusal(f"The message is over the size limit of {self._limit} bytes", "EX_DATAERR")


def _parse_head(data: bytes) -> tuple[Request, int] | None:
    """Return the request without its message and where that starts, or None if more must come first."""
    if first := _FIRST_LINE.match(data):
        verb, version = first[1].decode(), int(first[2])
        if version < (5 if verb in ("PING", "SKIP") else 1):  # These versions had no headers yet.
            return Request(verb, version, {}), first.end()
        if blank := _BLANK_LINE.search(data, first.end() - 1, MAX_HEAD):
            lines = data[first.end() : blank.start() + 1].decode(errors="replace").split("\n")[:-1]
            return Request(verb, version, dict(map(_header, lines))), blank.end()
    elif b"\n" in data or len(data) > 64:
        raise Refusal(f"Expected VERB SPAMC/1.N, with one of {' '.join(VERBS)}")
    if len(data) >= MAX_HEAD:
        raise Refusal(f"The request's headers are over {MAX_HEAD} bytes")
    return None


def _header(line: str) -> tuple[str, str]:
    if not (found := _HEADER.fullmatch(line)):
        raise Refusal("Expected a header, as Name: value")
    return found[1].lower(), found[2].strip()
