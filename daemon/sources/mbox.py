"""Split an mbox (RFC 4155; mboxo or mboxrd, LF or CRLF) while holding one message at a time.

A line that starts with "From " opens a message only if it has the shape of an envelope line and a
header follows it, so prose that a careless writer left unquoted does not cut a message in two.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

_DATED = re.compile(rb"From .{0,500}?\b((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .{0,20}\d:\d\d.{0,40})")
_BARE = re.compile(rb"From \S*\s*$")
_HEADER = re.compile(rb"[!-9;-~]+:|>From ")
_QUOTED = re.compile(rb"^>(>*From )", re.MULTILINE)
_BLANK = (b"\n", b"\r\n")
_HEAD_END = re.compile(rb"\n\r?\n")
# Records that mail programs leave in the file but do not show: Thunderbird's expunged bit (0x0008),
# the IMAP \Deleted flag, and the folder data of UW-IMAP and Dovecot.
_HIDDEN = re.compile(
    rb"^(?:X-Mozilla-Status: [0-9a-fA-F]{3}[89a-fA-F]|X-Status: [AFT ]*D[AFT ]*|X-IMAP: \d+ \d+.*)\r?$",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Entry:
    """An envelope line, and the bytes from there to the next one."""

    envelope: bytes
    stored: bytes

    @property
    def message(self) -> bytes:
        """The message as it was before the mbox quoted it and added an empty line."""
        raw = _QUOTED.sub(rb"\1", self.stored) if b">From " in self.stored else self.stored
        if raw.endswith(b"\n\r\n"):
            return raw[:-2]
        return raw[:-1] if raw.endswith(b"\n\n") else raw

    @property
    def arrived(self) -> float | None:
        dated = _DATED.match(self.envelope)
        if not dated:
            return None
        try:
            when = parsedate_to_datetime(dated[1].decode("latin-1"))
            return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None

    @property
    def hidden(self) -> bool:
        end = _HEAD_END.search(self.stored)
        return bool(_HIDDEN.search(self.stored, 0, end.start() if end else len(self.stored)))


def is_envelope(line: bytes) -> bool:
    """Whether a file's first line is an envelope, not the old header form "From : a@b"."""
    return line.startswith(b"From ") and not line[5:].lstrip().startswith(b":")


def entries(envelope: bytes, rest: Iterable[bytes]) -> Iterator[Entry]:
    """The entries of an mbox, given its first line and the lines after it."""
    lines: list[bytes] = []
    may_open = False
    for line in rest:
        if may_open and _HEADER.match(line):
            following = lines.pop()
            yield Entry(envelope, b"".join(lines))
            envelope, lines = following, []
        may_open = line.startswith(b"From ") and _may_open(line, lines)
        lines.append(line)
    yield Entry(envelope, b"".join(lines))


def _may_open(line: bytes, before: list[bytes]) -> bool:
    return bool(_DATED.match(line) or (before and before[-1] in _BLANK and _BARE.match(line)))
