"""A site's model: the starter, a fit to the site's headers and a fit to its texts, blended.

Cross-validation on the site's own mail sets the three shares. With ten labels they stay near their priors;
with thousands, the starter keeps only what it earns. The constants were chosen on training splits.
"""

from collections import Counter

import numpy as np

from hamgate.models.columns import Weights
from hamgate.models.training.blend import SIGNAL_PRIORS, Blend, Prior, Priors, fit_blend
from hamgate.models.training.parts import Part, fit_part
from hamgate.models.training.table import Indices, Table, Vector, balanced

FOLDS = 5
PARTS = {"full": (Part("header", 300), Part("text", 300)), "spambase": (Part("text", 300),)}
_STARTER, _PART = Prior(0.8, 20), Prior(0.55, 200)
_SIGNALS, _BASE = Prior(0.2, 3), Prior(0, 0.3)
REPORTER_LABELS, REPORTER_SHARE = 20, 0.1


class Trainer:
    def __init__(self, table: Table, starter: Weights) -> None:
        self.table, self.starter = table, starter
        self.parts = PARTS[table.features]
        self.capped = capped_weights(table)
        everything = np.arange(len(table.rows))
        self.held_out_scores = np.zeros((len(everything), 1 + len(self.parts)))
        """For each message: the starter's log odds, then each part's, from a fit that left it out."""
        self.held_out_scores[:, 0] = table.scores(starter, everything)

    def fit(self, chosen: Indices, left_out: Indices | None = None) -> list[Weights]:
        """The models to blend. Their scores for `left_out` are noted."""
        weight = self._weights(chosen)
        fitted = [fit_part(part, self.table, chosen, weight) for part in self.parts]
        if left_out is not None:
            for column, weights in enumerate(fitted, 1):
                self.held_out_scores[left_out, column] = self.table.scores(weights, left_out)
        return [self.starter, *fitted]

    def cross_validate(self, chosen: Indices) -> None:
        """A fold is a stretch of time in each class, so that a campaign seldom lies on both sides."""
        folds = np.zeros(len(chosen), int)
        for members in self.table.spam[chosen], ~self.table.spam[chosen]:
            folds[members] = np.arange(members.sum()) * FOLDS // members.sum()
        for fold in np.unique(folds):
            self.fit(chosen[folds != fold], chosen[folds == fold])

    def blend(self, chosen: Indices) -> Blend:
        """Each of the chosen must have been left out of a fit."""
        priors = Priors([_STARTER, *(_PART for _ in self.parts)], _SIGNALS, _BASE)
        scores, signals = self.held_out_scores[chosen], self.table.signals(chosen)
        return fit_blend(priors, scores, signals, self.table.spam[chosen], self._weights(chosen))

    def uncalibrated(self, chosen: Indices) -> Weights:
        """A fit that is blended by the priors alone."""
        shares = np.array([_STARTER.mean, *(_PART.mean for _ in self.parts)])
        return Blend(shares, np.zeros_like(SIGNAL_PRIORS), 0.0).fold(self.fit(chosen))

    def _weights(self, chosen: Indices) -> Vector:
        return balanced(self.table.spam[chosen], self.capped[chosen])


def capped_weights(table: Table) -> Vector:
    """In each class, one reporter's labels weigh at most as much as 20, or as a tenth of everyone else's."""
    keys = list(zip(table.reporters, table.spam.tolist(), strict=True))
    in_class = Counter(spam for _, spam in keys)
    weight = {
        (reporter, spam): max(REPORTER_LABELS, REPORTER_SHARE * (in_class[spam] - count)) / count
        for (reporter, spam), count in Counter(keys).items()
        if reporter
    }
    return np.minimum([weight.get(key, 1.0) for key in keys], 1.0)
