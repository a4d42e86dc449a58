"""Remember labelled messages, so that a label can act on near copies without touching any other mail.

A message is remembered as a signature: a one-permutation MinHash of its text grams (Li, Owen and Zhang, 2012)
and a hash of its author and of any signs of forgery. The share of places in which two signatures agree
estimates the share of grams that the texts have in common. No text can be read back. The memory is bounded,
and forgets its oldest labels.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamgate.features.grams import SLOTS
from hamgate.models.columns import DECISIVE_COLUMNS, SIGNAL_COLUMN, Indices, Mask, Row

Signature = NDArray[np.uint16]

SITE = ""
"""The scope of labels that act for everyone. Any other scope is a person's address."""
BINS = 64
WIDTH = BINS + 2
"""The length of a signature. Its last two places are the origin."""
MAX_SITE_LABELS, MAX_OWN_LABELS, MAX_LABELS = 2000, 500, 20_000

_BIN_STARTS = np.arange(SLOTS, 2 * SLOTS, SLOTS // BINS, dtype=np.uint32)
# How many bins must agree. Unrelated texts in one language agree in about 8.
_SAME_AUTHOR, _ANY_AUTHOR = 24, 36
_SHORT_TEXT = 40  # A text with fewer grams than this, such as "Thanks", says too little without its author.
# A message with one of these signals does not count as coming from the same author as one without it.
_WARNINGS = {SIGNAL_COLUMN[name]: name for name in ("DMARC_FAIL", "DMARC_DISOWNED")} | {
    column: name for name, column in SIGNAL_COLUMN.items() if column in DECISIVE_COLUMNS
}


class Remembered(NamedTuple):
    """One label in the memory."""

    scope: str
    label: int
    spam: bool
    signature: Signature


def signature(row: Row) -> Signature:
    """The lowest text gram in each bin, then the origin. A row without grams must not be given."""
    found = np.empty(WIDTH, np.uint16)
    found[:BINS] = row.slots.take(row.slots.searchsorted(_BIN_STARTS), mode="clip")
    origin = [row.author, *sorted([_WARNINGS[column] for column in row.signals if column in _WARNINGS])]
    found[BINS:] = divmod(zlib.crc32(" ".join(origin).encode(errors="replace")), 1 << 16)
    return found


@dataclass(frozen=True, eq=False)
class LabelMemory:
    """Remembered labels, in order of scope and then of age. Changing it returns a new memory."""

    scopes: list[str]
    labels: NDArray[np.int64]
    spam: Mask
    signatures: Signature
    """A column for each label, because comparing along rows is several times as fast."""

    @classmethod
    def of(cls, entries: Iterable[Remembered] = ()) -> Self:
        """The newest of the entries that fit."""
        ordered = sorted(entries, key=lambda entry: (entry.scope, entry.label))
        columns = np.array([entry.signature for entry in ordered], np.uint16).reshape(-1, WIDTH)
        labels = np.array([entry.label for entry in ordered], np.int64)
        spam = np.array([entry.spam for entry in ordered], bool)
        return cls([entry.scope for entry in ordered], labels, spam, columns.T.copy())._bounded()

    def span(self, scope: str) -> slice:
        return slice(bisect_left(self.scopes, scope), bisect_right(self.scopes, scope))

    def copies(self, row: Row, span: slice = slice(0, None)) -> Indices:
        """The places of the remembered messages of which this one is a near copy.

        A copy of ham must have the same author, since phishing copies the text of good mail.
        """
        if not row.split or span.start == span.stop:
            return np.zeros(0, np.intp)
        equal = self.signatures[:, span] == signature(row)[:, None]
        alike = np.add.reduce(equal[:BINS].view(np.uint8), 0, np.uint8)
        [near] = (alike >= _SAME_AUTHOR).nonzero()
        if len(near):
            by_text = (alike[near] >= _ANY_AUTHOR) & (len(row.slots) - row.split >= _SHORT_TEXT)
            by_author = equal[BINS:, near].all(0) & (bool(row.author) | (alike[near] == BINS) | by_text)
            near = near[by_author | by_text & self.spam[span][near]]
        return np.asarray(near + span.start)

    def recall(self, row: Row, scope: str) -> tuple[int, bool] | None:
        """The id and the class of the newest label in this scope that applies to the message."""
        span = self.span(scope)
        if span.start == span.stop or not len(found := self.copies(row, span)):
            return None
        return self.labels.item(found[-1]), self.spam.item(found[-1])

    def vouching(self, row: Row, scope: str) -> int | None:
        """The newest label by which this author is known to set off the same signals in good mail.

        It takes two ham labels, in this scope or from different people, and no spam label.
        """
        if not row.author:
            return None
        [same] = (self.signatures[BINS:] == signature(row)[BINS:, None]).all(0).nonzero()
        scopes = [self.scopes[place] for place in same.tolist()]
        if self.spam[same].any() or (scopes.count(scope) < 2 and len(set(scopes)) < 2):
            return None
        return int(self.labels[same].max())

    def voters(self, row: Row) -> dict[str, bool]:
        """What each person, and SITE, last called a copy of this message. True is spam."""
        return {self.scopes[place]: self.spam.item(place) for place in self.copies(row).tolist()}

    def adding(self, entry: Remembered) -> Self:
        end = self.span(entry.scope).stop
        return type(self)(
            [*self.scopes[:end], entry.scope, *self.scopes[end:]],
            np.insert(self.labels, end, entry.label),
            np.insert(self.spam, end, entry.spam),
            np.insert(self.signatures, end, entry.signature, 1),
        )._bounded([entry.scope])

    def keeping(self, kept: Mask) -> Self:
        if kept.all():
            return self
        scopes = [scope for scope, keep in zip(self.scopes, kept.tolist(), strict=True) if keep]
        return type(self)(scopes, self.labels[kept], self.spam[kept], self.signatures.compress(kept, 1))

    def _bounded(self, scopes: Iterable[str] | None = None) -> Self:
        kept = np.ones(len(self.labels), bool)
        for scope in scopes or set(self.scopes):
            kept[self.span(scope)][: -(MAX_OWN_LABELS if scope else MAX_SITE_LABELS)] = False
        if kept.sum() > MAX_LABELS:
            kept &= self.labels >= np.partition(self.labels[kept], -MAX_LABELS)[-MAX_LABELS]
        return self.keeping(kept)


def agreed(votes: Iterable[bool], spam: bool) -> bool:
    """Whether at least two people, and more than twice as many as dissent, gave this label."""
    given = list(votes)
    return given.count(spam) >= 2 and given.count(spam) > 2 * given.count(not spam)
