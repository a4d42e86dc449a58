"""Whether the installation can do its work right now. `/healthz`, `status` and `doctor` all ask here.

Each check tries the real thing, so it fails while a fault lasts and passes as soon as the fault is over.
"""

import asyncio
import shutil
import time
from contextlib import closing
from typing import Literal, NamedTuple

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.installation import Installation
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.handshake import connect
from hamgate.daemon.store.database import StoreError

HOP_SECONDS = 5
JOB_GRACE_SECONDS = 300
FULL_DISK_BYTES = 1 << 20


class Finding(NamedTuple):
    """The result of one check."""

    check: str
    level: Literal["ok", "warning", "problem"]
    """A problem stops, bounces or exposes mail, or leaves held mail unseen."""
    text: str
    advice: str = ""


def check(installation: Installation) -> list[Finding]:
    return [next_hop(installation.settings), *check_state(installation)]


def check_state(installation: Installation) -> list[Finding]:
    """Check the disk, the store and the scheduled jobs."""
    found = [disk(installation.settings), store(installation)]
    return found if found[-1].level == "problem" else [*found, *jobs(installation, time.time())]


def next_hop(settings: Settings) -> Finding:
    try:
        if settings.hop.protocol != "maildir":
            asyncio.run(extensions_of_hop(settings))
    except HopError as error:
        return hop_is_down(settings, error)
    return Finding("next_hop", "ok", f"{settings.hop} takes mail.")


def hop_is_down(settings: Settings, error: HopError) -> Finding:
    advice = "Start it, or correct next_hop and relay. Until then mail is deferred."
    return Finding("next_hop", "problem", f"The next hop, {settings.hop}, is unavailable: {error}.", advice)


async def extensions_of_hop(settings: Settings) -> dict[str, str]:
    """Greet the next hop as a delivery would, and return what it offers. Raises HopError."""
    relay = settings.relay.model_copy(update={"timeout": min(settings.relay.timeout, HOP_SECONDS)})
    with closing(await connect(settings.model_copy(update={"relay": relay}))) as channel:
        return dict(channel.extensions)


def store(installation: Installation) -> Finding:
    try:
        installation.store.shared.test_writing()
        installation.store.database.check_encoding()
    except StoreError as error:
        advice = "Until the daemon can write to its store, mail that should be held is deferred."
        return Finding("store", "problem", f"T{str(error)[1:]}.", advice)
    return Finding("store", "ok", f"{installation.store.database.name} can be written.")


def disk(settings: Settings) -> Finding:
    try:
        free = shutil.disk_usage(settings.state_dir).free
    except OSError as error:
        return Finding("disk", "problem", f"{settings.state_dir}: {error.strerror}.", "Restore a backup.")
    text = f"{free >> 20} MB are free for the state folder."
    if free < 4 * settings.limits.message_size:
        advice = "Free some, or shorten `retention`: a full disk defers mail."
        return Finding("disk", "problem" if free < FULL_DISK_BYTES else "warning", text, advice)
    return Finding("disk", "ok", text)


def jobs(installation: Installation, now: float) -> list[Finding]:
    states, found = installation.store.shared.jobs(), []
    late = {name: job.next_due for name, job in states.items() if job.next_due + JOB_GRACE_SECONDS < now}
    if late:
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(min(late.values())))
        text = f"Scheduled jobs have not run when due, since {since}: {', '.join(sorted(late))}."
        found.append(Finding("jobs", "problem", text, "Start the daemon, or see its log and the clock."))
    for name, job in sorted(states.items()):
        if job.error:
            text = f"The job '{name}' failed when it last ran: {job.error.rstrip('.')}."
            found.append(Finding("jobs", "warning", text, "See the daemon's log."))
    return found or [Finding("jobs", "ok", f"None of {len(states)} scheduled jobs is overdue.")]
