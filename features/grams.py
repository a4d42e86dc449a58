"""Hashed four-byte pieces of the sender's header fields and of the visible text, in any script.

Nothing here tells when or where a message was received: only fields that the sender writes are read, the
text has no dates, and a Message-ID is reduced to its shape. Four bytes of UTF-8 span two Chinese characters,
so no script needs a word splitter.
"""

from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import numpy as np
from numpy.typing import NDArray

from hamgate.features.mail import Mail
from hamgate.features.words import Words

Slots = NDArray[np.uint32]

WIDTH = 4
BITS = 18
SLOTS = 1 << BITS
GAP = b" " * (WIDTH - 1)

_MULTIPLIER = np.array(0x9E3779B1, np.uint32)
_SHIFT = np.array(32 - BITS, np.uint32)
_TEXT_START = np.array(SLOTS, np.uint32)

# No field that describes the MIME structure is here, since padding a message changes those. Nor is
# any that a mailing list adds, since it adds them to spam too.
_FIELDS = frozenset(
    """sender reply-to to cc x-mailer user-agent x-mimeole organization x-priority x-msmail-priority
    importance auto-submitted content-language""".split()
)
_FOLD = bytes.maketrans(f"{ascii_uppercase}{digits}".encode(), f"{ascii_lowercase}{'0' * 10}".encode())
_SHAPE = bytes.maketrans(f"{ascii_letters}{digits}".encode(), b"x" * 26 + b"y" * 26 + b"0" * 10)


def header_bytes(mail: Mail, words: Words) -> bytes:
    """A `name=value` line for each field that is read, and for the hosts of the first links."""
    local, _, host = mail.message_id.partition("@")
    lines = [f"{name}={values[0][:60]}" for name, values in mail.fields.items() if name in _FIELDS]
    lines += [f"link={url[:60].split('/', 3)[2]}" for url, _ in mail.content.links[:4] if "://" in url[:8]]
    lines.append(f"from={mail.from_name[:60]} {mail.from_address[:60]}\nmessage-id={host[:40]}")
    fields, shape = "\n".join(lines).encode().translate(_FOLD), local[:40].encode().translate(_SHAPE)
    return b"subject= %b \n%b %b\n" % (words.subject, fields, shape)


def hashes(data: bytes) -> Slots:
    """The slot of the piece that starts at each byte."""
    pieces: Slots = np.ndarray((max(len(data) - WIDTH + 1, 0),), "<u4", data, 0, (1,))
    slots = pieces * _MULTIPLIER
    slots >>= _SHIFT
    return slots


def distinct(header: bytes, text: bytes) -> tuple[Slots, int]:
    """The slots of `header + GAP`, then those of `GAP + text` plus `SLOTS`, and how many the header has.

    Each comes once, so that repeating a word does not add to its weight. Both blocks are done in one pass
    because the time goes on calls to numpy, more than on bytes.
    """
    slots = hashes(GAP.join((header, text)))
    slots[len(header) :] += _TEXT_START
    slots.sort()
    first = np.empty(len(slots), np.bool_)
    first[0] = True
    np.not_equal(slots[1:], slots[:-1], first[1:])
    slots = slots.compress(first)
    return slots, int(slots.searchsorted(_TEXT_START))
