"""Refit a model from all the labels, and decide whether it may go live.

A trial model is fitted without some of the mail and judged on it. If it passes, the same recipe is fitted
on everything. The same samples always give the same result.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hamgate.models import instant
from hamgate.models.model import Model, logistic
from hamgate.models.sample import Sample
from hamgate.models.training import gate
from hamgate.models.training.local import Trainer
from hamgate.models.training.table import Table

# The live model may be the starter, which flags next to nothing, so the first tolerance is wide.
_LATER_HAM_TOLERANCE, _OLDER_HAM_TOLERANCE = 0.05, 0.002
# The trial lacks the latest labels, and staying with the starter wastes them all, so a first refit has more.
_LOSS_SLACK, _FIRST_LOSS_SLACK = 0.01, 0.1


class HeldOut(NamedTuple):
    """Later mail that neither model has learned from, with each one's probabilities."""

    labels: list[bool]
    candidate: list[float]
    live: list[float]


class Refit(NamedTuple):
    model: Model
    """The live model, if the candidate was not promoted."""
    promoted: bool
    reason: str
    ham: int
    spam: int
    held_out: HeldOut | None


def refit(samples: Iterable[Sample], live: Model, *, features: str = "full") -> Refit:
    """`live` is the last refit or the starter, without what it has learned instantly."""
    return refit_table(Table.read(samples, features), live, Model.starter(features))


def refit_table(table: Table, live: Model, starter: Model) -> Refit:
    ham, spam = int((~table.spam).sum()), int(table.spam.sum())
    if objection := gate.lacking(ham, spam):
        return Refit(live, False, objection, ham, spam, None)
    trainer = Trainer(table, starter.weights)
    objection, held_out = _try(trainer, live if live.features == table.features else starter)
    if objection := _check_reporters(trainer) or objection:
        return Refit(live, False, objection, ham, spam, held_out)
    everything = np.arange(ham + spam)
    blend = trainer.blend(everything)
    ledger = instant.Ledger(min(instant.MAX_CREDIT, instant.CREDIT_PER_HAM * ham))
    model = Model(table.features, blend.fold(trainer.fit(everything)), ledger=ledger)
    reason = f"Fitted on {ham} ham and {spam} spam; the starter's weight is {blend.models[0]:.2f}."
    return Refit(model, True, reason, ham, spam, held_out)


def _check_reporters(trainer: Trainer) -> str | None:
    table = trainer.table
    suspect = gate.mass_reports(table)
    reports, others = np.flatnonzero(suspect), np.flatnonzero(~suspect)
    if not len(reports) or gate.lacking((~table.spam).sum(), table.spam[others].sum()):
        return None
    scores = table.scores(trainer.uncalibrated(others), reports)
    return gate.disputed([table.reporters[index] for index in reports], scores)


def _try(trainer: Trainer, live: Model) -> tuple[str | None, HeldOut | None]:
    """The objection to a trial model, if any. Afterwards every message has a held-out score."""
    table = trainer.table
    later, known = gate.later_mail(table), gate.known_ham(table)
    held = np.union1d(later, known)
    rest = np.setdiff1d(np.arange(len(table.rows)), held)
    trainer.cross_validate(rest)
    if not len(held):
        return None, None
    blend = trainer.blend(rest)
    trial = blend.fold(trainer.fit(rest, held))
    ours, theirs, spam = table.scores(trial, later), table.scores(live.weights, later), table.spam[later]
    slack = _LOSS_SLACK if table.fitted.any() else _FIRST_LOSS_SLACK
    objection = gate.worse(ours, theirs, spam, trainer.capped[later], slack)
    objection = objection or gate.flags_ham(
        ours[~spam], theirs[~spam], _LATER_HAM_TOLERANCE, "the live model"
    )
    if len(known) and not objection:
        # The live model has learned all the older ham, so a fit that leaves out the same part stands in.
        before = blend.fold(trainer.fit(rest[table.fitted[rest]]))
        older = np.flatnonzero(table.fitted & ~table.spam)
        scores = table.scores(trial, older), table.scores(before, older)
        objection = gate.flags_ham(*scores, _OLDER_HAM_TOLERANCE, "a model without the new labels")
    held_out = HeldOut(spam.tolist(), [*map(logistic, ours)], [*map(logistic, theirs)])
    return objection, held_out if len(later) else None
