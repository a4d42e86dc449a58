"""The words that are read of a message: in lower case, with no numbers, dates or invisible characters.

Of a long text, the start, the end and one passage between them are read. The passage is the likeliest to
hold a pitch, so that padding around one does not hide it. A mailing list's footer is not read: it would
lend a short spam the look of the list's good mail.
"""

import re
from itertools import filterfalse
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple
from unicodedata import normalize

from hamgate.features.mail import Mail
from hamgate.features.themes import places_of, themes_of

_HEAD, _PASSAGE, _TAIL = 900, 600, 300
_WHOLE = _HEAD + _PASSAGE + _TAIL
_PITCH_THEMES = 3
_MAX_SUBJECT = 150
_MAX_FOOTER = 700
_TO_LAST_RULE = re.compile(r".*\n(?:-- ?|_{20,}+|-{20,}+)\n", re.S)
_FOOTER_WORD = re.compile(r"subscri|list|group|@|://")

_MARKS = ",-/:.;()\n\t"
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
    """The words of a message, as UTF-8."""

    subject: bytes
    text: bytes
    """The subject and the visible text, with one space around each word."""


def read_words(mail: Mail) -> Words:
    subject = _split(mail.own_subject[:_MAX_SUBJECT])
    text = _without_footer(mail.text) if "list-id" in mail.fields else mail.text
    body = _split(text) if len(text) <= _WHOLE else _sample(text, mail.content.links)
    return Words(b" ".join(subject), b" %b " % b" ".join(subject + body))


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


def _sample(text: str, links: list[tuple[str, str]]) -> list[bytes]:
    """The words that are read of a long text."""
    head, tail = _split(text[:_HEAD]), _split(text[-_TAIL:])
    if len(head) + len(tail) < 60:  # The ends may be filler, which must not use up what is read.
        text = b" ".join(words := _split(text)).decode()
        if len(text) <= _WHOLE:
            return words
        head, tail = _split(text[:_HEAD]), _split(text[-_TAIL:])
    middle = text[_HEAD:-_TAIL]
    folded = middle.encode("ascii", "replace").translate(_FOLD)  # One byte stands for each character.
    if not themes_of(folded):
        start = _before_link(middle, links)
    else:
        start = _densest(places_of(folded))
        pitch = _split(middle[start : start + 2 * _PASSAGE])
        if len(_themes(pitch)) >= _PITCH_THEMES and not _themes(head + tail):
            return pitch  # The ends are padding, and would only dilute it.
    return head + _split(middle[start : start + _PASSAGE]) + tail


def _themes(words: list[bytes]) -> list[str]:
    return themes_of(b" %b " % b" ".join(words))


def _densest(places: list[tuple[int, bytes]]) -> int:
    """The start of the passage that has the most different phrases of fraud."""

    def phrases(start: int) -> int:
        return len({phrase for place, phrase in places if start <= place < start + _PASSAGE})

    return max((place for place, _ in places), key=phrases)


def _before_link(middle: str, links: list[tuple[str, str]]) -> int:
    """The start of the passage that leads up to the message's first link, or else of the text's centre."""
    link = middle.find(links[0][1] or "://") if links else -1
    return max(0, link - _PASSAGE * 5 // 6 if link >= 0 else (len(middle) + _TAIL - _HEAD - _PASSAGE) // 2)


def _split(text: str) -> list[bytes]:
    if not text.isascii():
        for blank in filter(text.__contains__, _BLANKS):
            text = text.replace(blank, " " if blank in _SPACES else "")
        text = normalize("NFKC", text).lower()  # Bold and full-width letters become plain ones.
    return list(filterfalse(_DATE_WORDS.__contains__, text.encode().translate(_FOLD, _DIGITS).split()))
