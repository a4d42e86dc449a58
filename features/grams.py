"""Hashed four-byte pieces of the sender's header fields and of the visible text, in any script.

Digits all read as 0 and the names of months and days are dropped, so dates cannot be learned.
"""

from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from hamgate.features.decoding import decode_words
from hamgate.features.headers import SENDER_FIELDS
from hamgate.features.mail import Mail

WIDTH = 4
BITS = 18
SLOTS = 1 << BITS
"""Of each block: the header's, then the text's."""

_MAX_BYTES = 3000
_MULTIPLIER = np.uint32(0x9E3779B1)
_SHIFT = np.uint32(32 - BITS)
_FOLD = bytes.maketrans(b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz")
_CALENDAR = """january february march april may june july august september october november december sept
monday tuesday wednesday thursday friday saturday sunday 0 00"""
_DATE_WORDS = frozenset(
    (word + end).encode() for name in _CALENDAR.split() for word in (name, name[:3]) for end in ("", ",", ".")
)
_UNREAD = SENDER_FIELDS - {"date", "subject", "dkim-signature", "references", "in-reply-to", "thread-index"}


def header_bytes(mail: Mail) -> bytes:
    lines = [f"{name}:{values[0][:120]}" for name, values in mail.fields.items() if name in _UNREAD]
    return _plain(f"{mail.own_subject[:200]} {decode_words(' '.join(lines))}")


def text_bytes(mail: Mail) -> bytes:
    return _plain(mail.text[: 2 * _MAX_BYTES])


def hashes(data: bytes) -> NDArray[np.uint32]:
    """The slot of the piece that starts at each byte."""
    pieces: NDArray[np.uint32] = np.ndarray((max(len(data) - WIDTH + 1, 0),), "<u4", data, 0, (1,))
    slots = pieces * _MULTIPLIER
    slots >>= _SHIFT
    return slots


def distinct(data: bytes) -> NDArray[np.uint32]:
    slots = hashes(data)
    slots.sort()
    return np.concatenate((slots[:1], slots[1:][slots[1:] != slots[:-1]]))


def _plain(text: str) -> bytes:
    words = (text if text.isascii() else text.lower()).encode().translate(_FOLD).split()
    return b" %b " % b" ".join(filterfalse(_DATE_WORDS.__contains__, words))[:_MAX_BYTES]
