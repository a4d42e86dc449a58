"""Decide whether a candidate may replace the live model.

Every candidate is tried on all the site's mail by cross-validation. It is also compared with the live model
on the mail that the live model has not learned from, and is refused if it does worse there.
"""

import math
from typing import NamedTuple

import numpy as np

from hamgate.models.columns import Mask, Vector
from hamgate.models.thresholds import TAG_LOG_ODDS

MOST_HAM_FLAGGED = 0.005
"""The share of the good mail that a candidate may flag beyond what the live model flags."""
_HAM_COST = 3


class Tally(NamedTuple):
    """What a model did with some of the site's mail, at the default tag threshold."""

    ham: int
    flagged: int
    spam: int
    caught: int

    @classmethod
    def of(cls, scores: Vector, spam: Mask) -> "Tally":
        tagged = scores >= TAG_LOG_ODDS
        return cls(*(int(np.sum(each)) for each in (~spam, tagged & ~spam, spam, tagged & spam)))

    @property
    def cost(self) -> int:
        return _HAM_COST * self.flagged + self.spam - self.caught


def does_worse(candidate: Tally, live: Tally) -> bool:
    """Whether it flags more good mail than allowed, or makes more mistakes than chance explains.

    A model that flags less good mail than a live one which is over the limit is never worse.
    """
    allowed = MOST_HAM_FLAGGED * live.ham
    if candidate.flagged - live.flagged > allowed:
        return True
    if live.flagged > max(allowed, candidate.flagged):
        return False
    return candidate.cost - live.cost > math.sqrt(candidate.cost + live.cost)
