"""Scheduled jobs. However many nodes share the store, each run happens on one of them."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from hamgate.daemon.config.cron import WEEKDAYS, parse_schedule
from hamgate.daemon.errors import HamgateError
from hamgate.daemon.site import Site

log = logging.getLogger(__name__)


class Job(NamedTuple):
    name: str
    schedule: str | None
    """As in config.yaml; None is off."""
    run: Callable[[Site], object]
    """Called in a thread of its own, and never twice at once on a node."""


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


class Jobs:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._schedules: dict[str, str | None] = {}
        self._scheduler = BackgroundScheduler(job_defaults={"coalesce": True, "misfire_grace_time": None})
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        self._scheduler.start()

    def update(self, jobs: Sequence[Job]) -> None:
        """Follow the config; jobs whose schedule is the same keep their place."""
        for job in jobs:
            if (before := self._schedules.get(job.name)) != job.schedule:
                self._schedules[job.name] = job.schedule
                if before:
                    self._scheduler.remove_job(job.name)
                if job.schedule:
                    self._scheduler.add_job(self._run, trigger_for(job.schedule), [job], id=job.name)

    def _run(self, job: Job) -> None:
        period = parse_schedule(job.schedule or "")
        step = period if isinstance(period, int) else 60
        try:
            if self._site.store.marks.claim(f"job:{job.name}", int(time.time() // step * step)):
                job.run(self._site)
        except HamgateError as error:
            log.error("%s: %s", job.name, error)

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)
