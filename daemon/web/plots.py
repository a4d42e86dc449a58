"""The site's own mail as bar charts, from the hourly tallies.

Places are percentages of the chart's box, so it fills any width while its text keeps its size.
"""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from hamgate.daemon.core.decision import ACTIONS, Bands
from hamgate.daemon.core.text import counted
from hamgate.daemon.installation import Installation

SharedValues = list[tuple[float, str]]


class Period(NamedTuple):
    title: str
    bars: int
    hours: int
    """In each bar."""
    label: str
    labelled: int
    """Every so many bars."""

    @property
    def seconds(self) -> int:
        return self.bars * self.hours * 3600


PERIODS = {
    "day": Period("24 hours", 24, 1, "%H:%M", 6),
    "week": Period("7 days", 28, 6, "%a", 4),
    "month": Period("30 days", 30, 24, "%d %b", 7),
}


class Bar(NamedTuple):
    action: str
    x: float
    width: float
    bottom: float
    height: float
    hint: str


class Chart(NamedTuple):
    bars: list[Bar]
    across: SharedValues
    up: SharedValues
    rules: SharedValues
    totals: Counter[str]
    """Messages by action."""


def _short(count: float) -> str:
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count / 1e3:g}k" if count >= 1e3 else f"{count:g}"


def _ticks(most: int) -> range:
    """From 0 to a round number that is at least `most`, in up to four steps."""
    steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step = next(step for step in steps if step * 4 >= most)
    return range(0, max(most, 1) + step, step)


def _start(moment: float, period: Period) -> datetime:
    """Of the bar that holds this moment, by the local clock."""
    local = datetime.fromtimestamp(moment)
    return local.replace(hour=local.hour - local.hour % period.hours, minute=0, second=0, microsecond=0)


def volume(installation: Installation, period: Period) -> Chart:
    now, step = time.time(), timedelta(hours=period.hours)
    starts = [_start(now, period) - step * back for back in reversed(range(period.bars))]
    counts: dict[datetime, Counter[str]] = defaultdict(Counter)
    for hour, action, messages in installation.store.history.totals(starts[0].timestamp(), "hour", "action"):
        counts[_start(hour * 3600, period)][action] += messages
    ticks = _ticks(max(counts[start].total() for start in starts))
    chart = Chart([], [], [(100 * tick / ticks[-1], _short(tick)) for tick in ticks], [], Counter())
    width = 100 / period.bars
    for index, start in enumerate(starts):
        bottom = 0.0
        for action in filter(counts[start].get, ACTIONS):
            height = 100 * counts[start][action] / ticks[-1]
            hint = f"{start:%a %d %b, %H:%M}: {counted(counts[start][action])} to {action}"
            chart.bars.append(Bar(action, (index + 0.14) * width, 0.72 * width, bottom, height, hint))
            bottom += height
        chart.totals.update(counts[start])
        if (start.toordinal() * 24 + start.hour) // period.hours % period.labelled == 0:
            chart.across.append(((index + 0.5) * width, start.strftime(period.label)))
    return chart


def spread(installation: Installation, seconds: float, thresholds: Mapping[str, float | None]) -> Chart:
    """On a log scale, since nearly all mail is at the two ends and the middle is what matters."""
    totals = installation.store.history.totals(time.time() - seconds, "percent")
    counts = {percent: messages for percent, messages in totals if percent >= 0}
    decades, bands = len(str(max(counts.values(), default=1) - 1)), Bands(**thresholds)

    def height(count: int) -> float:
        return 100 * (math.log10(count) + 0.4) / (decades + 0.4)

    chart = Chart(
        bars=[],
        across=[(place, f"{place}%") for place in range(0, 101, 25)],
        up=[(0, ""), *((height(10**power), _short(10**power)) for power in range(decades + 1))],
        rules=[(100 * cut, f"{name} {100 * cut:g}%") for name, cut in thresholds.items() if cut is not None],
        totals=Counter(),
    )
    for percent, count in counts.items():
        action, hint = bands.action(percent / 100), f"{percent}% to {percent + 1}%: {counted(count)}"
        chart.bars.append(Bar(action, percent + 0.1, 0.8, 0, height(count), hint))
        chart.totals[action] += count
    return chart
