"""The starter: a model from public mail that must be safe at a site it knows nothing of.

Header grams would only name the sources, so it has none. Text grams carry across sites poorly, so they are
weighed against the signals by their scores on sources that were left out of the fit. Last, the base is set
so that the good mail of every left-out source stays below the tag threshold.
"""

from collections import Counter
from functools import cache

import numpy as np

from hamgate.models.columns import Weights
from hamgate.models.model import Model
from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training.blend import Prior, Priors, fit_blend
from hamgate.models.training.parts import Part, fit_part
from hamgate.models.training.table import Indices, Table, Vector, balanced

# Public mail has spam in many languages and ham in few. A gram that no ham has would only flag a language.
_PART = Part("text", 10, least_ham=3)
_PRIORS = Priors([Prior(0, 1)], Prior(1, 0.1), Prior(0, 0))
_HAM_COST = 5
_HAM_QUANTILE = 0.995
_HEADROOM = 0.5  # In log odds, for good mail that is unlike every source.


class Sources:
    """Public mail. The reporter of each message in the table is the name of its source."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.source = np.array(table.reporters)
        self.names = frozenset(table.reporters)
        self._text = cache(self._fit_text)

    def starter(self, without: frozenset[str] = frozenset()) -> Model:
        """Sources in `without` have no say in the fit or in its calibration."""
        chosen = self._others(without)
        scores = np.zeros((len(chosen), 1))
        for name in self.names - without:
            own = self.source[chosen] == name
            scores[own, 0] = self.table.scores(self._text(without | {name}), chosen[own])
        spam, signals = self.table.spam[chosen], self.table.signals(chosen)
        weight = self._weights(chosen, 0.7) * np.where(spam, 1, _HAM_COST) / len(chosen)
        blend = fit_blend(_PRIORS, scores, signals, spam, weight)
        ham, source = blend.scores(scores, signals)[~spam], self.source[chosen][~spam]
        highest = max(np.quantile(ham[source == name], _HAM_QUANTILE) for name in set(source))
        shift = TAG_LOG_ODDS - highest - _HEADROOM
        return Model("full", blend._replace(base=blend.base + shift).fold([self._text(without)]))

    def _others(self, without: frozenset[str]) -> Indices:
        return np.flatnonzero(~np.isin(self.source, list(without)))

    def _fit_text(self, without: frozenset[str]) -> Weights:
        chosen = self._others(without)
        return fit_part(_PART, self.table, chosen, self._weights(chosen, 0.5))

    def _weights(self, chosen: Indices, evenness: float) -> Vector:
        """At an evenness of 0 each message weighs the same, and at 1 each class of each source does."""
        groups = list(zip(self.source[chosen], self.table.spam[chosen], strict=True))
        sizes = Counter(groups)
        return balanced(self.table.spam[chosen], np.array([sizes[group] ** -evenness for group in groups]))
