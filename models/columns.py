"""Where each feature sits in a model's weights, and a message's values there.

    the 57 | the Spambase model's log odds | 1 | signals | header grams | text grams

The "spambase" set ends after the constant, and it alone uses the Spambase model. The 57 are on a log scale,
a signal is 0 or 1, and each block of grams has unit length, so a long text weighs no more than a short one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamgate.features import SPAMBASE_NAMES, Mail, grams, spambase_features
from hamgate.features.signals import CHECKED, SIGNALS, signals
from hamgate.features.signals.signal import DECISIVE
from hamgate.features.spambase import SAMPLE
from hamgate.features.words import read_words

Weights = NDArray[np.float32]
Vector = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

SIGNAL_NAMES = tuple(SIGNALS)

FIGURES = slice(0, len(SPAMBASE_NAMES))
SPAMBASE_MODEL = FIGURES.stop
BASE = SPAMBASE_MODEL + 1
DENSE = slice(0, BASE + 1)
NAMED = slice(DENSE.stop, DENSE.stop + len(SIGNALS))
HEADER = slice(NAMED.stop, NAMED.stop + grams.SLOTS)
TEXT = slice(HEADER.stop, HEADER.stop + grams.SLOTS)
GRAMS = slice(HEADER.start, TEXT.stop)
WIDTHS: dict[str, int] = {"full": GRAMS.stop, "spambase": DENSE.stop}

SIGNAL_COLUMN = {name: column for column, name in enumerate(SIGNAL_NAMES, NAMED.start)}
NO_SLOTS = np.zeros(0, np.uint32)

DECISIVE_COLUMNS = frozenset(SIGNAL_COLUMN[name] for name in SIGNALS if SIGNALS[name].prior >= DECISIVE)
"""The signals that flag a message by themselves."""
FIXED_COLUMNS = sorted(DECISIVE_COLUMNS.union(SIGNAL_COLUMN[name] for name in CHECKED))
"""The signals whose weights a refit leaves alone. The background has no examples of them."""


class Row(NamedTuple):
    """One message as numbers."""

    dense: Vector
    signals: list[int]
    """The columns of the signals that were found."""
    slots: grams.Slots
    """The distinct grams in ascending order, as places within `GRAMS`: the header's, then the text's."""
    split: int
    """Where in `slots` the text's grams begin."""
    author: str = ""
    """The address in From. It has no weight, and only helps to recognise copies."""

    @property
    def header(self) -> grams.Slots:
        return self.slots[: self.split]

    @property
    def text(self) -> grams.Slots:
        """The text's grams, as places within `TEXT`."""
        return self.slots[self.split :] - np.uint32(grams.SLOTS)


def encode(mail: Mail, features: str) -> Row:
    figures = spambase_features(mail, SAMPLE if features == "full" else None)
    dense = np.log1p((*figures, 0.0, 0.0))
    dense[BASE] = 1.0
    if features == "spambase":
        from hamgate.models.spambase import shipped

        [dense[SPAMBASE_MODEL]] = shipped().log_odds(np.array([figures]))
        return Row(dense, [], NO_SLOTS, 0, mail.from_address)
    words = read_words(mail)
    found = [SIGNAL_COLUMN[name] for name in signals(mail, words)]
    return Row(dense, found, *grams.distinct(grams.header_bytes(mail, words), words.text), mail.from_address)


def gram_value(count: int) -> float:
    """The value of each gram in a block that has `count` of them."""
    return float((count or 1) ** -0.5)


def block_sums(row: Row, weights: Weights) -> tuple[float, float, float]:
    """The log odds that the named features, the header's grams and the text's grams contribute."""
    named = float(row.dense.dot(weights[DENSE])) + float(sum(map(weights.item, row.signals)))
    if not row.split:
        return named, 0.0, 0.0
    header, text = np.add.reduceat(weights[GRAMS].take(row.slots), (0, row.split)).tolist()
    return named, header * gram_value(row.split), text * gram_value(len(row.slots) - row.split)


def log_odds(row: Row, weights: Weights) -> float:
    return sum(block_sums(row, weights))
