"""Split text into sentences, and a sentence into tokens. Fixed expressions become symbols such as <not>."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hamgate.daemon.bot.understanding.lexicon import fold, lexicon

WRAPPED_LINE = 60
"""A line of this length may have been wrapped by a mail program."""

# Mail programs and Slack turn a typed address into a link, and write its target beside it.
_LINK = re.compile(r"<(?:mailto:|https?://)[^<>|\s]*+\|([^<>]*+)>|[<\[(](?:mailto:|https?://)[^<>\s]*+>?")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[’`´‘]", "'"),
        (r"\b(?:can|won)'t\b", "can not"),
        (r"n't\b", " not"),
        (r"\b(it|that|what|where|who|there)'s\b", r"\1 is"),
        (r"(?<![\w@.-])([^\W\d]{4,20}?)s?(?:mail|nachricht)(?![\w@-]|\.\w)", r"\1"),  # "Bankmail"
        (r"(?<![\w@.-])un-(?=[a-z]+(?: |$))", "un"),
        (r"\broll back\b", "rollback"),
        (r"\b(?:n[or]s?\.|núm\.|n ?°|n\.o) ?(?=\d)", "number "),
        (r"\b(die|der|den|das) (\d{1,3})\.(?= [^\W\d])", r"\1 \2te"),
        (r"(?<![\w.@-])([^\W\d_]{3,12})#?(\d{1,4})(?![\w.@-])", r"\1 \2"),
        (r"(?<![\w.@-])(\d{1,4}) ?(?:[-\u2010-\u2015]|\.\.|to|through|bis|à|au|al?) ?(\d)", r"\1-\2"),
    )
]
_SENTENCE_END = re.compile(r"(?<=[.!?;]) |(?<=;)")
_TOKEN = re.compile(
    r"(?P<address>(?<![\w.+*-])(?:[\w.+=*-]*+@|\*\.)?[\w-]++(?:\.[\w-]++)*\.[^\W\d][\w-]++)"
    r"|(?P<id>\b(?:[0-9a-f]{20}|[0-9a-f]{16})\b)"
    r"|(?P<time>\b\d\d?(?:(?:[:h]\d\d)(?: ?(?:[ap]m|uhr|h))?| ?(?:[ap]m|uhr|h|heures|o'clock))\b)"
    r"|(?P<range>\b[0-9]{1,4}-[0-9]{1,4}\b)"
    r"|(?P<ordinal>\b[0-9]{1,3}(?:st|nd|rd|th|te[nrs]?|e|er|[eè]re|[eè]me|\.?[oa]|°))\b"
    r"|(?P<number>\b[0-9]{1,4}\b(?![.:/]\d))"
    r"|(?P<comma>[,()\u2013\u2014]|(?<= )-(?= ))|(?P<and>[&+])|(?P<question>\?)|[^\W_]++(?>[.:/]\d++)*+"
)


class Token(NamedTuple):
    """A word, or an expression that stands for a symbol."""

    symbol: str
    """A symbol in angle brackets, or else the word without its accents."""
    text: str
    value: int = 0
    """A number, or a place in a series."""

    @property
    def is_word(self) -> bool:
        return self.symbol[0].isalnum()


def is_polite(tokens: Sequence[Token]) -> bool:
    """Whether a question mark would belong to a request, as in "Could you release it?"."""
    return any(token.symbol in ("<request>", "<may>", "<mind>") for token in tokens)


def normalised(text: str) -> str:
    """Undo what mail programs and keyboards do to text. The letter case is kept."""
    text = re.sub("[\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text))
    return _LINK.sub(lambda link: link[1] or " ", text)


def sentences(paragraph: str) -> Iterator[str]:
    """In lower case. A line that runs on is joined to the next, so that wrapping cannot cut off a "not"."""
    carried = ""
    for line in paragraph.lower().splitlines():
        line = " ".join(line.split())
        for pattern, replacement in _REWRITES:
            line = pattern.sub(replacement, line)
        if carried and {"<hedge>", "<except>", "<but>"} & {token.symbol for token in tokenize(line)[:1]}:
            line = f", {line}"
        elif carried and not _runs_on(carried):
            yield carried
            carried = ""
        *ended, carried = _SENTENCE_END.split(f"{carried} {line} ".lstrip())
        yield from filter(str.strip, ended)
        carried = carried.strip()
    if carried:
        yield carried


def _runs_on(start: str) -> bool:
    symbols = [token.symbol for token in tokenize(start[-400:])]
    if len(start) >= WRAPPED_LINE or symbols[-2:] == ["<number>", "<comma>"]:
        return True
    if symbols[-1:] in (["<and>"], ["<or>"], ["<but>"], ["<except>"], ["<not>"]):
        return True
    return "<number>" not in symbols and not {"<not>", "<hedge>"}.isdisjoint(symbols)


def tokenize(sentence: str) -> list[Token]:
    found = list(_TOKEN.finditer(sentence))
    words, tokens, start = [match[0] for match in found], [], 0
    while start < len(found):
        token, length = _expression_at(words, start) or (_single(found[start]), 1)
        tokens.append(token)
        start += length
    return tokens


def _single(match: re.Match[str]) -> Token:
    text = match[0]
    if match.lastgroup in ("number", "ordinal"):
        return Token(f"<{match.lastgroup}>", text, int(re.sub(r"\D", "", text)))
    if match.lastgroup:
        return Token(f"<{match.lastgroup}>", text)
    is_past_tense = text[-1] in "éó" and fold(text) in lexicon().commands  # "libéré" is not "libère".
    return Token(text if is_past_tense else fold(text) or text, text)


def _expression_at(words: list[str], start: int) -> tuple[Token, int] | None:
    """The longest listed expression that begins here, and its length in words."""
    known, longest = lexicon(), None
    for end in range(start + 1, len(words) + 1):
        text = " ".join(words[start:end])
        if meaning := known.symbols.get(text) or known.symbols.get(fold(text)):
            longest = Token(meaning[0], text, meaning[1]), end - start
        if text not in known.prefixes and fold(text) not in known.prefixes:
            break
    return longest
