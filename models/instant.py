"""Learning from one label at a time, between refits.

A person's label is remembered for that person, and acts on near copies of the message. A label acts for
everyone if an admin gave it or colleagues agree on it. It is then remembered for the site, and it also moves
the weights of the message's uncommon grams (the passive-aggressive rule), as far as the guard allows.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hamgate.models.columns import FIGURES, GRAMS, Row, gram_value
from hamgate.models.memory import SITE, Remembered, agreed, signature
from hamgate.models.model import Model
from hamgate.models.sample import Example
from hamgate.models.thresholds import CLEARLY_GOOD, JUST_TAGGED

if TYPE_CHECKING:
    from hamgate.models.guard import StepGuard

# The log odds to which a step moves its message. The memory does the rest for near copies.
_SPAM_TARGET, _HAM_TARGET = 3.5, -2.0
_HEADER_SHARE = 0.5  # A site's mail has more in common in its headers than in its text.
_LEAST_NOVELTY = 0.3  # This keeps a step small when a message has few uncommon grams to carry it.
_FIGURES_STEP = 0.25  # All mail shares the 57, so one label may move them only a little.


class InstantLearner:
    """Takes labels in order. `model` is the result so far, and the model given is not changed."""

    def __init__(self, model: Model, make_guard: Callable[[Model], "StepGuard"]) -> None:
        """`make_guard` is slow, so it is called only when the first step is needed."""
        self.model = replace(model, weights=model.weights.copy(), meta={"known_ham": 0, **model.meta})
        self._make_guard = make_guard

    @cached_property
    def _guard(self) -> "StepGuard":
        return self._make_guard(self.model)

    def learn(self, example: Example) -> None:
        if example.outgoing:  # Nothing like it will arrive, so it waits for the refit.
            return
        if example.reporter:
            self.remember(example, example.reporter)
            if not self._has_support(example):
                return
        self.model.meta["known_ham"] += not example.spam
        total, _, adjustments = self.model.evaluate(example.row)
        by_weights = total - sum(reason.weight for reason in adjustments if reason.label is not None)
        if example.spam:
            settled, wanted = total >= JUST_TAGGED, max(_SPAM_TARGET - by_weights, 0.0)
        else:
            settled, wanted = total <= CLEARLY_GOOD, min(_HAM_TARGET - by_weights, 0.0)
        if wanted:
            self._step(example, wanted)
        if wanted or not settled:
            self.remember(example, SITE)

    def remember(self, example: Example, scope: str) -> None:
        """Make the label act on near copies within this scope, and on nothing else."""
        if example.row.split:
            entry = Remembered(scope, example.label, example.spam, signature(example.row))
            self.model = replace(self.model, memory=self.model.memory.adding(entry))

    def _has_support(self, example: Example) -> bool:
        votes = self.model.memory.voters(example.row)
        return agreed((spam for scope, spam in votes.items() if scope != SITE), example.spam)

    def _step(self, example: Example, wanted: float) -> None:
        row = example.row
        if not row.split:
            self._step_figures(row, float(np.clip(wanted, -_FIGURES_STEP, _FIGURES_STEP)))
            return
        counts = row.split, len(row.slots) - row.split
        values = np.repeat([gram_value(count) for count in counts], counts)
        direction = values * self._guard.rarity(row.slots)
        direction[: row.split] *= _HEADER_SHARE
        direction[row.slots.searchsorted(example.addressing)] = 0
        direction /= max(direction @ values, _LEAST_NOVELTY)
        step = self._guard.allow(row.slots, direction, wanted, self.model.meta["known_ham"])
        self.model.weights[GRAMS][row.slots] += step * direction

    def _step_figures(self, row: Row, move: float) -> None:
        figures = row.dense[FIGURES]
        self.model.weights[FIGURES] += move * figures / max(1.0, figures.dot(figures))
