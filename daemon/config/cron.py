"""Schedules: a crontab(5) line in local time, a nickname such as @daily, or an interval such as @every 15m.

Times are seconds since the epoch. Local time is the C library's, so every form of TZ works. As in cron, a
job at a fixed hour is due once on a night when daylight saving time starts or ends.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo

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


class _LocalZone(tzinfo):
    """The C library's local time. The standard library has a tzinfo only for zones with an IANA name."""

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        return timedelta(0, moment.replace(tzinfo=UTC).timestamp() - moment.replace(tzinfo=None).timestamp())

    def fromutc(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp(moment.replace(tzinfo=UTC).timestamp()).replace(tzinfo=self)

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None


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
    return next(due for due in _times(parsed, int(now) + 1, reverse=True) if due <= now)


def next_due(schedule: str, after: float) -> int:
    """The first time after the given one at which the schedule is due."""
    parsed = parse_schedule(schedule)
    if isinstance(parsed, int):
        return (int(after) // parsed + 1) * parsed
    return next(due for due in _times(parsed, int(after), reverse=False) if due > after)


def _times(line: str, start: int, *, reverse: bool) -> Iterator[int]:
    """A search backwards starts an hour ahead, since within a repeated hour cronsim misses its first pass."""
    local = datetime.fromtimestamp(start + 3600 * reverse, _LocalZone())
    return (int(moment.timestamp()) for moment in CronSim(line, local, reverse=reverse))
