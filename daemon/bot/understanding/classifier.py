"""The intent classifier: multinomial logistic regression on hashed character n-grams of a masked clause.

Its weights ship in intents.npz, which `train` makes. Using it needs only numpy.
"""

import difflib
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from hamgate.daemon.bot.understanding.lexicon import lexicon
from hamgate.daemon.bot.understanding.tokens import Token

WEIGHTS = Path(__file__).with_name("intents.npz")
SLOTS = 1 << 15
WEIGHT_STEP = 0.125
"""A weight is stored as a whole number of these steps."""


def slots_of(masked: Sequence[str]) -> list[int]:
    """The slots of a clause's n-grams, words and pairs of words. A symbol counts as a single character."""
    words = [chr(0x4E00 + zlib.crc32(word.encode()) % 4096) if word[0] == "<" else word for word in masked]
    text = f"^ {' '.join(words)} $"
    grams = [text[start : start + size] for size in (3, 4, 5) for start in range(len(text) - size + 1)]
    grams += [f"{copy}:{word}" for word in words for copy in range(3)]
    grams += [f"{one}+{other}" for one, other in zip(["^", *words], [*words, "$"], strict=True)]
    return sorted({zlib.crc32(gram.encode(errors="replace")) % SLOTS for gram in grams})


class Classifier:
    """Says how likely each intent is, and which words the training phrases of each intent have."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self.intents: list[str] = stored["intents"].tolist()
            self._weights, self._bias = stored["weights"], stored["bias"]
            texts = bytes(stored["words"]).decode().split("\n")
            self.source_digest = str(stored["source_digest"])
        self._texts = dict(zip(self.intents, texts, strict=True))
        self.words = {
            intent: frozenset(text.split("|", 1)[0].split()) for intent, text in self._texts.items()
        }
        self.vocabulary = frozenset().union(*self.words.values(), lexicon().neutral, lexicon().commands)
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for word in sorted(self.vocabulary):
            self._by_start[word[:2]].append(word)

    def probabilities(self, masked: Sequence[str]) -> dict[str, float]:
        slots = slots_of(masked)
        scores = self._weights[slots].sum(axis=0) * (WEIGHT_STEP / len(slots) ** 0.5) + self._bias
        odds = np.exp(scores - scores.max())
        return dict(zip(self.intents, (odds / odds.sum()).tolist(), strict=True))

    def has_phrase_of(self, intent: str, masked: Sequence[str]) -> bool:
        """Whether a clause has all the words of some training phrase of this intent, in any order."""
        words = set(masked)
        return any(words.issuperset(core.split()) for core in self._texts[intent].split("|")[1:])

    def is_telling(self, token: Token) -> bool:
        """Whether a token says something about a message or a person, instead of being part of a request."""
        return (
            token.symbol not in self.vocabulary if token.is_word else token.symbol in ("<topic>", "<address>")
        )

    def corrected(self, word: str) -> str | None:
        """The known word of which this is plainly a misspelling."""
        if not 5 <= len(word) <= 20:
            return None
        alike = difflib.get_close_matches(word, self._by_start.get(word[:2], ()), 3, 0.83)
        if any(word.startswith(known) for known in alike):
            return None  # "releases" is no misspelling of "release", but another word.
        return min(alike, key=lambda known: known not in lexicon().commands, default=None)


@cache
def classifier() -> Classifier:
    return Classifier(WEIGHTS)


@lru_cache(256)
def nearest_command(word: str) -> str | None:
    """The command word that this one resembles. That is enough for a question, but not to act."""
    alike = [command for command in lexicon().commands if command[0] == word[0]]
    return next(iter(difflib.get_close_matches(word, alike, 1, 0.74)), None)
