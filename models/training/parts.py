"""A logistic regression on one block of grams.

Each gram is scaled by how unevenly it falls between the classes (the log ratio of its two rates), so the
penalty bears least on the grams that tell most. The scale is folded back into the weights. The header and
the text are fitted apart: fitted together, a spam that borrows either from good mail is missed more often.
"""

import warnings
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from hamgate.features.grams import SLOTS, Slots
from hamgate.models.columns import BASE, FIGURES, HEADER, TEXT, WIDTHS, Weights, gram_value
from hamgate.models.training.table import Indices, Mask, Table, Vector

MAX_ROWS = 24_000
"""Given to the solver at once, which takes 40 bytes a gram."""
_LEAST_SCALE = 0.25
_FIGURE_SCALE = 0.04


class Part(NamedTuple):
    block: Literal["header", "text"]
    c: float
    """The inverse of the L2 penalty."""
    least_ham: int = 0
    """A gram that fewer ham have gets no weight."""


def fit_part(part: Part, table: Table, chosen: Indices, weight: Vector) -> Weights:
    """`weight` is that of each chosen message. The text's part includes the 57."""
    scale = gram_scale(part, table, chosen, weight)

    def solve(some: Indices) -> Weights:
        fitted = regress(
            part, design(part, table, chosen[some], scale), table.spam[chosen[some]], weight[some]
        )
        return as_weights(part, table.features, fitted, scale)

    spam = table.spam[chosen]
    if len(chosen) <= MAX_ROWS:
        return solve(np.arange(len(chosen)))
    # Mail far from the boundary has next to no say, so a first fit on a sample finds the mail that has.
    classes = np.flatnonzero(spam), np.flatnonzero(~spam)
    sample = np.concatenate([members[:: len(members) // (MAX_ROWS // 4) + 1] for members in classes])
    margins = table.scores(solve(sample), chosen) * np.where(spam, 1, -1)
    return solve(np.union1d(sample, np.argsort(margins)[: MAX_ROWS - len(sample)]))


def gram_scale(part: Part, table: Table, chosen: Indices, weight: Vector) -> Vector:
    """The classes are taken to have equal weight in all."""
    spam = table.spam[chosen]
    seen = np.ones((2, SLOTS))
    hams = np.zeros(SLOTS, np.int32)
    for slots, is_spam, amount in zip(_slots(part, table, chosen), spam.tolist(), weight, strict=True):
        np.add.at(seen[int(is_spam)], slots, amount)
        if part.least_ham and not is_spam:
            hams[slots] += 1
    return np.asarray((np.abs(np.log(seen[1] / seen[0])) + _LEAST_SCALE) * (hams >= part.least_ham))


def design(part: Part, table: Table, chosen: Indices, scale: Vector) -> csr_matrix:
    slots = list(_slots(part, table, chosen))
    counts = [len(each) for each in slots]
    columns = np.concatenate(slots).view(np.int32)
    values = scale[columns]
    values *= np.repeat([gram_value(count) for count in counts], counts)
    matrix = csr_matrix((values, columns, np.cumsum([0, *counts])), (len(chosen), SLOTS))
    if part.block == "header":
        return matrix
    figures = np.array([table.rows[index].dense[FIGURES] for index in chosen])
    return hstack([matrix, csr_matrix(figures * _figure_scale(table.features))], "csr")


def regress(part: Part, matrix: csr_matrix, spam: Mask, weight: Vector) -> LogisticRegression:
    regression = LogisticRegression(
        C=part.c, solver="liblinear", dual=True, tol=0.1, max_iter=40, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # More passes were measured to change nothing.
        return regression.fit(matrix, spam, weight)


def as_weights(part: Part, features: str, fitted: LogisticRegression, scale: Vector) -> Weights:
    weights = np.zeros(WIDTHS[features], np.float32)
    [coefficients], [weights[BASE]] = fitted.coef_, fitted.intercept_
    if features == "full":
        weights[HEADER if part.block == "header" else TEXT] = coefficients[:SLOTS] * scale
    if part.block == "text":
        weights[FIGURES] = coefficients[SLOTS:] * _figure_scale(features)
    return weights


def _slots(part: Part, table: Table, chosen: Indices) -> Iterator[Slots]:
    return (getattr(table.rows[index], part.block) for index in chosen)


def _figure_scale(features: str) -> float:
    return _FIGURE_SCALE if features == "full" else 2 * _FIGURE_SCALE
