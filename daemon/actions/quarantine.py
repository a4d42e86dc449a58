"""Release or delete held mail."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from hamgate.daemon.actions import NotFound
from hamgate.daemon.core import stamp
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.live import version_of
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.relay.outbox import Outbox, Refused
from hamgate.daemon.store.history import Copy
from hamgate.daemon.store.quarantine import CLAIM_SECONDS, Held, Quarantine
from hamgate.features import excerpt

log = logging.getLogger(__name__)


class AlreadyReleased(HamgateError):
    pass


class Released(NamedTuple):
    entry: Held
    labels: list[int]
    """For `labels.undo`."""


def find(installation: Installation, name: str, *, owner: str | None = None) -> Held:
    """The one row with this id, or of the message with this id; in any state."""
    entries = installation.store.quarantine.find(name, owner=owner)
    if not entries:
        raise NotFound(f"no held message has the id {one_line(name, 40)}")
    waiting = [entry for entry in entries if entry.state not in ("released", "deleted")]
    waiting = waiting or [entry for entry in entries if entry.state == "deleted"] or entries[:1]
    if len(waiting) > 1:
        choices = ", ".join(f"{entry.id} ({entry.recipient})" for entry in waiting[:10])
        raise HamgateError(f"that message is held for several recipients; choose from {choices}")
    return waiting[0]


def waiting(installation: Installation, name: str, *, owner: str | None = None) -> Held:
    entry = find(installation, name, owner=owner)
    if entry.state == "released":
        raise AlreadyReleased(f"{entry.id} was already released")
    if entry.state == "deleted":
        raise NotFound(f"{entry.id} was deleted")
    return entry


@contextmanager
def _renewing_claim(quarantine: Quarantine, entry: Held) -> Iterator[None]:
    """Show that this releaser is alive, however slow the next hop is."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(CLAIM_SECONDS / 6):
            with suppress(HamgateError):
                quarantine.renew_claim(entry)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def release(
    installation: Installation, name: str, *, owner: str | None = None, learn: bool = True, sync: bool = True
) -> Released:
    """Send the original bytes past the filter to that one recipient, once, and label them ham.

    To release many, pass `sync=False` and call `site.sync()` afterwards.
    """
    quarantine = installation.store.quarantine
    entry = waiting(installation, name, owner=owner)
    raw = quarantine.raw(entry)
    trace = stamp.trace_header(
        entry.probability, entry.message, version_of(installation.screener.model), "release"
    )
    if not quarantine.claim(entry):
        raise AlreadyReleased(f"{entry.id} is already being released")
    try:
        with _renewing_claim(quarantine, entry), Outbox(installation.settings) as outbox:
            pieces = stamp.stamp(raw, stamp.verdict_headers(0) + trace)
            outbox.relay(entry.mail_argument, entry.rcpt_argument, pieces)
    except BaseException as error:
        quarantine.unclaim(entry, one_line(str(error)) if isinstance(error, Refused) else "")
        raise
    quarantine.finish([entry], "released")
    log.info("released %s to <%s>", entry.id, entry.recipient)
    if (
        installation.settings.retention.copy_days
    ):  # so that it can still be explained, and called spam after all
        installation.store.history.record([], [Copy(entry.message, time.time(), excerpt(raw))])
    lessons = [Lesson(raw, False, entry.at, entry.sender, entry.owner)] if learn else []
    return Released(entry, installation.learn(lessons, owner or "", sync=sync).ids)


def delete(installation: Installation, names: Sequence[str], *, owner: str | None = None) -> list[Held]:
    """All of them or, if one is unknown, none. Deleting teaches nothing."""
    entries = [waiting(installation, name, owner=owner) for name in names]
    if entries:
        installation.store.quarantine.delete(entries)
    return entries


def undelete(installation: Installation, names: Sequence[str], *, owner: str | None = None) -> list[Held]:
    """Hold deleted mail again. That is possible until it would have expired."""
    entries = [find(installation, name, owner=owner) for name in names]
    if entries:
        installation.store.quarantine.undelete(entries)
    return entries
