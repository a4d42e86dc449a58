"""Labelled mail as numbers, read once. No message is kept, and a gram takes four bytes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hamgate.features import parse
from hamgate.models.columns import NAMED, Row, Weights, encode, log_odds
from hamgate.models.sample import Sample

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Table:
    """In order of arrival."""

    features: str
    rows: list[Row]
    spam: Mask
    fitted: Mask
    reporters: list[str]

    @classmethod
    def read(cls, samples: Iterable[Sample], features: str = "full") -> Self:
        read = [(encode(parse(s.raw, s.context), features), s._replace(raw=b"")) for s in samples]
        read.sort(key=lambda pair: pair[1].arrived)
        return cls(
            features,
            [row for row, _ in read],
            np.array([sample.spam for _, sample in read], bool),
            np.array([sample.fitted for _, sample in read], bool),
            [sample.reporter for _, sample in read],
        )

    def scores(self, weights: Weights, chosen: Indices) -> Vector:
        """Log odds, without what instant learning has put in the sketch."""
        return np.array([log_odds(self.rows[index], weights, sketched=False) for index in chosen])

    def signals(self, chosen: Indices) -> Vector:
        """A row for each message, and a column for each signal."""
        found = np.zeros((len(chosen), NAMED.stop - NAMED.start))
        for line, index in zip(found, chosen, strict=True):
            line[[column - NAMED.start for column in self.rows[index].signals]] = 1
        return found


def balanced(spam: Mask, weights: Vector) -> Vector:
    """Scaled so that each class has half of the whole, and the mean is 1.

    How many labels a class has tells what people keep and report, and not what mail arrives.
    """
    totals = np.bincount(spam, weights, 2)
    return np.asarray(weights / totals[spam.astype(int)] * len(spam) / 2)
