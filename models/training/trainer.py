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

_LEAST_OF_A_CLASS = 3  # With fewer in the other folds, the starter's score stands in.
# The starter has learned the background, so its scores there are raised to match good mail that it has not
# seen, of which it puts 1% above this.
_UNSEEN_HAM = 0.0
# A looser blend fits the site a little better, and was measured to flag far more unfamiliar newsletters.
_STARTER_SHARE, _PART_SHARE, _SIGNALS, _BASE = Prior(0.7, 200), Prior(0.55, 500), Prior(0.1, 6), Prior(0, 1)
_CLASS_WEIGHT, _HEAVIEST = 2.0, 2.0


class Recipe(NamedTuple):
    """How closely a fit follows the site's mail."""

    passes: float
    lowest_ratio: float
    highest_ratio: float


# A site that has labelled thousands of good messages can afford a closer fit than one that has shown few.
_LABELLED_HAM = (300, 1500)
_CAUTIOUS, _CLOSE = Recipe(7, -3.0, 1.5), Recipe(10, -4.0, 3.0)


def _recipe(evidence: Evidence) -> Recipe:
    ham = evidence.of(Kind.HAM).sum()
    return Recipe(
        *(float(np.interp(ham, _LABELLED_HAM, ends)) for ends in zip(_CAUTIOUS, _CLOSE, strict=True))
    )


class OutOfFold(NamedTuple):
    """Scores from models that had not learned the messages."""

    blend: Blend
    scores: Vector


class Trainer:
    """Fits the same evidence many times, with other weights and folds."""

    def __init__(self, evidence: Evidence, starter: Weights, features: str) -> None:
        self.evidence, self._starter, self._features = evidence, starter, features
        recipe = _recipe(evidence)
        text = Part(
            "text", 300, passes=round(recipe.passes), log_ratios=(recipe.lowest_ratio, recipe.highest_ratio)
        )
        self.parts = (
            [text._replace(block="header"), text] if features == "full" else [text._replace(passes=30)]
        )
        self.matrices = [design(part, evidence.rows, features) for part in self.parts]
        self.starter_scores = np.array([log_odds(row, starter) for row in evidence.rows])
        if (public := evidence.of(Kind.BACKGROUND)).any():
            self.starter_scores[public] += max(
                0, _UNSEEN_HAM - np.quantile(self.starter_scores[public], 0.99)
            )
        self._signals, fixed = signal_matrix(evidence.rows), np.array(FIXED_COLUMNS) - NAMED.start
        self._fixed = self._signals[:, fixed] @ starter[NAMED][fixed] if features == "full" else 0.0
        self._signals[:, fixed] = 0

    def cross_validate(self, weight: Vector, fold: Indices) -> OutOfFold:
        """A message with a weight of 0 is scored, and not learned."""
        spam, used = self.evidence.spam, weight > 0
        parts = np.column_stack([self.starter_scores - self._fixed, np.zeros((len(spam), len(self.parts)))])
        unfitted = np.zeros(len(spam), bool)
        for left_out in (fold == number for number in np.unique(fold)):
            learned = used & ~left_out & ~self.evidence.of(Kind.SENT)
            if min(np.sum(learned & spam), np.sum(learned & ~spam)) < _LEAST_OF_A_CLASS:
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
    """Give each class the same weight in all. Their sizes tell what people report, not what arrives."""
    totals = np.bincount(spam, weight, 2)
    each = min(len(spam) / 2, _CLASS_WEIGHT * max(spam.sum(), 20))
    return np.asarray(np.minimum(weight * each / totals[spam.astype(int)], _HEAVIEST))
