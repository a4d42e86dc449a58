"""Decide whether a candidate may replace the live model.

Every candidate is tried on all the site's mail by cross-validation. It is also compared with the live model
on the labels that the live model has not learned, and is refused if it does worse there. Presumed ham holds
spam, so it cannot show a mistake: the guard has covered it, and the daemon watches how much of it is flagged.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from hamgate.models.columns import Mask, Vector
from hamgate.models.model import Model
from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training.evidence import Evidence, Kind

MOST_HAM_FLAGGED = 0.005
"""The share of the good mail that a candidate may flag beyond what the live model flags."""
MOST_CATCH_LOST = 0.15
"""By how much a candidate's share of the older spam may fall below the live model's in its own trial."""
_HAM_COST = 3


class Tally(NamedTuple):
    """What a model did with some of the site's mail, at the default tag threshold."""

    ham: int
    flagged: int
    spam: int
    caught: int

    @classmethod
    def of(cls, scores: Vector, spam: Mask) -> Self:
        tagged = scores >= TAG_LOG_ODDS
        return cls(*(int(np.sum(each)) for each in (~spam, tagged & ~spam, spam, tagged & spam)))

    @property
    def cost(self) -> int:
        return _HAM_COST * self.flagged + self.spam - self.caught


class HeldOut(NamedTuple):
    """Mail that neither model had learned from, presumed ham included, with each model's log odds."""

    spam: Mask
    candidate: Vector
    live: Vector


class Trial(NamedTuple):
    """How a candidate did on mail that it had not learned."""

    labels: Tally
    traffic: Tally
    """All the delivered mail that nobody reported, counted as ham."""
    candidate: Tally
    live: Tally
    """The two models on the labels that are new to the live one."""
    catch_lost: float
    """The fall in the share that is caught of the spam that the live model has learned."""
    held_out: HeldOut

    @property
    def passed(self) -> bool:
        return self.catch_lost <= MOST_CATCH_LOST and not does_worse(self.candidate, self.live)


def try_out(evidence: Evidence, weight: Vector, scores: Vector, live: Model) -> Trial:
    """`scores` are the candidate's, out of fold. Presumed ham with a weight of 0 is taken for spam."""
    spam, presumed = evidence.spam, evidence.of(Kind.PRESUMED)
    labelled = evidence.of(Kind.SPAM, Kind.HAM)
    unseen = (labelled | presumed & (weight > 0)) & ~evidence.fitted
    theirs = np.zeros(len(scores))
    theirs[unseen] = [live.evaluate(evidence.rows[place]).total for place in np.flatnonzero(unseen)]
    compared = unseen & labelled
    older = scores[spam & evidence.fitted] >= TAG_LOG_ODDS
    return Trial(
        Tally.of(scores[labelled], spam[labelled]),
        Tally.of(scores[presumed], spam[presumed]),
        Tally.of(scores[compared], spam[compared]),
        Tally.of(theirs[compared], spam[compared]),
        live.meta.get("caught", 0.0) - float(older.mean()) if len(older) else 0.0,
        HeldOut(spam[unseen], scores[unseen], theirs[unseen]),
    )


def does_worse(candidate: Tally, live: Tally) -> bool:
    """Whether it flags more good mail than allowed, or makes more mistakes than chance explains.

    If the live model flags too much good mail, a candidate that flags less is never worse.
    """
    allowed = MOST_HAM_FLAGGED * live.ham
    if candidate.flagged - live.flagged > allowed:
        return True
    if live.flagged > max(allowed, candidate.flagged):
        return False
    return candidate.cost - live.cost > math.sqrt(candidate.cost + live.cost)
