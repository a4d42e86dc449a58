"""Varied public good mail, against which every site's model is fitted and guarded.

A site's labels cover only the good mail that it has had so far. The background stands for the rest: notices,
newsletters, business letters and other languages. It ships as counts of hashed grams over groups of at least
20 similar messages, never message by message, and stand-in messages are drawn from those counts.
`python -m benchmarks.background` rebuilds it.
"""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamgate.features import FEATURE_VERSION
from hamgate.features.grams import SLOTS, Slots
from hamgate.models.columns import SIGNAL_COLUMN, SIGNAL_NAMES, Row, Vector

SHIPPED = Path(__file__).with_name("background.npz")
LEAST_GROUP = 20
_DRAWS = 6  # From each group. Twice as many were measured to add nothing.


class Group(NamedTuple):
    """How many of a group's messages have each gram and each signal."""

    source: str
    size: int
    slots: Slots
    counts: NDArray[np.uint8]
    signals: dict[str, int]
    dense: Vector
    """The mean of the messages' dense features."""

    @classmethod
    def of(cls, source: str, rows: Sequence[Row]) -> Self:
        if not LEAST_GROUP <= len(rows) <= np.iinfo(np.uint8).max:
            raise ValueError(f"a group needs from {LEAST_GROUP} to 255 messages, not {len(rows)}")
        slots, counts = np.unique(np.concatenate([row.slots for row in rows]), return_counts=True)
        signals = {name: sum(column in row.signals for row in rows) for name, column in SIGNAL_COLUMN.items()}
        dense = np.mean([row.dense for row in rows], 0)
        return cls(source, len(rows), slots, counts.astype(np.uint8), signals, dense)

    def draw(self, random: np.random.Generator) -> Row:
        """A stand-in message, which has each feature as often as the group's messages do."""
        slots = self.slots[random.random(len(self.slots), np.float32) * self.size < self.counts]
        found = [
            name for name, count in self.signals.items() if count and random.random() * self.size < count
        ]
        signals = [SIGNAL_COLUMN[name] for name in found if name in SIGNAL_COLUMN]
        return Row(self.dense, signals, slots, int(slots.searchsorted(SLOTS)))


class Background(NamedTuple):
    """Stand-in messages, and the source of each."""

    rows: list[Row]
    sources: list[str]

    def without(self, sources: Collection[str]) -> "Background":
        kept = [place for place, source in enumerate(self.sources) if source not in sources]
        return Background([self.rows[place] for place in kept], [self.sources[place] for place in kept])


@cache
def shipped(features: str = "full") -> Background:
    """The same draws on every call and every node. The 57 features alone have no background."""
    groups, random = load(SHIPPED) if features == "full" else [], np.random.default_rng(0)
    each = [group for group in groups for _ in range(_DRAWS)]
    return Background([group.draw(random) for group in each], [group.source for group in each])


def save(groups: Sequence[Group], path: Path) -> None:
    steps = np.concatenate([np.diff(group.slots, prepend=0) for group in groups]).astype("<u4")
    np.savez_compressed(
        path,
        feature_version=FEATURE_VERSION,
        sources=[group.source for group in groups],
        sizes=[group.size for group in groups],
        lengths=[len(group.slots) for group in groups],
        steps=steps.view(np.uint8).reshape(-1, 4).T.copy(),  # Bytes of equal rank compress best together.
        counts=np.concatenate([group.counts for group in groups]),
        signal_names=SIGNAL_NAMES,
        signals=[[group.signals[name] for name in SIGNAL_NAMES] for group in groups],
        dense=np.array([group.dense for group in groups], np.float16),
    )


def load(path: Path) -> list[Group]:
    with np.load(path) as saved:
        ends, names = saved["lengths"].cumsum()[:-1], saved["signal_names"].tolist()
        steps = np.split(saved["steps"].T.copy().view("<u4").ravel(), ends)
        columns = (
            saved["sources"].tolist(),
            saved["sizes"].tolist(),
            [each.cumsum(dtype=np.uint32) for each in steps],
            np.split(saved["counts"], ends),
            [dict(zip(names, counts, strict=True)) for counts in saved["signals"].tolist()],
            saved["dense"].astype(np.float64),
        )
    return [Group(*fields) for fields in zip(*columns, strict=True)]
