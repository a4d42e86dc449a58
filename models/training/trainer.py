"""Fit a site's model: the starter, a regression on the headers and one on the texts, blended.

Every judgement about a message is made from its out-of-fold score: that of a model which was fitted without
the message's fold. The constants were chosen on training splits.
"""

from typing import NamedTuple

import numpy as np

from hamgate.models.columns import FIXED_COLUMNS, NAMED, Indices, Mask, Vector, Weights, log_odds
from hamgate.models.training.blend import SIGNAL_PRIORS, Blend, Prior, Priors, fit_blend
from hamgate.models.training.evidence import Evidence, Kind
from hamgate.models.training.parts import Fitted, Part, as_weights, design, regress
from hamgate.models.training.table import signal_matrix

LEAST_SPAM = 3
"""A fit needs this many spam. With fewer, the starter's score stands in."""
_HEADER = Part("header", 300, passes=4, log_ratios=(-2.0, 1.5))
_TEXT = _HEADER._replace(block="text")
_PARTS = {"full": (_HEADER, _TEXT), "spambase": (_TEXT._replace(passes=30),)}
_STARTER_SHARE, _PART_SHARE, _SIGNALS, _BASE = (
    Prior(0.7, 2000),
    Prior(0.55, 2000),
    Prior(0.1, 10),
    Prior(0, 1),
)
_CLASS_WEIGHT, _HEAVIEST = 2.0, 2.0


class OutOfFold(NamedTuple):
    """Scores from models that had not learned the messages."""

    blend: Blend
    scores: Vector


class Trainer:
    """Fits the same evidence many times, with other weights and folds."""

    def __init__(self, evidence: Evidence, starter: Weights, features: str) -> None:
        self.evidence, self._starter, self._features = evidence, starter, features
        self.parts = _PARTS[features]
        self.matrices = [design(part, evidence.rows, features) for part in self.parts]
        self.starter_scores = np.array([log_odds(row, starter) for row in evidence.rows])
        self._signals, fixed = signal_matrix(evidence.rows), np.array(FIXED_COLUMNS) - NAMED.start
        self._fixed = self._signals[:, fixed] @ starter[NAMED][fixed] if features == "full" else 0.0
        self._signals[:, fixed] = 0

    def cross_validate(self, weight: Vector, fold: Indices) -> OutOfFold:
        """A message with a weight of 0 is scored, and not learned."""
        spam, used = self.evidence.spam, weight > 0
        parts = np.column_stack([self.starter_scores - self._fixed, np.zeros((len(spam), len(self.parts)))])
        unfitted = np.zeros(len(spam), bool)
        for left_out in (fold == number for number in np.unique(fold)):
            if (used & spam & ~left_out).sum() < LEAST_SPAM:
                unfitted |= left_out
                continue
            for column, fitted in enumerate(self._fit(weight * ~left_out), 1):
                parts[left_out, column] = fitted.scores(self.matrices[column - 1][left_out])
        used &= ~self.evidence.of(Kind.SENT)
        blend = self._blend(parts, used & ~unfitted, weight)
        scores = blend.scores(parts, self._signals) + self._fixed
        return OutOfFold(blend, np.where(unfitted, self.starter_scores, scores))

    def fit(self, weight: Vector, blend: Blend) -> Weights:
        """The weights of a model of all the evidence, the starter's share included."""
        fits = zip(self.parts, self._fit(weight), strict=True)
        weights = blend.fold([self._starter, *(as_weights(part, self._features, fit) for part, fit in fits)])
        if self._features == "full":
            weights[FIXED_COLUMNS] = self._starter[FIXED_COLUMNS]
        return weights

    def _fit(self, weight: Vector) -> list[Fitted]:
        fits = []
        for part, matrix in zip(self.parts, self.matrices, strict=True):
            # The header of sent mail differs from all incoming mail, and would teach only its direction.
            used = (weight > 0) & ~(self.evidence.of(Kind.SENT) & (part.block == "header"))
            spam = self.evidence.spam[used]
            fits.append(regress(part, matrix[used], spam, _balanced(spam, weight[used])))
        return fits

    def _blend(self, parts: Vector, used: Mask, weight: Vector) -> Blend:
        priors = Priors([_STARTER_SHARE, *(_PART_SHARE for _ in self.parts)], _SIGNALS, _BASE)
        spam = self.evidence.spam[used]
        if spam.all() or not spam.any():
            return Blend(np.array([prior.mean for prior in priors.models]), 0 * SIGNAL_PRIORS, 0.0)
        return fit_blend(priors, parts[used], self._signals[used], spam, _balanced(spam, weight[used]))


def _balanced(spam: Mask, weight: Vector) -> Vector:
    """Give each class the same weight in all, since their numbers tell what people report, not what arrives."""
    totals = np.bincount(spam, weight, 2)
    each = min(len(spam) / 2, _CLASS_WEIGHT * max(spam.sum(), 20))
    return np.asarray(np.minimum(weight * each / totals[spam.astype(int)], _HEAVIEST))
