"""Lay out the site's own mail as bar charts.

Places are percentages of the chart's box, so a chart fills any width while its text keeps its size.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from hamgate.daemon.core.decision import ACTIONS
from hamgate.daemon.core.text import counted
from hamgate.daemon.web.wording import FATES

Ticks = list[tuple[float, str]]
"""Places along an axis, each with its text."""


class Period(NamedTuple):
    """A stretch of time that ends now, and how to divide it into bars."""

    title: str
    days: int
    hours_per_bar: int
    label_format: str
    bars_per_label: int

    def start(self, now: float) -> float:
        return now - self.days * 86400


PERIODS = {
    "day": Period("24 hours", 1, 1, "%H:%M", 6),
    "week": Period("7 days", 7, 6, "%a", 4),
    "month": Period("30 days", 30, 24, "%d %b", 7),
}


class Bar(NamedTuple):
    """One rectangle. Its kind, an action or a fate, gives its colour."""

    kind: str
    x: float
    width: float
    bottom: float
    height: float
    hint: str


class Chart(NamedTuple):
    """All that the `bars` macro draws."""

    bars: list[Bar]
    x_ticks: Ticks
    y_ticks: Ticks
    thresholds: Ticks
    messages: int


def volume(by_hour: Mapping[int, Counter[str]], period: Period, now: float) -> Chart:
    """Mail over time. Bars follow the local clock, so the first and the last are partial."""
    first, step = _bar_start(period.start(now), period), timedelta(hours=period.hours_per_bar)
    starts = [first + step * index for index in range((_bar_start(now, period) - first) // step + 1)]
    counts: dict[datetime, Counter[str]] = defaultdict(Counter)
    for hour, fates in by_hour.items():
        counts[min(max(_bar_start(hour * 3600, period), first), starts[-1])].update(fates)
    ticks, width = _round_ticks(max(counts[start].total() for start in starts)), 100 / len(starts)
    bars, labels = [], []
    for index, start in enumerate(starts):
        bottom = 0.0
        for fate in filter(counts[start].get, FATES):
            height = 100 * counts[start][fate] / ticks[-1]
            hint = f"{start:%a %d %b, %H:%M}: {counted(counts[start][fate])}, {FATES[fate].lower()}"
            bars.append(Bar(fate, (index + 0.14) * width, 0.72 * width, bottom, height, hint))
            bottom += height
        if (start.toordinal() * 24 + start.hour) // period.hours_per_bar % period.bars_per_label == 0:
            labels.append(((index + 0.5) * width, start.strftime(period.label_format)))
    y_ticks = [(100 * tick / ticks[-1], _short(tick)) for tick in ticks]
    return Chart(bars, labels, y_ticks, [], sum(fates.total() for fates in counts.values()))


def scores(by_percent: Mapping[int, Counter[str]], thresholds: Mapping[str, float | None]) -> Chart:
    """Mail by its score, on a log scale, since nearly all of it lies at the two ends.

    Each bar is divided in proportion to the actions that were really decided.
    """
    scored = {percent: actions for percent, actions in by_percent.items() if percent >= 0}
    decades = len(str(max((actions.total() for actions in scored.values()), default=1) - 1))

    def height(count: int) -> float:
        return 100 * (math.log10(count) + 0.4) / (decades + 0.4)

    bars = []
    for percent, actions in scored.items():
        bottom = 0.0
        for action in filter(actions.get, ACTIONS):
            share = height(actions.total()) * actions[action] / actions.total()
            hint = f"{percent}% to {percent + 1}%: {counted(actions[action])} to {action}"
            bars.append(Bar(action, percent + 0.1, 0.8, bottom, share, hint))
            bottom += share
    return Chart(
        bars,
        x_ticks=[(place, f"{place}%") for place in range(0, 101, 25)],
        y_ticks=[(0, ""), *((height(10**power), _short(10**power)) for power in range(decades + 1))],
        thresholds=[
            (100 * cut, f"{name} {100 * cut:g}%") for name, cut in thresholds.items() if cut is not None
        ],
        messages=sum(actions.total() for actions in by_percent.values()),
    )


def _short(count: float) -> str:
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count / 1e3:g}k" if count >= 1e3 else f"{count:g}"


def _round_ticks(most: int) -> range:
    """Go from 0 to a round number that is at least `most`, in up to four steps."""
    steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step = next(step for step in steps if step * 4 >= most)
    return range(0, max(most, 1) + step, step)


def _bar_start(moment: float, period: Period) -> datetime:
    local = datetime.fromtimestamp(moment)
    return local.replace(
        hour=local.hour - local.hour % period.hours_per_bar, minute=0, second=0, microsecond=0
    )
