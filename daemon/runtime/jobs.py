"""Run scheduled jobs. However many nodes share the store, each run happens on one of them.

APScheduler wakes each job at the times that `config.cron` gives. A job that fell due while the daemon was
stopped, or while the store was down, runs once as soon as it can. When the clock is set, all times are
worked out anew, so jobs resume after a wrong clock is corrected.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from hamgate.daemon.actions.jobs import Job
from hamgate.daemon.config.cron import last_due, next_due
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.database import StoreError
from hamgate.daemon.store.shared import JobState

log = logging.getLogger(__name__)

RETRY_SECONDS = 10
CORRECTION_SECONDS = 3 * 3600
"""As in cron, a clock that goes back by less than this does not repeat the jobs that have run."""
LEAP_SECONDS = 2 * 86400
"""After a gap this long the clock may be wrong, so a job that deletes waits for SETTLING_SECONDS."""
SETTLING_SECONDS = 15 * 60
STUCK_SECONDS = 2 * 3600
"""A job that runs for longer than this stops claiming its turns, and so is reported as overdue."""


class _Trigger(BaseTrigger):  # type: ignore[misc]
    def __init__(self, schedule: str) -> None:
        self._schedule = schedule

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return datetime.fromtimestamp(next_due(self._schedule, now.timestamp()), UTC)


class Turns:
    """Decides whether a job's latest turn is this node's to run, runs it, and records how it went."""

    def __init__(self, installation: Installation) -> None:
        self._installation, self._shared = installation, installation.store.shared
        self._followed: dict[str, str] = {}
        self._running_since: dict[str, float] = {}
        self._waiting_until: dict[str, float] = {}

    def take(self, job: Job, schedule: str, now: float) -> None:
        started = self._running_since.get(job.name)
        if started is not None and time.monotonic() - started > STUCK_SECONDS:
            return
        turn = JobState(schedule, last_due(schedule, now), next_due(schedule, now))
        tolerance = min(turn.next_due - turn.due, CORRECTION_SECONDS) + 60
        before = self._shared.claim_job(job.name, turn, latest_credible=int(now) + tolerance)
        followed, self._followed[job.name] = self._followed.get(job.name), schedule
        if before is None or started is not None or (followed or before.schedule) != schedule:
            return  # A schedule that has just been changed is first due at its next time.
        if job.deletes and turn.due - before.next_due > LEAP_SECONDS:
            log.warning("the job '%s' waits, since by the clock it has not run for days", job.name)
            self._waiting_until[job.name] = time.monotonic() + SETTLING_SECONDS
        waiting = time.monotonic() < self._waiting_until.get(job.name, 0)
        if not waiting and (error := self._run(job)) != before.error:
            self._shared.set_job_error(job.name, error)

    def _run(self, job: Job) -> str:
        self._running_since[job.name] = time.monotonic()
        try:
            job.run(self._installation)
        except (HamgateError, OSError) as error:
            log.error("%s: %s", job.name, error)
            return str(error)
        except Exception:
            log.exception("%s failed", job.name)
            return "the log has the details"
        finally:
            del self._running_since[job.name]
        return ""


class Scheduler:
    """Keeps APScheduler in step with the list of jobs and with the clock."""

    def __init__(self, installation: Installation) -> None:
        self._shared, self._turns = installation.store.shared, Turns(installation)
        self._schedules: dict[str, str] = {}
        self._clock_offset = 0.0
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(32)},
            # While a job is running, a second instance only claims its turns.
            job_defaults={"coalesce": True, "misfire_grace_time": None, "max_instances": 2},
        )
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        self._scheduler.start()

    def update(self, jobs: Sequence[Job]) -> None:
        """Call this a few times a second."""
        schedules = {job.name: job.schedule for job in jobs if job.schedule}
        offset = time.time() - time.monotonic()
        if schedules == self._schedules and abs(offset - self._clock_offset) < 5:
            return
        self._scheduler.remove_all_jobs()
        self._shared.keep_jobs(schedules)
        for job in jobs:
            if job.schedule:
                trigger, now = _Trigger(job.schedule), datetime.now(UTC)
                self._scheduler.add_job(self._wake, trigger, [job], id=job.name, next_run_time=now)
        self._schedules, self._clock_offset = schedules, offset

    def _wake(self, job: Job) -> None:
        try:
            self._turns.take(job, job.schedule or "", time.time())
        except StoreError:  # The services process reports a store that is down.
            with suppress(JobLookupError):
                again = datetime.fromtimestamp(time.time() + RETRY_SECONDS, UTC)
                self._scheduler.modify_job(job.name, next_run_time=again)

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)
