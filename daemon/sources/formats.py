"""Open a stored mail file, however it was compressed or saved, or say why it cannot be read."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hamgate.daemon.sources.found import UnreadableFile

MAX_BYTES = 256 << 20
"""The most that is read as one message or one line, so that a small file cannot unpack to fill memory."""
_START_BYTES, _USUAL_BYTES = 16 << 10, 100_000
_UTF16_FIELD = re.compile(rb"\0?(?:[A-Za-z-]\0){2}")
_LINE_ENDED_BY_CR = re.compile(rb"(?:From |[!-9;-~]+:)[^\r\n]*\r[^\n]*\r[^\n]")
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNREADABLE = {
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; unpack it first, or import it over IMAP",
    b"PK\x03\x04": "is a zip archive; unpack it first",
    b"\xd0\xcf\x11\xe0": "is an Outlook .msg file; save it as .eml",
    b"Dovecot-LZ4": "is compressed by Dovecot; import it over IMAP",
    b"CRYPTED\x03\x07": "is encrypted by Dovecot; import it over IMAP",
    b"!BDN": "is an Outlook .pst file; export it as mbox",
}


@contextmanager
def plain_mail(stream: io.BufferedReader, source: str) -> Iterator[io.BufferedReader]:
    """The same mail, unpacked, in an ASCII-compatible encoding and with LF or CRLF line ends."""
    start = stream.peek(_START_BYTES)
    for magic, advice in _UNREADABLE.items():
        if start.startswith(magic):
            raise UnreadableFile(f"{source} {advice}")
    unpack = next((function for magic, function in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    try:
        yield _as_bytes_of_mail(io.BufferedReader(unpack(stream), _START_BYTES) if unpack else stream, source)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno:  # The disk failed, and not the decompressor.
            raise
        raise UnreadableFile(f"{source} is damaged: {error}") from None


def read_rest(stream: io.BufferedReader, source: str) -> bytes:
    """Read in two steps, because Python sets aside as much memory as a read asks for."""
    start = stream.read(_USUAL_BYTES)
    return start if len(start) < _USUAL_BYTES else bounded(start + stream.read(MAX_BYTES), source)


def bounded(data: bytes, source: str) -> bytes:
    """Check what was read with a limit of MAX_BYTES."""
    if len(data) >= MAX_BYTES:
        raise UnreadableFile(f"{source} holds a message of over {MAX_BYTES >> 20} MB")
    return data


def _as_bytes_of_mail(stream: io.BufferedReader, source: str) -> io.BufferedReader:
    start = stream.peek(_START_BYTES)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        whole = read_rest(stream, source).decode("utf-16").encode()
    elif _UTF16_FIELD.match(start):
        raise UnreadableFile(f"{source} is saved as UTF-16 without a byte-order mark; save it as UTF-8")
    elif _LINE_ENDED_BY_CR.match(start):  # Classic Mac OS ends lines with CR alone.
        whole = read_rest(stream, source).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    else:
        return stream
    return io.BufferedReader(io.BytesIO(whole), _START_BYTES)
