"""Everything that a refit learns from, in one list: labels, presumed ham and the background.

Copies of a message are merged, and their labels are settled into one. The order is that of arrival within
each kind, so that a stretch of the list is a stretch of time.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamgate.models.background import Background
from hamgate.models.columns import DECISIVE_COLUMNS, Indices, Mask, Row
from hamgate.models.memory import LabelMemory, Remembered, agreed, signature
from hamgate.models.sample import Example

FOLDS = 4


class Kind(IntEnum):
    """Where a message comes from, and so how far its class can be believed."""

    SPAM = 0
    HAM = 1
    SENT = 2
    PRESUMED = 3
    BACKGROUND = 4


class Evidence(NamedTuple):
    """Messages, with an array for each thing that is known of them."""

    rows: list[Row]
    kind: NDArray[np.int_]
    fold: Indices
    """A stretch of time, so that few campaigns span two folds, or whole sources of the background."""
    lone_reporter: NDArray[np.str_]
    """The person on whose word alone a label rests, or ""."""
    fitted: Mask
    """Whether the live model has learned from the message."""

    @classmethod
    def gather(cls, labels: Sequence[Example], presumed: Sequence[Example], background: Background) -> Self:
        """`labels` must be settled, and hold at least one spam."""
        kinds = [Kind.SPAM if x.spam else Kind.SENT if x.outgoing else Kind.HAM for x in labels]
        kinds += [Kind.PRESUMED] * len(presumed) + [Kind.BACKGROUND] * len(background.rows)
        kind, fold = np.array(kinds, int), np.zeros(len(kinds), np.intp)
        for members in (kind == each for each in Kind):
            fold[members] = np.arange(members.sum()) * FOLDS // max(members.sum(), 1)
        # Rescues come in runs of one kind. They must teach each other, or they would set the threshold.
        fold[kind == Kind.HAM] = np.arange(np.sum(kind == Kind.HAM)) % FOLDS
        fold[kind == Kind.BACKGROUND] = np.unique(background.sources, return_inverse=True)[1] % FOLDS
        site, public = [*labels, *presumed], addressed(background.rows, [x for x in labels if x.spam])
        reporters = np.array([x.reporter for x in site] + [""] * len(public))
        fitted = np.array([x.fitted for x in site] + [True] * len(public))
        return cls([x.row for x in site] + public, kind, fold, reporters, fitted)

    @property
    def spam(self) -> Mask:
        return self.of(Kind.SPAM)

    @property
    def decided(self) -> Mask:
        """Whether a decisive signal flags the message, whatever a refit makes of it."""
        return np.array([not DECISIVE_COLUMNS.isdisjoint(row.signals) for row in self.rows])

    def of(self, *kinds: Kind) -> Mask:
        return np.isin(self.kind, kinds)


def addressed(rows: Sequence[Row], spam: Sequence[Example]) -> list[Row]:
    """Address the background as the spam was addressed, or the site's own addresses would count as spam."""
    result = []
    for row, choice in zip(rows, np.random.default_rng(0).integers(len(spam), size=len(rows)), strict=True):
        header = np.union1d(row.header, spam[choice].addressing)
        result.append(row._replace(slots=np.concatenate([header, row.slots[row.split :]]), split=len(header)))
    return result


def identity(row: Row) -> bytes:
    """The same for copies of a message, whatever happened to their headers on the way."""
    content = row.slots[row.split :] if row.split else row.dense.astype(np.float16)
    return hashlib.blake2b(content.tobytes() + row.author.encode(errors="replace"), digest_size=12).digest()


def unlabelled(traffic: Iterable[Example], labels: Iterable[Example]) -> list[Example]:
    """One of each set of copies in the traffic, unless someone has labelled it."""
    labelled = {identity(example.row) for example in labels}
    distinct = {identity(example.row): example for example in traffic}
    return [example for name, example in distinct.items() if name not in labelled]


def own_labels(labels: Iterable[Example]) -> list[Remembered]:
    """The labels that people gave, each to be remembered for its reporter."""
    theirs = (x for x in labels if x.reporter and x.row.split and not x.outgoing)
    return [Remembered(x.reporter, x.label, x.spam, signature(x.row)) for x in theirs]


def settle(labels: Sequence[Example]) -> list[Example]:
    """One label for each message, in order of arrival. It keeps its reporter only if nobody supports it.

    The newest label with support wins. Without one, the newest wins unless people disagree.
    """
    memory = LabelMemory.of(own_labels(labels))
    copies: dict[bytes, list[Example]] = defaultdict(list)
    for example in sorted(labels, key=lambda example: example.label):
        copies[identity(example.row)].append(example)
    settled = []
    for given in copies.values():
        votes = {x.reporter: x.spam for x in given if x.reporter}
        nearby = {**memory.voters(given[0].row), **votes} if votes else {}
        if supported := [x for x in given if not x.reporter or agreed(nearby.values(), x.spam)]:
            settled.append(supported[-1]._replace(reporter=""))
        elif len(set(votes.values())) == 1:
            settled.append(given[-1])
    return sorted(settled, key=lambda example: example.arrived)
