"""Schedules: a crontab(5) line in local time, a nickname such as @daily, or an interval such as @every 15m.

Times are seconds since the epoch. Local time is the C library's, so every form of TZ works. As in cron, a
job at a fixed hour is due once on a night when daylight saving time starts or ends.
"""

import re
from datetime import datetime

from cronsim import CronSim, CronSimError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_UP_TO_SUNDAY = re.compile(r"\b(?!sun|0)(\w+)-(?:sun|0)\b")


def parse_schedule(text: str) -> str | int:
    """Return the five fields of a crontab line, or an interval in seconds. Raises ValueError."""
    text = text.strip().lower()
    if every := re.fullmatch(r"@every +([1-9]\d{0,5}) *([smh])", text):
        return int(every[1]) * {"s": 1, "m": 60, "h": 3600}[every[2]]
    fields = _NICKNAMES.get(text, text).split()
    if len(fields) != 5:
        raise ValueError("a schedule has five fields (minute hour day month weekday), such as '0 3 * * *'")
    line = " ".join([*fields[:4], _UP_TO_SUNDAY.sub(r"\1-7", fields[4])])  # cronsim refuses fri-sun.
    try:
        if next(CronSim(line, datetime.now()), None) is None:
            raise ValueError("this schedule is never due")
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()} in '{text}' (minute hour day month weekday)") from None
    return line


def last_due(schedule: str, now: float) -> int:
    """The latest time at which the schedule has been due."""
    parsed = parse_schedule(schedule)
    if isinstance(parsed, int):  # Intervals count from the epoch, so that all nodes agree.
        return int(now) // parsed * parsed
    return _nearest(parsed, datetime.fromtimestamp(now).replace(microsecond=1), reverse=True)


def next_due(schedule: str, after: float) -> int:
    """The first time after the given one at which the schedule is due."""
    parsed = parse_schedule(schedule)
    if isinstance(parsed, int):
        return (int(after) // parsed + 1) * parsed
    return _nearest(parsed, datetime.fromtimestamp(after), reverse=False)


def _nearest(line: str, local: datetime, *, reverse: bool) -> int:
    """When an hour is repeated, only a job for every hour is due in it again."""
    fold = local.fold if line.split()[1].startswith("*") else 0
    return int(next(CronSim(line, local, reverse=reverse)).replace(fold=fold).timestamp())
