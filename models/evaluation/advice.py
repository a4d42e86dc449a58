"""The lowest threshold that keeps false positives under a tolerable rate, and how sure that is.

Whatever the scores' distribution, the share of future ham that beats the (k+1)th highest of n tested
ham exceeds a rate r with probability P(Binomial(n, r) <= k). So the advice is exact, provided that
the model has not learned from the tested ham and that future ham is like it.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hamgate.models.evaluation.metrics import by_class, flagged

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Advice:
    """A threshold for a tolerable rate of false positives, and what it would do."""

    tolerable_rate: float
    threshold: float | None
    """None if too much ham scores 1 for any threshold to pass it."""
    confidence: float
    """That the true false-positive rate at the threshold is tolerable."""
    ham: int
    ham_needed: int
    """The least that can give a confidence of `CONFIDENCE`."""
    false_positives: int
    recall: float | None

    def __str__(self) -> str:
        goal = f"at most {self.tolerable_rate * 100:g}% of ham"
        if self.threshold is None:
            return f"No threshold flags {goal}: some ham scores 1. Check its labels."
        caught = "" if self.recall is None else f" and caught {self.recall:.1%} of the spam"
        text = (
            f"To flag {goal}, use a threshold of {self.threshold} or more. "
            f"Here that flagged {self.false_positives:,} of {self.ham:,} ham{caught}. "
            f"On mail like this, the rate holds with {math.floor(self.confidence * 100)}% confidence."
        )
        if self.ham < self.ham_needed:
            text += f" To be {CONFIDENCE:.0%} sure, test on at least {self.ham_needed:,} ham."
        return text


def advise(labels: ArrayLike, probabilities: ArrayLike, tolerable_rate: float) -> Advice:
    """Raises ValueError without ham, or unless the rate is above 0 and below 1."""
    ham, spam = by_class(labels, probabilities)
    if not 0 < tolerable_rate < 1:
        raise ValueError("the tolerable false-positive rate must be above 0 and below 1")
    if not len(ham):
        raise ValueError("advice on false positives needs ham to test on")
    doubt = _binomial_at_most(len(ham), tolerable_rate)
    allowed = max(int(np.count_nonzero(doubt <= 1 - CONFIDENCE)) - 1, 0)
    needed = math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-tolerable_rate))
    threshold = _just_above(float(ham[-1 - allowed]))
    if threshold is None:
        return Advice(tolerable_rate, None, 0.0, len(ham), needed, int(flagged(ham, 1)), None)
    recall = int(flagged(spam, threshold)) / len(spam) if len(spam) else None
    confidence = float(1 - doubt[allowed])
    return Advice(
        tolerable_rate, threshold, confidence, len(ham), needed, int(flagged(ham, threshold)), recall
    )


def _binomial_at_most(trials: int, rate: float) -> NDArray[np.float64]:
    """P(X <= k) for each k below `trials`, by way of logarithms so that nothing underflows."""
    counts = np.arange(1, trials)
    steps = np.log((trials - counts + 1) / counts * (rate / (1 - rate)))
    return np.cumsum(np.exp(trials * math.log1p(-rate) + np.concatenate([[0], np.cumsum(steps)])))


def _just_above(probability: float) -> float | None:
    """A number that is short enough to type, with two digits of its distance from 0 or 1."""
    if probability >= 1:
        return None
    digits = 1 - math.floor(math.log10(min(max(probability, 0.001), 1 - probability)))
    rounded = round(probability, digits)
    rounded = rounded if rounded > probability else round(rounded + 10**-digits, digits)
    return max(rounded, math.nextafter(probability, 1))
