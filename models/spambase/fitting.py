"""Fit the logistic pipeline: terms, centring, and L1 or L2 with C chosen by cross-validated log loss.

Only the rows given are ever seen. Knots, scales and rules are learned again inside each fold, so the
cross-validated figures are honest. The same rows always give the same model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from hamgate.models.dense import NO_PARENT, ROWS_AT_ONCE, Matrix, Rule, Terms, logs, unlog
from hamgate.models.evaluation import Metrics, measure
from hamgate.models.spambase.cells import TableError
from hamgate.models.spambase.scorer import Scorer

FOLDS = 5
_SAGA_TOLERANCE = 0.05  # It is a share of the largest weight. A closer fit takes far longer.
Labels = NDArray[np.bool_]


class Penalty(NamedTuple):
    """L1 or L2, with its inverse strength."""

    kind: str
    c: float

    def __str__(self) -> str:
        return f"{self.kind.upper()} penalty, C = {self.c:g}"


PENALTIES = (
    *(Penalty("l2", c) for c in (0.1, 0.2, 0.4, 0.8, 1.6)),
    *(Penalty("l1", c) for c in (1.0, 3.0)),
)


@dataclass(frozen=True)
class Fit:
    """The pipeline, its penalty, and how that penalty did on the folds left out (at 0.5)."""

    pipeline: Pipeline
    penalty: Penalty
    cross_validated: Metrics

    def scorer(self, columns: Sequence[str]) -> Scorer:
        expansion, scaler, regression = (step for _, step in self.pipeline.steps)
        weights = regression.coef_[0]
        shift = weights @ scaler.mean_
        return Scorer(tuple(columns), expansion.terms_, weights, float(regression.intercept_[0] - shift))


def fit(values: Matrix, spam: Labels, penalties: tuple[Penalty, ...] = PENALTIES) -> Fit:
    """Raises `TableError` with fewer than `FOLDS` rows of either class."""
    if min(ham_rows := int((~spam).sum()), spam_rows := int(spam.sum())) < FOLDS:
        raise TableError(
            f"there are {ham_rows} ham and {spam_rows} spam rows to train on; it takes {FOLDS} of each"
        )
    held_out = {penalty: np.empty(len(spam)) for penalty in penalties}
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(values, spam):
        for penalty, probabilities in _try(penalties, values[train], spam[train], values[test]):
            held_out[penalty][test] = probabilities
    figures = {penalty: measure(spam, probabilities, 0.5) for penalty, probabilities in held_out.items()}
    best = min(penalties, key=lambda penalty: figures[penalty].log_loss or 0.0)
    pipeline = make_pipeline(Expansion(), _centring(), _regression(best.kind, tolerance=1e-6))
    pipeline[-1].set_params(C=best.c)
    return Fit(pipeline.fit(values, spam), best, figures[best])


class Expansion(BaseEstimator):  # type: ignore[misc]
    """`Terms` as a pipeline step. Small trees propose the rules; the regression weighs them."""

    def fit(self, values: Matrix, spam: Labels) -> Self:
        forest = RandomForestClassifier(40, max_leaf_nodes=50, max_features=5, random_state=0)
        boosted = GradientBoostingClassifier(
            n_estimators=150,
            learning_rate=0.06,
            subsample=0.5,
            max_depth=None,
            max_leaf_nodes=7,
            max_features=5,
            random_state=0,
        )
        scaled = logs(values)
        rules: list[Rule] = []
        for tree in (*forest.fit(scaled, spam).estimators_, *boosted.fit(scaled, spam).estimators_[:, 0]):
            _add_rules(tree.tree_, 0, NO_PARENT, rules)
        self.terms_ = Terms.fit(values, rules)
        return self

    def transform(self, values: Matrix) -> Matrix:
        expanded = np.empty((len(values), self.terms_.expand(values[:0]).shape[1]))
        for start in range(0, len(values), ROWS_AT_ONCE):
            expanded[start : start + ROWS_AT_ONCE] = self.terms_.expand(values[start : start + ROWS_AT_ONCE])
        return expanded


def _add_rules(tree: Any, node: int, parent: int, rules: list[Rule]) -> None:
    if tree.children_left[node] < 0:
        return
    for child, above in ((tree.children_left[node], False), (tree.children_right[node], True)):
        rules.append(Rule(parent, int(tree.feature[node]), unlog(tree.threshold[node]), above))
        _add_rules(tree, child, len(rules) - 1, rules)


def _try(
    penalties: tuple[Penalty, ...], values: Matrix, spam: Labels, unseen: Matrix
) -> Iterator[tuple[Penalty, Matrix]]:
    """Each penalty's probabilities for `unseen`. The terms are shared, and each C starts from the last."""
    terms = make_pipeline(Expansion(), _centring())
    train, test = terms.fit_transform(values, spam), terms.transform(unseen)
    for kind in sorted({penalty.kind for penalty in penalties}):
        regression = _regression(kind, tolerance=1e-4)
        for penalty in (penalty for penalty in penalties if penalty.kind == kind):
            yield penalty, regression.set_params(C=penalty.c).fit(train, spam).predict_proba(test)[:, 1]


def _centring() -> StandardScaler:
    """The terms come scaled, and centring them speeds up both solvers."""
    return StandardScaler(with_std=False, copy=False)


def _regression(kind: str, tolerance: float) -> LogisticRegression:
    if kind == "l1":
        return LogisticRegression(
            l1_ratio=1, solver="saga", tol=_SAGA_TOLERANCE, max_iter=1000, warm_start=True, random_state=0
        )
    return LogisticRegression(l1_ratio=0, tol=tolerance, max_iter=1000, warm_start=True)
