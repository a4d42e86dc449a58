"""The words that are read of a message: in lower case, with no numbers, dates or invisible characters.

Of a long text, the start and the end are read. A mailing list's footer is not: it would lend a short spam
the look of the list's good mail.
"""

import re
from itertools import filterfalse
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from hamgate.features.mail import Mail

_HEAD, _TAIL = 1100, 400  # Reading twice as much was measured to add nothing.
_MAX_SUBJECT = 150
_MAX_FOOTER = 700
_TO_LAST_RULE = re.compile(r".*\n(?:-- ?|_{20,}+|-{20,}+)\n", re.S)
_FOOTER_WORD = re.compile(r"subscri|list|group|@|://")

_MARKS = ",-/:.;()"
_FOLD = bytes.maketrans(
    f"{ascii_uppercase}{_MARKS}".encode(), f"{ascii_lowercase}{' ' * len(_MARKS)}".encode()
)
_DIGITS = digits.encode()
_CALENDAR = b"""january february march april may june july august september october november december
monday tuesday wednesday thursday friday saturday sunday sept st nd rd th am pm"""
_DATE_WORDS = frozenset(word for name in _CALENDAR.split() for word in (name, name[:3]))
_SPACES = "\xa0\u2007\u2800\u3000\u3164"
_BLANKS = _SPACES + "\xad\u034f\u200b\u200c\u200d\u200e\u200f\u2060\u2061\u2062\u2063\u2064\ufeff"


class Words(NamedTuple):
    subject: bytes
    text: bytes
    """The subject and the visible text, with one space around each word."""
    each: list[bytes]
    """The words of `text`."""


def read_words(mail: Mail) -> Words:
    subject = _split(mail.own_subject[:_MAX_SUBJECT])
    each = subject + _ends(_without_footer(mail.text) if "list-id" in mail.fields else mail.text)
    return Words(b" ".join(subject), b" %b " % b" ".join(each), each)


def _without_footer(text: str) -> str:
    """Lines that no footer would have are kept, so a pitch cannot pose as one."""
    start = max(0, len(text) - _MAX_FOOTER)
    if not (rule := _TO_LAST_RULE.match(f"\n{text[start:]}")):
        return text
    footer = rule.string[rule.end() :].lower()
    if "subscri" not in footer and "mailing list" not in footer:
        return text
    body = text[: start + rule[0].rindex("\n", 0, -1)]
    return "\n".join([body, *filterfalse(_FOOTER_WORD.search, footer.split("\n"))])


def _ends(text: str) -> list[bytes]:
    if len(text) <= _HEAD + _TAIL:
        return _split(text)
    words = _split(f"{text[:_HEAD]} {text[-_TAIL:]}")
    if len(words) >= 100:
        return words
    whole = b" ".join(_split(text))  # The ends may be filler, which must not use up what is read.
    return (whole if len(whole) <= _HEAD + _TAIL else b"%b %b" % (whole[:_HEAD], whole[-_TAIL:])).split()


def _split(text: str) -> list[bytes]:
    if not text.isascii():
        for blank in filter(text.__contains__, _BLANKS):
            text = text.replace(blank, " " if blank in _SPACES else "")
        text = text.lower()
    return list(filterfalse(_DATE_WORDS.__contains__, text.encode().translate(_FOLD, _DIGITS).split()))
