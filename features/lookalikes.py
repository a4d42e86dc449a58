"""Tell whether one name or domain is written so as to be mistaken for another.

Letters that look alike come from Unicode's list of confusables, by way of the confusable-homoglyphs package.
That list is loaded only when letters of another alphabet have to be compared.
"""

import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from os.path import commonprefix

from hamgate.features.installed import read_json

_ASCII_LOOKALIKES = bytes.maketrans(b"01i35", b"olles")
_ACCENT_OR_INVISIBLE = re.compile(
    "[\u0300-\u036f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff]"
)
_OTHER_ALPHABET = re.compile("[\u0100-\u058f\u13a0-\u13ff\u1d00-\u1d7f\ua4d0-\ua4ff]")
_PUNYCODE = re.compile(r"(?<![^.])xn--([a-z0-9-]{1,59})(?![^.])")


@lru_cache(maxsize=4096)
def skeleton(text: str) -> str:
    """A form that is equal for look-alikes, such as `flrma`, `firma` and `f1rrna`. Punycode is decoded."""
    return ascii_skeleton(latin(_PUNYCODE.sub(_unicode_label, text.lower()) if "--" in text else text))


def ascii_skeleton(text: str) -> str:
    """The same for text that is already in lower-case ASCII."""
    return text.encode().translate(_ASCII_LOOKALIKES).replace(b"rn", b"m").replace(b"vv", b"w").decode()


def latin(text: str) -> str:
    """Lower case without accents or invisible characters, and with look-alikes of Latin letters replaced."""
    if text.isascii():
        return text.lower()
    text = _ACCENT_OR_INVISIBLE.sub("", unicodedata.normalize("NFKD", text))
    return (text.translate(_confusables()) if _OTHER_ALPHABET.search(text) else text).lower()


def one_edit_apart(one: str, other: str) -> bool:
    """Whether adding, dropping or changing one letter, or swapping two, turns one name into the other."""
    if abs(len(one) - len(other)) > 1 or one == other:
        return False
    same = len(commonprefix([one, other]))  # noqa: RUF071
    one, other = one[same:], other[same:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one[1::-1] + one[2:] == other


def _unicode_label(label: re.Match[str]) -> str:
    with suppress(UnicodeError):
        return label[1].encode().decode("punycode").encode(errors="replace").decode()
    return label[0]


@cache
def _confusables() -> dict[int, str]:
    return {
        ord(glyph): twin["c"]
        for glyph, twins in read_json("confusable_homoglyphs", "confusables.json").items()
        if len(glyph) == 1 and not glyph.isascii()
        for twin in twins
        if twin["c"].isascii() and twin["c"].isalnum()
    }
