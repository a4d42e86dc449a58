"""A logistic regression on one block of grams, fitted by stochastic gradient descent.

Each gram is scaled by how unevenly it falls between the classes (the log ratio of its two rates), so the
grams that tell most are learned fastest. The scale is folded back into the weights. The header and the text
are fitted apart: fitted together, a spam that borrows either from good mail is missed more often.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.linear_model import SGDClassifier

from hamgate.features.grams import SLOTS
from hamgate.models.columns import BASE, FIGURES, HEADER, TEXT, WIDTHS, Mask, Row, Vector, Weights, gram_value

_LEAST_SCALE = 0.25
_FIGURE_SCALE = {"full": 0.04, "spambase": 0.3}
_LARGEST_STEP = 3.0  # The learning rate times the heaviest message's weight. Larger steps overshoot.


class Part(NamedTuple):
    """Which block to fit, and how."""

    block: Literal["header", "text"]
    c: float
    """The inverse of the L2 penalty."""
    least_ham: int = 0
    """A gram that fewer ham have gets no weight."""
    passes: int = 20
    log_ratios: tuple[float, float] = (-np.inf, np.inf)
    """The range to which a gram's log ratio is clipped. Without it, a script that only spam has soars."""


def design(part: Part, rows: Sequence[Row], features: str) -> csr_matrix:
    """A row for each message, with its grams in this block. The text's block is followed by the 57."""
    slots = [getattr(row, part.block) for row in rows]
    counts = [len(each) for each in slots]
    values = np.repeat(np.array([gram_value(count) for count in counts], np.float32), counts)
    columns = np.concatenate(slots).view(np.int32)
    matrix = csr_matrix((values, columns, np.cumsum([0, *counts])), (len(rows), SLOTS))
    if part.block == "header":
        return matrix
    figures = np.array([row.dense[FIGURES] for row in rows], np.float32) * _FIGURE_SCALE[features]
    return hstack([matrix, csr_matrix(figures)], "csr")


class Fitted(NamedTuple):
    """A regression on the columns of a design matrix."""

    coefficients: Weights
    intercept: float

    def scores(self, matrix: csr_matrix) -> Vector:
        return np.asarray(matrix @ self.coefficients + self.intercept, np.float64)


def regress(part: Part, matrix: csr_matrix, spam: Mask, weight: Vector) -> Fitted:
    """The classes should have about the same weight in all."""
    scale = _gram_scale(part, matrix, spam, weight)
    scaled = csr_matrix(
        (matrix.data * scale.take(matrix.indices), matrix.indices, matrix.indptr), matrix.shape
    )
    regression = SGDClassifier(
        "log_loss",
        alpha=1 / (part.c * len(spam)),
        learning_rate="constant",
        eta0=_LARGEST_STEP / max(2.0, weight.max()),
        max_iter=part.passes,
        tol=None,
        random_state=0,
    ).fit(scaled, spam, sample_weight=weight)
    return Fitted(regression.coef_[0] * scale, float(regression.intercept_[0]))


def _gram_scale(part: Part, matrix: csr_matrix, spam: Mask, weight: Vector) -> Weights:
    present = csr_matrix((np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape).T
    in_spam, in_ham = (1 + present @ (weight * members).astype(np.float32) for members in (spam, ~spam))
    scale: Weights = np.abs(np.clip(np.log(in_spam / in_ham), *part.log_ratios)) + np.float32(_LEAST_SCALE)
    if part.least_ham:
        scale *= present @ (~spam).astype(np.float32) >= part.least_ham
    scale[SLOTS:] = 1
    return scale


def as_weights(part: Part, features: str, fitted: Fitted) -> Weights:
    """The regression in the columns of a model."""
    weights = np.zeros(WIDTHS[features], np.float32)
    weights[BASE] = fitted.intercept
    if features == "full":
        weights[HEADER if part.block == "header" else TEXT] = fitted.coefficients[:SLOTS]
    if part.block == "text":
        weights[FIGURES] = fitted.coefficients[SLOTS:] * _FIGURE_SCALE[features]
    return weights
