"""Read the mail at a PATH: a message, an mbox, a Maildir, a folder of any of these, or `-`.

Messages come one at a time, in the order of their file names, without an mbox envelope line.
A path that yields no message is an error, since it is nearly always a mistyped one. Within a
folder, a file that cannot be read is named in a warning and skipped.
"""

import codecs
import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import BinaryIO, cast

from hamgate.daemon.core.text import one_line
from hamgate.daemon.sources import maildir, mbox
from hamgate.daemon.sources.formats import MAX_BYTES, bounded, plain_mail, read_rest
from hamgate.daemon.sources.found import Found, SourceError, UnreadableFile, reading

log = logging.getLogger(__name__)

_COUNTABLE_BYTES = 32 << 20
_MAIL_START = re.compile(rb"From |[!-9;-~]+[ \t]*:")
_MAIL_HEADER = re.compile(
    rb"^(?:from|to|subject|date|received|return-path|delivered-to|message-id|content-type)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)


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


def read_or_skip(file: str) -> Iterator[Found]:
    with _skipping():
        yield from read_file(file)


def read_maildir_file(file: str) -> Iterator[Found]:
    """The message, or nothing if it is unreadable or its owner has moved it since the folder was listed."""
    with _skipping(), reading(file), suppress(FileNotFoundError), open(file, "rb") as stream:
        arrived = maildir.arrival(file, os.fstat(stream.fileno()).st_mtime)
        for found in _read_stream(stream, file, single=True):
            yield Found(file, found.raw, arrived)


@contextmanager
def _skipping() -> Iterator[None]:
    try:
        yield
    except UnreadableFile as error:
        log.warning("Skipped: %s", one_line(str(error), 2000))


def is_mail(file: str) -> bool:
    """Whether a file is a message or an mbox, unlike an index, a picture or a note."""
    if _is_eml(file):
        return True
    start = start_of(file)
    return bool(_MAIL_START.match(start) and _MAIL_HEADER.search(start))


def is_mbox(file: str) -> bool:
    return (
        not _is_eml(file) and mbox.is_envelope(start := start_of(file)) and bool(_MAIL_HEADER.search(start))
    )


def start_of(file: str) -> bytes:
    """The first bytes of a file's mail. A file that cannot be read is named in a warning, and has none."""
    with _skipping(), reading(file), open(file, "rb") as packed, plain_mail(packed, file) as stream:
        return stream.read(16384).removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    return b""


def _read(path: str) -> Iterator[Found]:
    if path == "-":
        yield from _read_stream(io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer)), "-", single=False)
    elif os.path.isdir(path):
        for file, in_maildir in _walk(path):
            yield from read_maildir_file(file) if in_maildir else read_or_skip(file)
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


def _read_stream(packed: io.BufferedReader, source: str, *, single: bool) -> Iterator[Found]:
    with plain_mail(packed, source) as stream:
        opening, first = _opening(stream)
        if not mbox.is_envelope(first):
            raw = opening + read_rest(stream, source)
            if raw and not raw.isspace():
                yield Found(source, raw)
        elif single:
            entry = mbox.Entry(first, read_rest(stream, source))
            yield Found(source, entry.stored, entry.arrived)
        else:
            lines = iter(lambda: bounded(stream.readline(MAX_BYTES), source), b"")
            yield from _read_mbox(mbox.entries(first, lines), source)


def _opening(stream: BinaryIO) -> tuple[bytes, bytes]:
    """The bytes up to the end of the first line that has text, and that line."""
    read = io.BytesIO()
    line = stream.readline(65536).removeprefix(codecs.BOM_UTF8)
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
