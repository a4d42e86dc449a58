"""The 57 attributes of UCI Spambase, as `spambase.names` defines them, of the subject and visible text.

A word is a run of letters and digits in any script, and matches in any letter case. With no capital
letter the three run lengths are 0.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from hamgate.features.mail import Mail

_WORDS = """make address all 3d our over remove internet order mail receive will people report addresses free
business email you credit your font 000 money hp hpl george 650 lab labs telnet 857 data 415 85 technology
1999 parts pm direct cs meeting original project re edu table conference""".split()
_CHARACTERS = ";([!$#"

SPAMBASE_NAMES = (
    *(f"word_freq_{word}" for word in _WORDS),
    *(f"char_freq_{character}" for character in _CHARACTERS),
    *(f"capital_run_length_{figure}" for figure in ("average", "longest", "total")),
)

SAMPLE = 800
"""The limit that serves beside the grams. Counting all of a long text took a fifth of scoring's time."""

_COLUMN = {word.encode(): column for column, word in enumerate(_WORDS, 1)}  # From 1, so that none is false.
_BYTES = [bytes([code]) for code in range(256)]
_ONLY_WORDS = b"".join(byte.lower() if byte.isalnum() else b" " for byte in _BYTES)
_ONLY_CAPITALS = b"".join(byte if byte.isupper() else b" " for byte in _BYTES)
_UNCOUNTED = bytes(code for code in range(256) if chr(code) not in _CHARACTERS)
_COUNTED = _CHARACTERS.encode()


def spambase_features(mail: Mail, limit: int | None = None) -> list[float]:
    """The figures in the order of `SPAMBASE_NAMES`. With `limit`, only so many characters of text count."""
    subject, body = mail.own_subject, mail.text[:limit]
    text = f"{subject}\n{body}" if subject and body else subject or body
    data = text.encode() if text.isascii() else _as_ascii(text)
    values = [0.0] * len(_WORDS)
    if words := data.translate(_ONLY_WORDS).split():
        share = 100 / len(words)
        for column in filter(None, map(_COLUMN.get, words)):
            values[column - 1] += share
    counted, share = data.translate(None, _UNCOUNTED), 100 / (len(data) or 1)
    values += [counted.count(character) * share for character in _COUNTED]
    runs = list(map(len, data.translate(_ONLY_CAPITALS).split())) or [0]
    total = float(sum(runs))
    values += (total / len(runs), float(max(runs)), total)
    return values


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
