"""The first day: each source is scored by a starter that was neither fitted nor calibrated on it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.tables import print_table
from hamgate.models.thresholds import DEFAULT_QUARANTINE, DEFAULT_TAG
from hamgate.models.training.starter import INVENTED, Sources


class LeftOut(NamedTuple):
    """What became of one class of one source."""

    source: str
    label: str
    messages: int
    tagged: int
    """Those that are quarantined count too."""
    quarantined: int
    mean: float
    """The mean probability of spam."""


def left_out(sources: Sources, names: Iterable[str] = ()) -> Iterator[LeftOut]:
    """The results for these sources, or for all of them."""
    table = sources.table
    for name in sorted(names or sources.names - {INVENTED}):
        weights = sources.starter(frozenset([name])).weights
        for label in "ham", "spam":
            chosen = np.flatnonzero((sources.source == name) & (table.spam == (label == "spam")))
            if len(chosen):
                found = expit(table.scores(weights, chosen))
                tagged, held = (int((found >= limit).sum()) for limit in (DEFAULT_TAG, DEFAULT_QUARANTINE))
                yield LeftOut(name, label, len(chosen), tagged, held, float(found.mean()))


def report(sources: Sources) -> None:
    results = sorted(left_out(sources), key=lambda result: result.label)
    lines = [(*x[:3], f"{x.tagged} ({x.tagged / x.messages:.1%})", x.quarantined) for x in results]
    print_table("Cold start", ["Source left out", "Class", "Messages", "Tagged", "Quarantined"], lines)
