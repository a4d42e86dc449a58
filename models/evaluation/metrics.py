"""The figures of a set of scored messages.

Spam is the positive class, and a message is flagged when its probability is at or above the
threshold. A figure whose denominator is zero is None, never 0 or NaN.
"""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

_CERTAINTY = 1e-15  # Keeps the loss of a sure and wrong verdict finite.


@dataclass(frozen=True)
class Metrics:
    """The confusion matrix at one threshold, and the figures of the scores as a whole."""

    threshold: float
    ham: int
    spam: int
    true_positives: int
    false_positives: int
    true_negatives: int
    false_negatives: int
    errors: int
    error_rate: float | None
    accuracy: float | None
    precision: float | None
    recall: float | None
    specificity: float | None
    f1: float | None
    auc: float | None
    log_loss: float | None

    def as_dict(self) -> dict[str, float | int | None]:
        return asdict(self)


def measure(labels: ArrayLike, probabilities: ArrayLike, threshold: float) -> Metrics:
    """`labels` are true for spam. Raises ValueError unless each has one probability from 0 to 1."""
    ham, spam = by_class(labels, probabilities)
    false_alarms, caught = int(flagged(ham, threshold)), int(flagged(spam, threshold))
    passed, missed = len(ham) - false_alarms, len(spam) - caught
    total = len(ham) + len(spam)
    return Metrics(
        threshold=float(threshold),
        ham=len(ham),
        spam=len(spam),
        true_positives=caught,
        false_positives=false_alarms,
        true_negatives=passed,
        false_negatives=missed,
        errors=false_alarms + missed,
        error_rate=_ratio(false_alarms + missed, total),
        accuracy=_ratio(caught + passed, total),
        precision=_ratio(caught, caught + false_alarms),
        recall=_ratio(caught, len(spam)),
        specificity=_ratio(passed, len(ham)),
        f1=_ratio(2 * caught, 2 * caught + false_alarms + missed),
        auc=_auc(ham, spam),
        log_loss=_ratio(_surprise(spam) + _surprise(1 - ham), total),
    )


def by_class(labels: ArrayLike, probabilities: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The probabilities of the ham and of the spam, each in rising order."""
    is_spam, scores = np.asarray(labels, dtype=bool), np.asarray(probabilities, dtype=np.float64)
    if is_spam.ndim != 1 or is_spam.shape != scores.shape:
        raise ValueError(f"{is_spam.size} labels do not match {scores.size} probabilities")
    if not np.all((scores >= 0) & (scores <= 1)):
        raise ValueError("a probability is not between 0 and 1")
    return np.sort(scores[~is_spam]), np.sort(scores[is_spam])


def flagged(rising: NDArray[np.float64], thresholds: ArrayLike) -> NDArray[np.intp]:
    """How many of the sorted probabilities reach each threshold."""
    return np.asarray(len(rising) - np.searchsorted(rising, np.asarray(thresholds, dtype=np.float64)))


def _auc(ham: NDArray[np.float64], spam: NDArray[np.float64]) -> float | None:
    """The chance that a spam outscores a ham; a tie counts as half."""
    below, not_above = np.searchsorted(ham, spam, "left"), np.searchsorted(ham, spam, "right")
    return _ratio(int(below.sum() + not_above.sum()), 2 * len(ham) * len(spam))


def _surprise(probability_of_truth: NDArray[np.float64]) -> float:
    return float(-np.log(np.maximum(probability_of_truth, _CERTAINTY)).sum())


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None
