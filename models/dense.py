"""Log, spline and interaction terms of a few non-negative columns, for a logistic model. numpy only.

Every term can be named in words, so a score stays a sum of reasons. The families are scaled against
each other rather than each term to unit variance: that would blow up the rare terms, which have the
least evidence, and free them from the penalty. The constants were chosen by cross-validation on
Spambase's training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Indices = NDArray[np.intp]

_OFFSET = 0.1  # About the smallest percentage that a word reaches in a message.
_LOG_SCALE, _PRESENCE_SCALE, _PAIR_SCALE, _RULE_SCALE = 0.3, 0.5, 1.3, 0.2
_SEGMENTS = 3
NO_PARENT = -1
ROWS_AT_ONCE = 64  # For callers of `expand`: a row has thousands of terms.


class Rule(NamedTuple):
    """True where `column` is above (or else at most) `cut`, and the earlier rule `parent` is true."""

    parent: int
    column: int
    cut: float
    above: bool


def logs(values: Matrix) -> Matrix:
    """A log scale on which zero stays zero."""
    return np.log1p(values / _OFFSET)


def unlog(value: float) -> float:
    return float(np.expm1(value)) * _OFFSET


@dataclass(frozen=True)
class Terms:
    """What was learned about the columns. All but the rules' cuts are on the scale of `logs`."""

    spread: Matrix
    high: Matrix
    usual: Matrix
    segment_column: Indices
    segment_start: Matrix
    segment_end: Matrix
    rule_parent: Indices
    rule_column: Indices
    rule_cut: Matrix
    rule_above: NDArray[np.bool_]

    @classmethod
    def fit(cls, values: Matrix, rules: Sequence[Rule] = ()) -> Self:
        scaled = logs(values)
        high = np.array([np.quantile(c[c > 0], 0.9) if c.any() else 1.0 for c in scaled.T])
        knots = [_knots(column) for column in scaled.T]
        return cls(
            spread=np.where(np.ptp(scaled, axis=0) > 0, scaled.std(axis=0), 1.0),
            high=high,
            usual=np.minimum(scaled / high, 1).mean(axis=0),
            segment_column=np.repeat(np.arange(len(knots)), [len(k) - 1 for k in knots]),
            segment_start=np.concatenate([k[:-1] for k in knots]),
            segment_end=np.concatenate([k[1:] for k in knots]),
            rule_parent=np.array([rule.parent for rule in rules], dtype=np.intp),
            rule_column=np.array([rule.column for rule in rules], dtype=np.intp),
            rule_cut=np.array([rule.cut for rule in rules], dtype=np.float64),
            rule_above=np.array([rule.above for rule in rules], dtype=bool),
        )

    def expand(self, values: Matrix) -> Matrix:
        """A row of terms for each row of values, in the order of `names`."""
        scaled = logs(values)
        along = (scaled[:, self.segment_column] - self.segment_start) / (
            self.segment_end - self.segment_start
        )
        unusual = np.minimum(scaled / self.high, 1) - self.usual
        first, second = self._pairs
        return np.hstack(
            [
                scaled * (_LOG_SCALE / self.spread),
                (values > 0) * _PRESENCE_SCALE,
                np.clip(along, 0, 1),
                (unusual * _PAIR_SCALE).take(first, axis=1) * unusual.take(second, axis=1),
                self._matches(values) * _RULE_SCALE,
            ]
        )

    def names(self, columns: Sequence[str]) -> list[str]:
        segments = zip(self.segment_column, self.segment_start, self.segment_end, strict=True)
        pairs = zip(*self._pairs, strict=True)
        rules: list[str] = []
        for rule in map(Rule, self.rule_parent, self.rule_column, self.rule_cut, self.rule_above):
            test = f"{columns[rule.column]} {'>' if rule.above else '<='} {rule.cut:.4g}"
            rules.append(test if rule.parent == NO_PARENT else f"{rules[rule.parent]} and {test}")
        return [
            *(f"log {column}" for column in columns),
            *(f"any {column}" for column in columns),
            *(f"{columns[c]} from {unlog(start):.4g} to {unlog(end):.4g}" for c, start, end in segments),
            *(f"{columns[first]} with {columns[second]}" for first, second in pairs),
            *rules,
        ]

    def by_column(self, amounts: Matrix) -> Matrix:
        """Share out an amount for each term among the columns, equally where a term has several."""
        width = len(self.spread)
        ends = np.cumsum([width, width, len(self.segment_column), len(self._pairs[0])])
        logged, present, segments, pairs, rules = np.split(amounts, ends)
        shares = logged + present + np.bincount(self.segment_column, segments, width)
        for columns in self._pairs:
            shares += np.bincount(columns, pairs / 2, width)
        for matched, tested in self._tests:
            shares += np.bincount(self.rule_column[tested], rules[matched] / self._lengths[matched], width)
        return np.asarray(shares)

    @cached_property
    def _pairs(self) -> tuple[Indices, ...]:
        return np.triu_indices(len(self.spread), 1)

    @cached_property
    def _tests(self) -> list[tuple[Indices, Indices]]:
        """Rules paired with themselves, then with their parents, then their grandparents, and so on."""
        steps = []
        rules = above = np.arange(len(self.rule_parent))
        while len(rules):
            steps.append((rules, above))
            above = self.rule_parent[above]
            rules, above = rules[above != NO_PARENT], above[above != NO_PARENT]
        return steps

    @cached_property
    def _lengths(self) -> Indices:
        return np.bincount(np.concatenate([rules for rules, _ in self._tests]))

    @cached_property
    def _leaps(self) -> list[Indices]:
        """Each rule's ancestor 1, 2, 4... steps up, or its topmost: a few gathers cover any depth."""
        leaps = [np.where(self.rule_parent == NO_PARENT, np.arange(len(self.rule_parent)), self.rule_parent)]
        while 2 ** len(leaps) < len(self._tests):
            leaps.append(leaps[-1][leaps[-1]])
        return leaps

    def _matches(self, values: Matrix) -> NDArray[np.bool_]:
        matches: NDArray[np.bool_] = (
            values.take(self.rule_column, axis=1) > self.rule_cut
        ) == self.rule_above
        for leap in self._leaps:
            matches &= matches.take(leap, axis=1)
        return matches


def _knots(column: Matrix) -> Matrix:
    """Knots of a linear spline, at quantiles of the values that are not zero.

    The spline is flat past its last knot. A column that is never zero has more rows to learn from,
    and gets twice the segments.
    """
    present = column[column > 0]
    if not present.size:
        return np.zeros(1)
    segments = _SEGMENTS * (2 if present.size == column.size else 1)
    return np.unique([column.min(), *np.quantile(present, np.linspace(0, 0.98, segments + 1)[1:])])
