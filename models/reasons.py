"""A score as a sum of named reasons, in log odds. Positive weights point to spam."""

import re
from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamgate.features import SPAMBASE_NAMES, Mail, grams, spambase_features
from hamgate.features.signals import DESCRIPTIONS
from hamgate.models.columns import DENSE, SIGNAL_NAMES, SIGNAL_VALUE, SIGNALS_START, TEXT_START, encode


class Reason(NamedTuple):
    kind: Literal["signal", "phrase", "spambase", "base"]
    name: str
    """Only a phrase's name holds text from the message."""
    description: str
    weight: float


def explain(mail: Mail, features: str, weights: NDArray[np.float32]) -> list[Reason]:
    if mail.gtube:
        return [Reason("signal", "GTUBE", "The standard test string for spam filters", 36.0)]
    columns, values = encode(mail, features)
    shares = values * weights[columns]
    found = [Reason("base", "BASE", "The score of a message with no evidence", float(shares[-1]))]
    found += [
        Reason("spambase", n, n, float(w)) for n, w in zip(SPAMBASE_NAMES, shares[-DENSE:-1], strict=True)
    ]
    return sorted((reason for reason in found if reason.weight), key=lambda reason: -abs(reason.weight))


def strongest(features: str, weights: NDArray[np.float32], limit: int) -> list[Reason]:
    found = [
        Reason("spambase", n, n, float(w)) for n, w in zip(SPAMBASE_NAMES, weights[-DENSE:-1], strict=True)
    ]
    return sorted(found, key=lambda reason: -abs(reason.weight))[:limit]
