"""Schedules as crontab(5) means them.

Sunday is 0 or 7, and when both the day and the weekday are restricted, either one is enough.
`@every 15m` is also understood. Parsing needs no scheduler; `runtime.jobs` makes the triggers.
"""

import re
from typing import NamedTuple

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


class Cron(NamedTuple):
    minutes: set[int]
    hours: set[int]
    days: set[int]
    months: set[int]
    weekdays: set[int]
    day_or_weekday: bool


def parse_schedule(text: str) -> Cron | int:
    """A crontab line's five fields, or for `@every` a number of seconds."""
    text = text.strip().lower()
    if every := re.fullmatch(r"@every +([1-9]\d{0,5}) *([smh])", text):
        return int(every[1]) * {"s": 1, "m": 60, "h": 3600}[every[2]]
    fields = _NICKNAMES.get(text, text).split()
    if len(fields) != 5:
        raise ValueError("a schedule has five fields (minute hour day month weekday), such as '0 3 * * *'")
    cron = Cron(
        _field(fields[0], "minute", 0, 59),
        _field(fields[1], "hour", 0, 23),
        _field(fields[2], "day", 1, 31),
        _field(fields[3], "month", 1, 12, _MONTHS),
        {day % 7 for day in _field(fields[4], "weekday", 0, 7, WEEKDAYS)},
        not fields[2].startswith("*") and not fields[4].startswith("*"),
    )
    if not cron.day_or_weekday and min(cron.days) > max(_LONGEST_MONTHS[m - 1] for m in cron.months):
        raise ValueError("this schedule never fires: those months have no such day")
    return cron


def _field(text: str, name: str, low: int, high: int, names: tuple[str, ...] = ()) -> set[int]:
    def number(word: str) -> int:
        value = names.index(word) + low if word in names else int(word) if word.isdecimal() else -1
        if not low <= value <= high:
            raise ValueError(f"the {name} must be from {low} to {high}, not '{word}'")
        return value

    values: set[int] = set()
    for item in text.split(","):
        parts = re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/([1-9]\d*))?", item)
        if not parts:
            raise ValueError(f"cannot read '{item}' as a {name}")
        first, last, step = parts.groups()
        start = number(first) if first else low
        stop = number(last) if last else high if step or not first else start
        if names is WEEKDAYS and stop == 0 < start:  # fri-sun
            stop = 7
        if start > stop:
            raise ValueError(f"the {name} range '{item}' runs backwards")
        values.update(range(start, stop + 1, int(step or 1)))
    return values
