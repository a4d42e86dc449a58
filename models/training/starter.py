"""Fit the starter: a model from public mail that must be safe at a site it knows nothing of.

The weights of the text grams and the 57 Spambase figures are learned. Header grams would only name the
sources, so it has none. The signals keep their priors: most public mail is old or lacks header fields, and
weights fitted to it were measured to catch less of a source that was left out. Last, the base is set from
scores on sources that the fit had not seen, so that under 1% of each source's good mail would be tagged.
"""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from hamgate.features.signals import SIGNALS
from hamgate.models.columns import BASE, NAMED
from hamgate.models.model import Model
from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training.parts import Fitted, Part, as_weights, design, regress
from hamgate.models.training.table import Indices, Table, Vector, balanced

INVENTED = "invented"
"""The source of the good mail in `starter_ham.txt`. It is learned from, and has no say in the base."""

# Public mail has spam in many languages and ham in few. A gram that no ham has would only flag a language.
_PART = Part("text", 3, least_ham=3, passes=5, log_ratios=(-3, 3))
_TEXT_SHARE = 0.5  # A fit to the text is about twice as sure of itself as it proves to be on other sources.
_EVENNESS = 0.8  # At 0 each message weighs the same, and at 1 each class of each source does.
_LEAST_SOURCE = 100  # A smaller source is weighed as if it had this many messages.
_HAM_QUANTILE = 0.99
_HEADROOM = 0.1  # In log odds, for good mail that is unlike every source.


class Sources:
    """Public mail. The reporter of each message in the table is the name of its source."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.source = np.array(table.reporters)
        self.names = frozenset(table.reporters)
        self._texts = design(_PART, table.rows, "full")

    def starter(self, without: frozenset[str] = frozenset()) -> Model:
        """Sources in `without` have no say in the fit or in its calibration."""
        chosen = np.flatnonzero(~np.isin(self.source, list(without)))
        weights = as_weights(_PART, "full", self._fit(chosen)) * np.float32(_TEXT_SHARE)
        weights[NAMED] = [signal.prior for signal in SIGNALS.values()]
        signals = np.array([weights[self.table.rows[index].signals].sum() for index in chosen])
        limit = self.limit(chosen, signals + self.unseen_scores(chosen))
        weights[BASE] += TAG_LOG_ODDS - limit
        return Model("full", weights)

    def _fit(self, chosen: Indices) -> Fitted:
        spam = self.table.spam[chosen]
        groups = list(zip(self.source[chosen].tolist(), spam.tolist(), strict=True))
        sizes = Counter(groups)
        weights = np.array([max(sizes[group], _LEAST_SOURCE) ** -_EVENNESS for group in groups])
        return regress(_PART, self._texts[chosen], spam, balanced(spam, weights))

    def unseen_scores(self, chosen: Indices) -> Vector:
        """The text's score of each message, by a fit to sources that are no relatives of its own."""
        fold, scores = _folds(self.source[chosen]), np.zeros(len(chosen))
        for number in np.unique(fold):
            scores[fold == number] = self._fit(chosen[fold != number]).scores(
                self._texts[chosen[fold == number]]
            )
        return _TEXT_SHARE * scores

    def limit(self, chosen: Indices, scores: Vector) -> float:
        """The lowest score that nearly all the ham of every source of real mail stays under."""
        ham = ~self.table.spam[chosen] & (self.source[chosen] != INVENTED)
        scores, source = scores[ham], self.source[chosen][ham]
        return _HEADROOM + max(float(np.quantile(scores[source == x], _HAM_QUANTILE)) for x in set(source))


def _folds(source: NDArray[np.str_]) -> Indices:
    """Relatives, such as `enron1` and `enron2`, start with the same word and are left out together."""
    names, index = np.unique(source, return_inverse=True)
    _, family = np.unique([re.split(r"[\d_-]", name)[0] for name in names], return_inverse=True)
    return family[index]
