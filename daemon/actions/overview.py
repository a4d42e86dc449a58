"""Count the site's mail over a stretch of time, by what became of it and by its score."""

from collections import Counter, defaultdict
from typing import NamedTuple

from hamgate.daemon.installation import Installation


class Volume(NamedTuple):
    """Counts of messages, one for each recipient. A fate is as `Event.fate` gave it on arrival."""

    by_hour: dict[int, Counter[str]]
    """The fates in each hour since the epoch."""
    by_fate: Counter[str]
    spared: Counter[str]
    """The actions that shadow mode did not carry out."""


def volume(installation: Installation, since: float) -> Volume:
    found = Volume(defaultdict(Counter), Counter(), Counter())
    for hour, action, fate, count in installation.store.history.totals(since, "hour", "action", "fate"):
        found.by_hour[hour][fate] += count
        found.by_fate[fate] += count
        if action != "deliver" and fate in ("delivered", "passed"):
            found.spared[action] += count
    return found


def scores(installation: Installation, since: float) -> dict[int, Counter[str]]:
    """The actions that were decided at each whole percent of probability. Unscored mail is at -1."""
    found: dict[int, Counter[str]] = defaultdict(Counter)
    for percent, action, count in installation.store.history.totals(since, "percent", "action"):
        found[percent][action] = count
    return found
