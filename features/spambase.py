"""The 57 attributes of UCI Spambase, as `spambase.names` defines them, of the subject and visible text.

A word is a run of letters and digits in any script, and matches in any letter case. With no capital
letter the three run lengths are 0.
"""

import re
from functools import cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from hamgate.features.mail import Mail

_WORDS = """make address all 3d our over remove internet order mail receive will people report addresses free
business email you credit your font 000 money hp hpl george 650 lab labs telnet 857 data 415 85 technology
1999 parts pm direct cs meeting original project re edu table conference""".split()  # noqa: SIM905
_CHARACTERS = ";([!$#"

SPAMBASE_NAMES = (
    *(f"word_freq_{word}" for word in _WORDS),
    *(f"char_freq_{character}" for character in _CHARACTERS),
    *(f"capital_run_length_{figure}" for figure in ("average", "longest", "total")),
)

_BYTES = [bytes([code]) for code in range(256)]
_ONLY_WORDS = b"".join(byte.lower() if byte.isalnum() else b"\0" for byte in _BYTES)
_ONLY_CAPITALS = bytes(byte.isupper() for byte in _BYTES)
_UNCOUNTED = bytes(code for code in range(256) if chr(code) not in _CHARACTERS)
_COUNTED = _CHARACTERS.encode()

# A word is looked up by its first eight bytes as one number, in a table in which no two words share a slot.
_HEADS = [int.from_bytes(word[:8].encode(), "little") for word in _WORDS]
_SLOTS = next(size for size in count(257, 2) if len({head % size for head in _HEADS}) == len(_HEADS))
_MODULUS = np.uint64(_SLOTS)
_WORD_SLOTS = np.array([head % _SLOTS for head in _HEADS])
_HEAD_IN_SLOT = np.zeros(_SLOTS, np.uint64)
_HEAD_IN_SLOT[_WORD_SLOTS] = _HEADS
_FIRST_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
# Words of eight letters or more share their head with others, and are counted again in full.
_LONG = [
    (column, re.compile(rb"%b(?<=\0%b)\0" % (word.encode(), word.encode())))
    for column, word in enumerate(_WORDS)
    if len(word) >= 8
]


def spambase_features(mail: Mail) -> list[float]:
    subject, body = mail.own_subject, mail.text
    text = f"{subject}\n{body}" if subject and body else subject or body
    data = text.encode() if text.isascii() else _as_ascii(text)
    padded = b"\0%b\0\0\0\0\0\0\0\0" % data
    values = _word_shares(padded.translate(_ONLY_WORDS))
    counted, share = data.translate(None, _UNCOUNTED), 100 / (len(data) or 1)
    values += [counted.count(character) * share for character in _COUNTED]
    _, runs = _runs(np.frombuffer(padded.translate(_ONLY_CAPITALS), np.bool_))
    lengths = runs.tolist() or [0]
    total = float(sum(lengths))
    values += (total / len(lengths), float(max(lengths)), total)
    return values


def _runs(inside: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The place before each run of true values, and its length. The first and last value are false."""
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    before = edges[::2]
    return before, edges[1::2] - before


def _word_shares(words: bytes) -> list[float]:
    before, lengths = _runs(np.frombuffer(words, np.uint8).astype(np.bool_))
    heads: NDArray[np.uint64] = np.ndarray((len(words) - 8,), "<u8", words, 1, (1,))[before]
    heads &= _FIRST_BYTES.take(lengths, mode="clip")
    slots = (heads % _MODULUS).view(np.intp)
    counts = np.bincount(slots, _HEAD_IN_SLOT.take(slots) == heads, _SLOTS).take(_WORD_SLOTS)
    share = 100 / (len(before) or 1)
    shares: list[float] = (counts * share).tolist()
    for column, pattern in _LONG:
        if shares[column]:
            shares[column] = len(pattern.findall(words)) * share
    return shares


def _as_ascii(text: str) -> bytes:
    """A byte for each character. Those outside ASCII become Z, z or a space; no counted word has a z."""
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    return _stand_ins().take(codes, mode="clip").tobytes()


@cache
def _stand_ins() -> NDArray[np.uint8]:
    """For the first three planes of Unicode; the last entry, which is no letter, serves the rest."""
    characters = np.arange(0x30000, dtype=np.uint32).view("U1")
    table = np.full(len(characters), ord(" "), np.uint8)
    table[np.strings.isalnum(characters)] = ord("z")
    table[np.strings.isupper(characters) & (table == ord("z"))] = ord("Z")
    table[:128] = np.arange(128)
    return table
