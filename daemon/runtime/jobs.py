"""Scheduled jobs. However many nodes share the store, each run happens on one of them."""

import logging
import time
from collections.abc import Sequence

from apscheduler.schedulers.background import BackgroundScheduler

from hamgate.daemon.actions.jobs import Job, trigger_for
from hamgate.daemon.config.cron import parse_schedule
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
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
            if self._installation.store.shared.claim(f"job:{job.name}", int(time.time() // step * step)):
                job.run(self._installation)
        except HamgateError as error:
            log.error("%s: %s", job.name, error)

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)
