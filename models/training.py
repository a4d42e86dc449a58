"""Refit a model from all the labels, and decide whether it may go live."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from hamgate.features import parse
from hamgate.models.columns import WIDTHS, encode
from hamgate.models.model import Model
from hamgate.models.sample import Sample


class HeldOut(NamedTuple):
    labels: list[bool]
    candidate: list[float]
    live: list[float]


class Refit(NamedTuple):
    model: Model
    promoted: bool
    reason: str
    ham: int
    spam: int
    held_out: HeldOut | None


def refit(samples: Iterable[Sample], live: Model, *, features: str = "full") -> Refit:
    rows, labels = [], []
    for sample in samples:
        rows.append(encode(parse(sample.raw, sample.context), features))
        labels.append(sample.spam)
    spam, ham = sum(labels), len(labels) - sum(labels)
    if min(spam, ham) < 5:
        return Refit(
            live,
            False,
            f"Training needs 5 ham and 5 spam labels; there are {ham} and {spam}.",
            ham,
            spam,
            None,
        )
    columns = np.concatenate([row.columns for row in rows])
    ends = np.cumsum([0, *(len(row.columns) for row in rows)])
    matrix = csr_matrix(
        (np.concatenate([row.values for row in rows]), columns, ends), (len(rows), WIDTHS[features])
    )
    fitted = LogisticRegression(C=10, solver="liblinear", dual=True, fit_intercept=False).fit(matrix, labels)
    evidence = np.minimum(np.bincount(columns, minlength=WIDTHS[features]), 255).astype(np.uint8)
    model = Model(features, fitted.coef_[0].astype(np.float32), evidence)
    return Refit(model, True, f"Fitted on {ham} ham and {spam} spam.", ham, spam, None)
