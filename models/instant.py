"""Learning from one label at a time, between refits.

A label moves the message's grams just far enough to put it on the right side by a margin (the
passive-aggressive rule). Two allowances, both in log odds, bound the harm that labels can do:

- Each reporter's, which refills with time. An admin has no limit.
- The site's, for moves towards spam, which ham labels refill. Spam shares many grams with the site's good
  mail, so spam labels alone would soon flag everything. Past it, a label teaches only the text's sketch,
  which catches near copies and nothing else.
"""

from dataclasses import dataclass, field

import numpy as np

from hamgate.features import grams
from hamgate.models.columns import BASE, FIGURES, HEADER, SKETCH, TEXT, Row, Weights, gram_value, log_odds
from hamgate.models.sample import Sample

SPAM_MARGIN = 4.5  # Just under the default quarantine threshold.
HAM_MARGIN = 3.5
REPORTER_ALLOWANCE = 16.0
"""For each class, and also what a day refills: two or three full corrections."""
FIRST_CREDIT, CREDIT_PER_HAM, MAX_CREDIT = 8.0, 6.0, 60.0
_DENSE_STEP = 0.25  # All mail shares the 57, so one label may move them only a little.
_IN_COMMON, _MAX_OFFSET = 0.12, 2.0
_HEADER_SHARE = 0.35  # A site's mail has more in common in its headers than in its text.
_DAY = 86400


@dataclass
class Ledger:
    """What instant learning has used up since the last refit."""

    credit: float = FIRST_CREDIT
    """What is left of the site's allowance."""
    spent: dict[str, list[float]] = field(default_factory=dict)
    """By class and reporter: how much, as of when."""
    offset: float = 0.0
    """How far the base has been lowered."""
    sketched: bool = False

    def allow(self, sample: Sample, wanted: float) -> float:
        """As much of a move as the reporter may still make."""
        if not sample.reporter or not wanted:
            return wanted
        key = f"{'spam' if sample.spam else 'ham'} {sample.reporter}"
        spent, then = self.spent.get(key, (0.0, 0.0))
        now = max(sample.labelled, then)
        spent = max(0.0, spent - (now - then) / _DAY * REPORTER_ALLOWANCE)
        allowed = max(0.0, min(wanted, REPORTER_ALLOWANCE - spent))
        self.spent[key] = [spent + allowed, now]
        return allowed


def learn(weights: Weights, ledger: Ledger, row: Row, sample: Sample) -> None:
    score = log_odds(row, weights, ledger.sketched)
    wanted = max(0.0, SPAM_MARGIN - score if sample.spam else HAM_MARGIN + score)
    move = ledger.allow(sample, wanted if row.split else min(wanted, _DENSE_STEP))
    if not sample.spam:
        ledger.credit = min(MAX_CREDIT, ledger.credit + CREDIT_PER_HAM + move)
        _shift(weights, ledger, row, -move)
        return
    broad = min(move, ledger.credit)
    ledger.credit -= broad
    _shift(weights, ledger, row, broad)
    if move > broad and row.split:
        slots, values = grams.sketch(row.text)
        np.add.at(weights[SKETCH], slots, (move - broad) * values)
        ledger.sketched = True


def _shift(weights: Weights, ledger: Ledger, row: Row, move: float) -> None:
    """Change the message's log odds by `move`.

    Any two messages share about an eighth of their grams, so the base moves the other way by that much. The
    bound keeps it from running away where mail has less in common.
    """
    if not move:
        return
    if not row.split:
        figures = row.dense[FIGURES]
        weights[FIGURES] += move * figures / max(1.0, figures.dot(figures))
        return
    offset = max(-_MAX_OFFSET, min(ledger.offset + _IN_COMMON * move, _MAX_OFFSET)) - ledger.offset
    ledger.offset += offset
    weights[BASE] -= offset
    move += offset
    for slots, block, share in (row.header, HEADER, _HEADER_SHARE), (row.text, TEXT, 1 - _HEADER_SHARE):
        weights[block][slots] += move * share * gram_value(len(slots))
