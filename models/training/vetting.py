"""Decide how far to believe each message: a label that one person gave alone, and mail that nobody reported.

The result is a weight for each message. Scores are compared with those of good mail, since their scale
depends on how many labels there are.
"""

from typing import NamedTuple

import numpy as np

from hamgate.models.columns import Mask, Vector
from hamgate.models.training.evidence import FOLDS, Evidence, Kind
from hamgate.models.training.trainer import OutOfFold, Trainer

_PRESUMED_WEIGHT, _DOUBTFUL_WEIGHT = 0.5, 0.02
_CLEANINGS = 2
_WEAKEST_SPAM = 0.15  # Presumed ham that outscores this share of the spam is taken for unreported spam.
_RECORD = 8  # A person with this many lone labels of a class is also judged by them all together.
_CLEARLY_SPAM = 3.0  # In log odds above nearly all good mail.


def _first_weights(trainer: Trainer) -> Vector:
    return np.where(trainer.evidence.of(Kind.PRESUMED), _PRESUMED_WEIGHT * (trainer.starter_scores < 0), 1.0)


def clean_traffic(trainer: Trainer, support: Vector) -> tuple[Vector, OutOfFold]:
    """Each message's weight, and the scores from fits with those weights. `support` is that of each label."""
    evidence, weight = trainer.evidence, _first_weights(trainer)
    weight[: len(support)] = support
    presumed = evidence.of(Kind.PRESUMED)
    cleaned, result = weight, trainer.cross_validate(weight, evidence.fold)
    for _ in range(_CLEANINGS if presumed.any() else 0):
        good = np.quantile(result.scores[_yardstick(evidence)], 0.99)
        cut = np.clip(np.quantile(result.scores[evidence.spam], _WEAKEST_SPAM), good, good + _CLEARLY_SPAM)
        cleaned = weight * ~(presumed & (result.scores > cut))
        result = trainer.cross_validate(cleaned, evidence.fold)
    return cleaned, result


def _yardstick(evidence: Evidence) -> Mask:
    """Good mail that holds no unreported spam, if there is any."""
    choices = evidence.of(Kind.BACKGROUND), evidence.of(Kind.HAM), evidence.of(Kind.PRESUMED)
    return next(choice for choice in choices if choice.any())


class _Marks(NamedTuple):
    """Scores of good mail, against which a label's score is read."""

    usual: float
    high: float
    highest: float
    spam_like: float
    """Halfway from the highest good mail to the weakest spam, since unfamiliar good mail lies between."""


# For each kind of good mail, the quantiles that give the marks. The top of presumed ham may be spam.
_QUANTILES = {
    Kind.BACKGROUND: (0.5, 0.75, 0.99),
    Kind.HAM: (0.9, 0.95, 0.99),
    Kind.PRESUMED: (0.6, 0.75, 0.75),
}


def support_of_labels(trainer: Trainer) -> Vector:
    """For each label, from 0 to 1: how far a model of everyone else's labels agrees, if it is a lone one."""
    evidence, weight = trainer.evidence, _first_weights(trainer)
    people, person = np.unique(evidence.lone_reporter, return_inverse=True)
    lone, spam, ham = evidence.lone_reporter != "", evidence.spam, evidence.of(Kind.HAM)
    fold = np.where(lone, person % FOLDS, evidence.fold)
    scores = trainer.cross_validate(weight, fold).scores
    # A label is compared with good mail from its own fold, since the same model scored those.
    marks = [_marks(evidence, scores, fold == number, ~lone & (weight > 0)) for number in range(FOLDS)]
    support = np.ones(len(scores))
    for number in np.flatnonzero(people != ""):
        theirs, own_marks = person == number, marks[number % FOLDS]
        is_main = np.sum(theirs & spam) > 2 * np.sum(spam & (fold != number % FOLDS))
        support[theirs & spam] = _spam_support(scores[theirs & spam], own_marks, bool(is_main))
        support[theirs & ham] = _ham_support(scores[theirs & ham], own_marks)
    return support[evidence.of(Kind.SPAM, Kind.HAM, Kind.SENT)]


def _marks(evidence: Evidence, scores: Vector, fold: Mask, trusted: Mask) -> _Marks:
    groups = [(scores[fold & trusted & evidence.of(kind)], shares) for kind, shares in _QUANTILES.items()]
    found = [np.quantile(group, shares) for group, shares in groups if len(group)]
    usual, high, highest = np.max(found, 0) if found else np.zeros(3)
    weakest_spam = np.quantile(scores[evidence.spam], _WEAKEST_SPAM)
    return _Marks(usual, high, highest, max(highest, (highest + weakest_spam) / 2))


def _spam_support(scores: Vector, marks: _Marks, is_main: bool) -> Vector:
    """If one person gave most of the site's spam labels, the others are too few to judge them one by one."""
    if len(scores) >= _RECORD:
        if np.median(scores) < marks.high:
            return np.zeros(len(scores))
        if is_main:
            return np.ones(len(scores))
    return np.select([scores > marks.spam_like, scores > marks.usual], [1.0, _DOUBTFUL_WEIGHT])


def _ham_support(scores: Vector, marks: _Marks) -> Vector:
    """A rescue contradicts the model by its nature, so it is believed a little unless it is clearly spam."""
    plausible = scores < marks.highest + _CLEARLY_SPAM
    if np.sum(~plausible) >= max(_RECORD / 2, np.sum(scores > marks.highest) / 3):
        return np.zeros(len(scores))
    return np.select([scores < marks.highest, plausible], [1.0, _DOUBTFUL_WEIGHT])
