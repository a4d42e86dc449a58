"""Weigh several models and the signals against each other, on mail that those models have not learned from.

A model is sure of the mail that it was fitted on, so only held-out scores can calibrate it. This is again a
logistic regression, but one that starts from prior weights and keeps their signs, which scikit-learn's
cannot do. The result folds into one vector of weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from hamgate.features.signals import SIGNALS
from hamgate.models.columns import BASE, NAMED, Weights
from hamgate.models.training.table import Mask, Vector

SIGNAL_PRIORS = np.array([signal.prior for signal in SIGNALS.values()])


class Prior(NamedTuple):
    """A normal distribution for one share of a blend."""

    mean: float
    strength: float
    """The inverse of its variance."""


class Priors(NamedTuple):
    """What is believed of each share before any mail is seen."""

    models: Sequence[Prior]
    signals: Prior
    """Its mean is a multiple of each signal's own prior."""
    base: Prior


class Blend(NamedTuple):
    """A share for each model, a weight for each signal, and a constant."""

    models: Vector
    signals: Vector
    base: float

    def scores(self, of_models: Vector, signals: Vector) -> Vector:
        return of_models @ self.models + signals @ self.signals + self.base

    def fold(self, models: Sequence[Weights]) -> Weights:
        weights = np.zeros_like(models[0])
        for share, model in zip(self.models.tolist(), models, strict=True):
            weights += share * model
        weights[BASE] += self.base
        weights[NAMED] += self.signals[: len(weights[NAMED])]
        return weights


def fit_blend(priors: Priors, of_models: Vector, signals: Vector, spam: Mask, weight: Vector) -> Blend:
    """`of_models` has a column of log odds for each model."""
    matrix = np.column_stack([of_models, signals, np.ones(len(spam))])
    each = [*priors.models, *(Prior(p * priors.signals.mean, priors.signals.strength) for p in SIGNAL_PRIORS)]
    mean, strength = np.array([*each, priors.base]).T
    signs = [*np.ones(len(priors.models)), *SIGNAL_PRIORS]
    bounds = [*((0, None) if sign > 0 else (None, 0) for sign in signs), (None, None)]

    def loss(shares: Vector) -> tuple[float, Vector]:
        scores, pull = matrix @ shares, strength * (shares - mean)
        value = weight @ log_loss(scores, spam) + pull @ (shares - mean) / 2
        return value, (weight * (expit(scores) - spam)) @ matrix + pull

    shares = minimize(loss, mean, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Blend(shares[: len(priors.models)], shares[len(priors.models) : -1], float(shares[-1]))


def log_loss(scores: Vector, spam: Mask) -> Vector:
    return np.asarray(np.logaddexp(0, np.where(spam, -scores, scores)))
