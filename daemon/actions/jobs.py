"""The description of a scheduled job. `runtime.jobs` runs them, and `actions.health` checks that it does."""

from collections.abc import Callable
from typing import NamedTuple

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
