"""Decide how far to believe each message: a label that one person gave alone, and mail that nobody reported.

The result is a weight for each message. Scores are compared with those of good mail, since their scale
depends on how many labels there are.
"""

import numpy as np

from hamgate.models.columns import Mask, Vector
from hamgate.models.training.evidence import FOLDS, Evidence, Kind
from hamgate.models.training.trainer import OutOfFold, Trainer

_PRESUMED_WEIGHT, _DOUBTFUL_WEIGHT = 0.2, 0.1
_CLEANINGS = 2
_WEAKEST_SPAM = 0.1  # Presumed ham that outscores this share of the spam is taken for unreported spam.
_RECORD = 8  # A person with this many lone labels of a class is also judged by them all together.
_CLEARLY_SPAM = 3.0  # In log odds above nearly all good mail.


def vet(trainer: Trainer) -> tuple[Vector, OutOfFold]:
    """Each message's weight, and the scores from fits with those weights."""
    evidence = trainer.evidence
    presumed = evidence.of(Kind.PRESUMED)
    weight = np.where(presumed, _PRESUMED_WEIGHT * (trainer.starter_scores < 0), 1.0)
    if (evidence.lone_reporter != "").any():
        weight *= _support(trainer, weight)
    cleaned, result = weight, trainer.cross_validate(weight, evidence.fold)
    believed = evidence.spam & (weight > 0)
    for _ in range(_CLEANINGS if presumed.any() and believed.any() else 0):
        good = np.quantile(result.scores[_yardstick(evidence)], 0.99)
        cut = np.clip(np.quantile(result.scores[believed], _WEAKEST_SPAM), good, good + 1.5)
        cleaned = weight * ~(presumed & (result.scores > cut))
        result = trainer.cross_validate(cleaned, evidence.fold)
    return cleaned, result


def _yardstick(evidence: Evidence) -> Mask:
    """Good mail that holds no unreported spam, if there is any."""
    choices = evidence.of(Kind.BACKGROUND), evidence.of(Kind.HAM), evidence.of(Kind.PRESUMED)
    return next(choice for choice in choices if choice.any())


def _support(trainer: Trainer, weight: Vector) -> Vector:
    """How far a model of everyone else's labels agrees with each lone label, from 0 to 1."""
    evidence = trainer.evidence
    people, person = np.unique(evidence.lone_reporter, return_inverse=True)
    lone = evidence.lone_reporter != ""
    fold = np.where(lone, person % FOLDS, evidence.fold)
    scores = trainer.cross_validate(weight, fold).scores
    good, own = _yardstick(evidence), evidence.of(Kind.HAM, Kind.PRESUMED) & ~lone & (weight > 0)
    support = np.ones(len(scores))
    for name in filter(None, people):
        theirs = evidence.lone_reporter == name
        # Good mail from the same fold was scored by the same model.
        alike = fold == fold[theirs][0]
        usual, high, highest = np.quantile(_within(scores, good, alike), [0.5, 0.75, 0.99])
        if own.any():
            usual, high = np.maximum([usual, high], np.quantile(_within(scores, own, alike), [0.5, 0.6]))
        spam, ham = theirs & evidence.spam, theirs & evidence.of(Kind.HAM)
        is_main = spam.sum() > (evidence.spam & ~alike).sum()
        support[spam] = _spam_support(scores[spam], usual, high, highest, is_main)
        support[ham] = _ham_support(scores[ham], highest)
    return support


def _within(scores: Vector, members: Mask, fold: Mask) -> Vector:
    return scores[members & fold] if (members & fold).any() else scores[members]


def _spam_support(scores: Vector, usual: float, high: float, highest: float, is_main: bool) -> Vector:
    """If one person gave most of the site's spam labels, the others are too few to judge them one by one."""
    if len(scores) >= _RECORD:
        if np.median(scores) < high:
            return np.zeros(len(scores))
        if is_main:
            return np.ones(len(scores))
    return np.select([scores > highest, scores > usual], [1.0, _DOUBTFUL_WEIGHT])


def _ham_support(scores: Vector, highest: float) -> Vector:
    plausible = scores < highest + _CLEARLY_SPAM
    careless = (~plausible).sum() >= max(_RECORD / 2, (scores > highest).sum() / 3)
    return np.select([scores < highest, plausible & (not careless)], [1.0, _DOUBTFUL_WEIGHT])
