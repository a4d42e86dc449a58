"""Turn a delivery into the packets that make the mail server edit the message as `stamp` would.

A field is changed by its name and its number among the fields of that name, and the numbers shift with
each deletion, so the edits go from the bottom up. A field cannot be renamed, only deleted and inserted anew.
Our own fields go in last, because inserting at the top makes Postfix count its hidden Received field.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from hamgate.daemon.core import stamp
from hamgate.daemon.core.disposition import Delivery
from hamgate.daemon.listeners.milter.wire import packet

MAX_RENAMED = 1000
"""The mail server searches the header for each edit, so its work grows with the square of their number."""

_SHORT_HEADER = 64 << 10
_FIELD = re.compile(rb"(?m)^([^:\n]++):([^\n]*+(?>\n[ \t][^\n]*+)*+)")
_RENAMABLE = re.compile(
    rb"(?im)^(%b|%b):([^\n]*+(?>\n[ \t][^\n]*+)*+)" % (stamp.VERDICT_NAMES, stamp.RESULTS_NAME)
)


def has_too_many_verdicts(raw: bytes) -> bool:
    end = stamp.header_end(raw)
    return end > 8 * MAX_RENAMED and any(islice(_RENAMABLE.finditer(raw, 0, end), MAX_RENAMED, None))


def header_edits(raw: bytes, delivery: Delivery, space: bytes) -> Iterator[bytes]:
    """`space` is what the mail server itself puts after a field's colon."""

    def value(text: bytes) -> bytes:
        return text.removeprefix(space).removesuffix(b"\r").replace(b"\r\n", b"\n")

    end, headers = stamp.header_end(raw), delivery.headers.encode()
    if tag := (delivery.subject_tag or "").encode():
        if not (subject := stamp.SUBJECT.search(raw, 0, end)):
            headers = b"Subject: %b\r\n%b" % (tag, headers)
        elif not raw.startswith(tag, subject.end()) and (field := _FIELD.match(raw, subject.start())):
            tagged = b"%b%b %b" % (raw[field.start(2) : subject.end()], tag, raw[subject.end() : field.end()])
            yield packet(b"m", field[1], value(tagged), number=1)
    renamed = list(_fields_to_rename(raw, end, delivery)) if _may_need_renaming(raw, end) else []
    for name, text, number, position in reversed(renamed):
        yield packet(b"m", name, b"", number=number)
        yield packet(b"i", stamp.RENAMED + name, value(text), number=position)
    for name, text in reversed(_FIELD.findall(headers)):
        yield packet(b"i", name, value(text), number=0)


def _may_need_renaming(raw: bytes, end: int) -> bool:
    """Rule most headers out, in a tenth of the time that the pattern takes."""
    lower = raw[: min(end, _SHORT_HEADER)].lower()
    return end > _SHORT_HEADER or b"x-spam" in lower or b"x-hamgate" in lower or stamp.RESULTS_NAME in lower


def _fields_to_rename(raw: bytes, end: int, delivery: Delivery) -> Iterator[tuple[bytes, bytes, int, int]]:
    """Yield each field's name and value, its number among those of its name, and its place in the header.

    Places count from 0, which is the mail server's own Received field.
    """
    numbers: Counter[bytes] = Counter()
    position, counted = 1, 0
    for field in _RENAMABLE.finditer(raw, 0, end):
        name = field[1].lower()
        numbers[name] += 1
        is_forged = stamp.is_forged(numbers[name], delivery.forged_results, rename=delivery.rename)
        if is_forged if name == stamp.RESULTS_NAME else delivery.rename:
            lines, spaced, tabbed = (raw.count(x, counted, field.start()) for x in (b"\n", b"\n ", b"\n\t"))
            position, counted = position + lines - spaced - tabbed, field.start()
            yield field[1], field[2], numbers[name], position
