"""The first day: each source is scored by a starter that was neither fitted nor calibrated on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.tables import print_table
from hamgate.models.thresholds import DEFAULT_QUARANTINE, DEFAULT_TAG
from hamgate.models.training.starter import Sources


class LeftOut(NamedTuple):
    source: str
    label: str
    messages: int
    tagged: int
    """Those that are quarantined count too."""
    quarantined: int
    mean: float
    """Of the probabilities."""


def left_out(sources: Sources) -> Iterator[LeftOut]:
    table = sources.table
    for label in "ham", "spam":
        for name in sorted(sources.names):
            chosen = np.flatnonzero((sources.source == name) & (table.spam == (label == "spam")))
            if len(chosen):
                found = expit(table.scores(sources.starter(frozenset([name])).weights, chosen))
                tagged, quarantined = (
                    int((found >= limit).sum()) for limit in (DEFAULT_TAG, DEFAULT_QUARANTINE)
                )
                yield LeftOut(name, label, len(chosen), tagged, quarantined, float(found.mean()))


def report(sources: Sources) -> None:
    lines = [(*x[:3], f"{x.tagged} ({x.tagged / x.messages:.1%})", x.quarantined) for x in left_out(sources)]
    print_table("Cold start", ["Source left out", "Class", "Messages", "Tagged", "Quarantined"], lines)
