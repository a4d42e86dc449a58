"""The bot's place in the daemon."""

from hamgate.daemon.runtime.jobs import Job
from hamgate.daemon.site import Site


def jobs(site: Site) -> list[Job]:
    return []


def step(site: Site) -> None:
    """Called in a thread, a few times a second."""
