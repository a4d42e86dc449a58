"""Read the mail at a PATH: a message, an mbox, a Maildir, a folder of any of these, or `-`.

Messages come one at a time, in the order of their file names, without an mbox envelope line.
A path that yields no message is an error, since it is nearly always a mistyped one.
"""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

from hamgate.daemon.sources import maildir, mbox
from hamgate.daemon.sources.found import Found, SourceError, reading

_COUNTABLE_BYTES = 32 << 20
_MAIL_START = re.compile(rb"From |[!-9;-~]+[ \t]*:")
_MAIL_HEADER = re.compile(
    rb"^(?:from|to|subject|date|received|return-path|delivered-to|message-id|content-type)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_PACKED = {
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"\xfd7zXZ": "is compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; unpack it first",
    b"BZh9": "is compressed with bzip2; unpack it first",
    b"PK\x03\x04": "is a zip archive; unpack it first",
    b"\xd0\xcf\x11\xe0": "is an Outlook .msg file; save it as .eml",
    b"Dovecot-LZ4": "is compressed by Dovecot; import it over IMAP",
    b"CRYPTED\x03\x07": "is encrypted by Dovecot; import it over IMAP",
    b"!BDN": "is an Outlook .pst file; export it as mbox",
}


def read_path(path: str) -> Iterator[Found]:
    """Each message at `path`. Raises `SourceError` if it is missing, unreadable or holds none."""
    empty = True
    with reading(path):
        for found in _read(path):
            empty = False
            yield found
    if empty:
        what = "standard input" if path == "-" else path
        raise SourceError(f"{what} holds no messages" if os.path.isdir(path) else f"{what} is empty")


def count_path(path: str) -> int | None:
    """How many messages to expect, or None if that cannot be told quickly. Never raises."""
    total, budget = 0, _COUNTABLE_BYTES
    try:
        if path == "-" or not (os.path.isdir(path) or os.path.isfile(path)):
            return None  # A pipe can be read only once.
        for file, in_maildir in _walk(path) if os.path.isdir(path) else [(path, False)]:
            if in_maildir or _is_eml(file):
                total += 1
                continue
            budget -= os.path.getsize(file)
            if budget < 0:
                return None
            total += sum(1 for _ in read_file(file))
    except (OSError, SourceError):
        return None
    return total


def read_file(file: str) -> Iterator[Found]:
    """The message in a file, or each message of an mbox."""
    with reading(file), open(file, "rb") as stream:
        yield from _read_stream(stream, file, single=_is_eml(file))


def read_maildir_file(file: str) -> Iterator[Found]:
    """The message, or nothing if its owner has moved it since the folder was listed."""
    with reading(file), suppress(FileNotFoundError), open(file, "rb") as stream:
        arrived = maildir.arrival(file, os.fstat(stream.fileno()).st_mtime)
        for found in _read_stream(stream, file, single=True):
            yield Found(file, found.raw, arrived)


def is_mail(file: str) -> bool:
    """Whether a file is a message or an mbox, unlike an index, a picture or a note."""
    return _is_eml(file) or bool(_MAIL_START.match(start := _start(file)) and _MAIL_HEADER.search(start))


def is_mbox(file: str) -> bool:
    return not _is_eml(file) and mbox.is_envelope(_start(file)) and is_mail(file)


def _start(file: str) -> bytes:
    with reading(file), open(file, "rb") as stream:
        return stream.read(16384).removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")


def _read(path: str) -> Iterator[Found]:
    if path == "-":
        yield from _read_stream(sys.stdin.buffer, "-", single=False)
    elif os.path.isdir(path):
        for file, in_maildir in _walk(path):
            yield from read_maildir_file(file) if in_maildir else read_file(file)
    else:
        yield from read_file(path)


def _walk(folder: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, bool]]:
    """Each mail file below a folder, and whether it is in a Maildir."""
    real = os.path.realpath(folder)
    if real in above:
        return
    if maildir.is_maildir(folder):
        yield from ((file, True) for file in maildir.message_files(folder))
        return
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        if name.startswith("."):
            continue
        if os.path.isdir(path):
            yield from _walk(path, (*above, real))
        elif os.path.isfile(path) and is_mail(path):
            yield path, False


def _is_eml(file: str) -> bool:
    return file.lower().endswith(".eml")


def _read_stream(stream: BinaryIO, source: str, *, single: bool) -> Iterator[Found]:
    opening, first = _opening(stream, source)
    if not mbox.is_envelope(first):
        raw = opening + stream.read()
        if raw.strip():
            yield Found(source, raw)
    elif single:
        entry = mbox.Entry(first, stream.read())
        yield Found(source, entry.stored, entry.arrived)
    else:
        yield from _read_mbox(mbox.entries(first, stream), source)


def _opening(stream: BinaryIO, source: str) -> tuple[bytes, bytes]:
    """The bytes up to the end of the first line that has text, and that line."""
    read = io.BytesIO()
    line = stream.readline(65536).removeprefix(codecs.BOM_UTF8)
    for magic, advice in _PACKED.items():
        if line.startswith(magic):
            raise SourceError(f"{source} {advice}")
    while read.write(line) and not line.strip():
        line = stream.readline(65536)
    return read.getvalue(), line


def _read_mbox(entries: Iterator[mbox.Entry], source: str) -> Iterator[Found]:
    start = list(islice(entries, 2))
    if len(start) == 1 and not source.lower().endswith(("mbox", ".mbx")):
        # One message with an envelope line, as procmail and Postfix's pipe hand over: nothing is quoted.
        if start[0].stored.strip() and not start[0].hidden:
            yield Found(source, start[0].stored, start[0].arrived)
        return
    for number, entry in enumerate(chain(start, entries), 1):
        if entry.stored.strip() and not entry.hidden:
            yield Found(f"{source}:{number}", entry.message, entry.arrived)
