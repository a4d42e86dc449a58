"""Public mail as numbers, for the starter. No message is kept, and a gram takes four bytes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hamgate.features import parse
from hamgate.models.columns import NAMED, Indices, Mask, Row, Vector, Weights, encode, log_odds
from hamgate.models.sample import Sample

__all__ = ["Indices", "Mask", "Table", "Vector", "balanced", "signal_matrix"]


@dataclass(frozen=True)
class Table:
    """Labelled messages in order of arrival."""

    features: str
    rows: list[Row]
    spam: Mask
    reporters: list[str]

    @classmethod
    def read(cls, samples: Iterable[Sample], features: str = "full") -> Self:
        read = [(encode(parse(s.raw, s.context), features), s._replace(raw=b"")) for s in samples]
        read.sort(key=lambda pair: pair[1].arrived)
        return cls(
            features,
            [row for row, _ in read],
            np.array([sample.spam for _, sample in read], bool),
            [sample.reporter for _, sample in read],
        )

    def scores(self, weights: Weights, chosen: Indices) -> Vector:
        return np.array([log_odds(self.rows[index], weights) for index in chosen])


def signal_matrix(rows: Sequence[Row]) -> Vector:
    """A row for each message, and a column for each signal."""
    found = np.zeros((len(rows), NAMED.stop))
    for line, row in zip(found, rows, strict=True):
        line[row.signals] = 1
    return found[:, NAMED]


def balanced(spam: Mask, weights: Vector) -> Vector:
    """Scaled so that each class has half of the whole, and the mean is 1.

    How many labels a class has tells what people keep and report, and not what mail arrives.
    """
    totals = np.bincount(spam, weights, 2)
    return np.asarray(weights / totals[spam.astype(int)] * len(spam) / 2)
