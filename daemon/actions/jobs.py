"""The description of a scheduled job. `runtime.jobs` runs them, and `actions.health` checks that it does."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from apscheduler.triggers.base import BaseTrigger

from hamgate.daemon.config.cron import next_due
from hamgate.daemon.installation import Installation


class Job(NamedTuple):
    """Work that the daemon does on a schedule."""

    name: str
    schedule: str | None
    """The schedule as it is written in config.yaml, or None if the job is turned off."""
    run: Callable[[Installation], object]
    """This is called in a thread of its own, and never twice at once on a node."""
    deletes: bool = False
    """Whether the job deletes things by their age. It then waits when the clock has leapt ahead."""


class Trigger(BaseTrigger):  # type: ignore[misc]
    """A schedule in the form that APScheduler takes."""

    def __init__(self, schedule: str) -> None:
        self._schedule = schedule

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return datetime.fromtimestamp(next_due(self._schedule, now.timestamp()), UTC)


trigger_for = Trigger
