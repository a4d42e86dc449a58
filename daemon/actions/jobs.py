"""The description of a scheduled job. `runtime.jobs` runs them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from hamgate.daemon.config.cron import WEEKDAYS, parse_schedule
from hamgate.daemon.installation import Installation


class Job(NamedTuple):
    """Work that the daemon does on a schedule."""

    name: str
    schedule: str | None
    """The schedule as it is written in config.yaml, or None if the job is turned off."""
    run: Callable[[Installation], object]
    """This is called in a thread of its own, and never twice at once on a node."""


def trigger_for(schedule: str, timezone: Any = None) -> Any:
    """APScheduler's own crontab reader counts weekdays from Monday and needs both day and weekday."""
    cron = parse_schedule(schedule)
    if isinstance(cron, int):  # counted from the epoch, so that nodes agree
        return IntervalTrigger(seconds=cron, start_date="1970-01-01 00:00:00", timezone="UTC")
    minute, hour, day, month = (",".join(map(str, sorted(values))) for values in cron[:4])
    weekday = ",".join(WEEKDAYS[number] for number in cron.weekdays)
    days = [(day, "*"), ("*", weekday)] if cron.day_or_weekday else [(day, weekday)]
    common = {"minute": minute, "hour": hour, "month": month, "timezone": timezone}
    return OrTrigger([CronTrigger(day=day, day_of_week=weekday, **common) for day, weekday in days])
