"""Where each feature sits in a model's weights, and a message's values there.

    the 57 | the Spambase model's log odds | 1 | signals | header grams | text grams | text sketch

The "spambase" set ends after the constant, and it alone uses the Spambase model. The 57 are on a log scale,
a signal is 0 or 1, and each block of grams has unit length, so a long text weighs no more than a short one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamgate.features import SPAMBASE_NAMES, Mail, grams, spambase_features
from hamgate.features.signals import SIGNALS, signals
from hamgate.features.words import read_words

Weights = NDArray[np.float32]

SIGNAL_NAMES = tuple(SIGNALS)

FIGURES = slice(0, len(SPAMBASE_NAMES))
SPAMBASE_MODEL = FIGURES.stop
BASE = SPAMBASE_MODEL + 1
DENSE = slice(0, BASE + 1)
NAMED = slice(DENSE.stop, DENSE.stop + len(SIGNALS))
HEADER = slice(NAMED.stop, NAMED.stop + grams.SLOTS)
TEXT = slice(HEADER.stop, HEADER.stop + grams.SLOTS)
GRAMS = slice(HEADER.start, TEXT.stop)
SKETCH = slice(TEXT.stop, TEXT.stop + grams.SLOTS)
WIDTHS: dict[str, int] = {"full": SKETCH.stop, "spambase": DENSE.stop}

_SIGNAL_COLUMN = {name: column for column, name in enumerate(SIGNAL_NAMES, NAMED.start)}
_NO_SLOTS = np.zeros(0, np.uint32)


class Row(NamedTuple):
    dense: NDArray[np.float64]
    signals: list[int]
    """The columns of those that were found."""
    slots: grams.Slots
    """Within `GRAMS`: the header's, then the text's."""
    split: int
    """Where the text's begin."""

    @property
    def header(self) -> grams.Slots:
        return self.slots[: self.split]

    @property
    def text(self) -> grams.Slots:
        """Within `TEXT`."""
        return self.slots[self.split :] - np.uint32(grams.SLOTS)


def encode(mail: Mail, features: str) -> Row:
    figures = spambase_features(mail)
    dense = np.log1p(np.array([*figures, 0.0, 0.0]))
    dense[BASE] = 1.0
    if features == "spambase":
        from hamgate.models.spambase import shipped

        [dense[SPAMBASE_MODEL]] = shipped().log_odds(np.array([figures]))
        return Row(dense, [], _NO_SLOTS, 0)
    words = read_words(mail)
    found = [_SIGNAL_COLUMN[name] for name in signals(mail, words)]
    return Row(dense, found, *grams.distinct(grams.header_bytes(mail, words), words.text))


def gram_value(count: int) -> float:
    """Of each gram, in a block that has this many."""
    return float((count or 1) ** -0.5)


def log_odds(row: Row, weights: Weights, sketched: bool = True) -> float:
    """Without `sketched`, the weights of the sketch must be zero, and no time is spent on it."""
    total = float(row.dense.dot(weights[DENSE])) + float(sum(map(weights.item, row.signals)))
    if not row.split:
        return total
    sums: list[float] = np.add.reduceat(weights[GRAMS].take(row.slots), (0, row.split)).tolist()
    total += sums[0] * gram_value(row.split) + sums[1] * gram_value(len(row.slots) - row.split)
    return total + likeness(row, weights) if sketched else total


def likeness(row: Row, weights: Weights) -> float:
    slots, values = grams.sketch(row.text)
    return float(values.dot(weights[SKETCH].take(slots)))
