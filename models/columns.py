"""Where each feature sits in a model's weights, and a message's values there.

The "full" columns are the header grams, the text grams, the named signals, the 57 on a log scale, and a
constant. The "spambase" columns are the log odds of the shipped Spambase model, the 57, and a constant.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamgate.features import SPAMBASE_NAMES, Mail, grams, spambase_features
from hamgate.features.signals import DESCRIPTIONS, signals

FeatureSet = Literal["full", "spambase"]

SIGNAL_NAMES = tuple(DESCRIPTIONS)
TEXT_START = grams.SLOTS
SIGNALS_START = 2 * grams.SLOTS
DENSE = len(SPAMBASE_NAMES) + 1
"""The last columns of either set: the 57 and the constant."""
WIDTHS: dict[str, int] = {"full": SIGNALS_START + len(SIGNAL_NAMES) + DENSE, "spambase": 1 + DENSE}

SIGNAL_VALUE = 0.15
_DENSE_SCALE = 0.02
_SIGNAL_COLUMN = {name: SIGNALS_START + index for index, name in enumerate(SIGNAL_NAMES)}
_DENSE_COLUMNS = np.arange(WIDTHS["full"] - DENSE, WIDTHS["full"])
_SPAMBASE_COLUMNS = np.arange(WIDTHS["spambase"])


class Row(NamedTuple):
    columns: NDArray[np.intp]
    values: NDArray[np.float64]


def encode(mail: Mail, features: str) -> Row:
    figures = spambase_features(mail)
    dense = np.log1p(np.array([*figures, 0.0]) * 10) * _DENSE_SCALE
    dense[-1] = 1.0
    if features == "spambase":
        from hamgate.models.spambase import shipped

        return Row(_SPAMBASE_COLUMNS, np.concatenate((shipped().log_odds(np.array([figures])), dense)))
    header, text = grams.distinct(grams.header_bytes(mail)), grams.distinct(grams.text_bytes(mail))
    named = np.array([_SIGNAL_COLUMN[name] for name in signals(mail)], np.intp)
    columns = np.concatenate((header, text + TEXT_START, named, _DENSE_COLUMNS))
    values = np.empty(len(columns))
    values[: len(header)] = (len(header) or 1) ** -0.5
    values[len(header) : len(header) + len(text)] = (len(text) or 1) ** -0.5
    values[len(header) + len(text) : -DENSE] = SIGNAL_VALUE
    values[-DENSE:] = dense
    return Row(columns, values)
