"""Learning from one label at a time, between refits."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hamgate.models.columns import Row


@dataclass
class Ledger:
    spent: dict[str, float] = field(default_factory=dict)


def learn(
    weights: NDArray[np.float32],
    evidence: NDArray[np.uint8],
    ledger: Ledger,
    row: Row,
    spam: bool,
    reporter: str,
) -> None:
    sign = 1.0 if spam else -1.0
    seen = evidence[row.columns]
    shortfall = 4.0 - sign * float(row.values.dot(weights[row.columns]))
    if shortfall > 0:
        direction = row.values / (1.0 + seen)
        weights[row.columns] += sign * shortfall / float(direction.dot(row.values)) * direction
    evidence[row.columns] = seen + (seen < 255)
