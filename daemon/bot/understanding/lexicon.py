"""The word lists of all the languages, merged, since people mix languages. They are in phrases/*.toml."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hamgate.daemon.core.language import LANGUAGES

PHRASES = Path(__file__).with_name("phrases")
_CHOICE = re.compile(r"\(([^()]*)\)")


class Lexicon(NamedTuple):
    """What single words and fixed expressions mean."""

    symbols: dict[str, tuple[str, int]]
    """The symbol of an expression, with its place if it is in a series: "zweite" is ("<ordinal>", 2)."""
    prefixes: frozenset[str]
    """The first words of longer expressions."""
    commands: dict[str, str]
    """The command that a word names exactly."""
    neutral: frozenset[str]
    """Words that may stand in any request without changing it."""
    decisive: frozenset[str]
    """Words that make a request unmistakable even though it names no message."""
    reason: frozenset[str]
    """Words that can open a reason without a comma, as in "release 2 as I need it"."""
    topics: dict[int, list[str]]
    """The words for each kind of mail, such as invoice, Rechnung, facture and factura."""


def fold(text: str) -> str:
    """Remove accents and capitals."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def expand(template: str) -> list[str]:
    """Spell out each choice: "(a|b) c" gives "a c" and "b c"."""
    if not (choice := _CHOICE.search(template)):
        return [" ".join(template.split())]
    before, after = template[: choice.start()], template[choice.end() :]
    return [text for option in choice[1].split("|") for text in expand(before + option + after)]


def read_languages() -> list[dict[str, Any]]:
    return [tomllib.loads((PHRASES / f"{code}.toml").read_text("utf-8")) for code in LANGUAGES]


def _entries(listed: str) -> list[tuple[int, str]]:
    return [(place, text) for place, entry in enumerate(listed.split(","), 1) for text in expand(entry)]


def _spellings(text: str) -> list[str]:
    """People also type without accents, and write ae, oe and ue for umlauts."""
    return [fold(text), fold(text.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue"))]


@cache
def lexicon() -> Lexicon:
    symbols: dict[str, tuple[str, int]] = {}
    commands: dict[str, str] = {}
    words: dict[str, set[str]] = defaultdict(set)
    topics: dict[int, list[str]] = defaultdict(list)
    for language in read_languages():
        for name, listed in language["symbols"].items():
            symbols |= {text: (f"<{name}>", 0) for _, text in _entries(listed)}
        for name, listed in language["series"].items():
            symbols |= {text: (f"<{name}>", place) for place, text in _entries(listed)}
        for name, listed in language["commands"].items():
            commands |= {text: name for _, text in _entries(listed)}
        for name, listed in language["words"].items():
            words[name] |= {fold(text) for _, text in _entries(listed)}
        for place, text in _entries(language["series"]["topic"]):
            topics[place].append(text)
    # A word as it is listed comes first, so that Spanish "si" (if) is not taken for "sí" (yes).
    symbols = {plain: meaning for text, meaning in symbols.items() for plain in _spellings(text)} | symbols
    commands |= {plain: verb for text, verb in commands.items() for plain in _spellings(text)}
    prefixes = frozenset(text.rsplit(" ", n)[0] for text in symbols for n in range(1, text.count(" ") + 1))
    lists = {name: frozenset(listed) for name, listed in words.items()}
    return Lexicon(symbols, prefixes, commands, topics=topics, **lists)
