"""Tell whether one name or domain is written so as to be mistaken for another.

Letters that look alike come from Unicode's list of confusables, by way of the confusable-homoglyphs package.
That list is loaded only when text outside ASCII has to be compared.
"""

import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from os.path import commonprefix

_ASCII_LOOKALIKES = str.maketrans("01i35", "olles")
_PUNYCODE = re.compile(r"(?<![^.])xn--([a-z0-9-]{1,59})(?![^.])")


@lru_cache(maxsize=4096)
def skeleton(text: str) -> str:
    """A form that is equal for look-alikes, such as `flrma`, `firma` and `f1rrna`. Punycode is decoded."""
    return ascii_skeleton(latin(_PUNYCODE.sub(_unicode_label, text.lower()) if "--" in text else text))


def ascii_skeleton(text: str) -> str:
    """The same for text that is already in lower-case ASCII."""
    return text.translate(_ASCII_LOOKALIKES).replace("rn", "m").replace("vv", "w")


def latin(text: str) -> str:
    """Lower case without accents or invisible characters, and with look-alikes of Latin letters replaced."""
    if text.isascii():
        return text.lower()
    letters = [c for c in unicodedata.normalize("NFKD", text) if unicodedata.category(c) not in ("Mn", "Cf")]
    text = "".join(letters)
    return (text if text.isascii() else text.translate(_confusables())).lower()


def resembles(name: str, genuine: str) -> bool:
    """Whether two different names look alike, or are one edit apart."""
    return name != genuine and (skeleton(name) == skeleton(genuine) or one_edit_apart(name, genuine))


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
    from confusable_homoglyphs.confusables import confusables_data

    return {
        ord(glyph): twin["c"]
        for glyph, twins in confusables_data.items()
        if len(glyph) == 1 and not glyph.isascii()
        for twin in twins
        if twin["c"].isascii() and twin["c"].isalnum()
    }
