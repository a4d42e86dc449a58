"""What each family of features adds: everything is fitted again without it. No test split is read."""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.cold import left_out
from benchmarks.accuracy.mail import CORPORA, training_mail
from benchmarks.accuracy.validation import errors, unacquainted, validate
from benchmarks.tables import print_table
from hamgate.features.grams import SLOTS
from hamgate.features.signals import FAMILIES
from hamgate.models.columns import FIGURES, NAMED, SIGNAL_NAMES, Row
from hamgate.models.evaluation import measure
from hamgate.models.thresholds import DEFAULT_TAG
from hamgate.models.training.starter import Sources
from hamgate.models.training.table import Table

Change = Callable[[Row], Row]
_COMMERCIAL = ("markup", "moralmunky", "spamassassin-hard")
_ONE_SLOT = np.zeros(1, np.uint32)  # A block is never empty.


def report(sources: Sources) -> None:
    tables = {name: Table.read(training_mail(name)) for name in CORPORA}
    changes: dict[str, Change] = {
        "Nothing": lambda row: row,
        "Header grams": lambda row: row._replace(slots=np.r_[_ONE_SLOT, row.slots[row.split :]], split=1),
        "Text grams": lambda row: row._replace(slots=np.r_[row.header, _ONE_SLOT + SLOTS]),
        "The 57": _without_figures,
        "All signals": lambda row: row._replace(signals=[]),
    }
    for family in FAMILIES:
        changes[f"`{family.__name__.rpartition('.')[2]}`"] = _without_signals(set(family.SIGNALS))
    lines = []
    for label, change in changes.items():
        changed = copy.copy(sources)  # The copy keeps the fits to the text, which take most of the time.
        changed.table = _changed(sources.table, change)
        if label in ("Text grams", "The 57"):
            changed = Sources(changed.table)
        lines.append((label, *_figures(changed, {name: _changed(t, change) for name, t in tables.items()})))
    cold = ["Cold: ham tagged", "Cold: spam tagged", "Cold: mean score of commercial ham"]
    trained = [f"{name}: {figure}" for name in CORPORA for figure in ("errors", "log loss")]
    print_table("Families of features", ["Without", *cold, *trained], lines)


def _figures(sources: Sources, tables: dict[str, Table]) -> list[object]:
    cold = list(left_out(sources))
    figures: list[object] = [sum(x.tagged for x in cold if x.label == label) for label in ("ham", "spam")]
    figures.append(f"{np.mean([x.mean for x in cold if x.source in _COMMERCIAL]):.3f}")
    for name, table in tables.items():
        metrics = measure(*validate(name, table, unacquainted(sources, name)), DEFAULT_TAG)
        figures += errors(metrics), f"{metrics.log_loss:.4f}"
    return figures


def _changed(table: Table, change: Change) -> Table:
    return replace(table, rows=[change(row) for row in table.rows])


def _without_figures(row: Row) -> Row:
    dense = row.dense.copy()
    dense[FIGURES] = 0
    return row._replace(dense=dense)


def _without_signals(names: set[str]) -> Change:
    columns = {NAMED.start + SIGNAL_NAMES.index(name) for name in names}
    return lambda row: row._replace(signals=[column for column in row.signals if column not in columns])
