"""Send one held message on, past the filter, exactly once unless we are killed part-way.

The row is claimed first, and stays held if the next hop does not take it. Once the next hop has taken it,
nothing that fails afterwards is reported as a failed release.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hamgate.daemon.checks.report import for_release
from hamgate.daemon.core import stamp
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.outbox import Outbox, Refused
from hamgate.daemon.relay.wire import Path
from hamgate.daemon.store.history import Copy
from hamgate.daemon.store.quarantine import CLAIM_SECONDS, Held, Quarantine
from hamgate.features import excerpt

log = logging.getLogger(__name__)


class AlreadyReleased(HamgateError):
    """Someone has released the message, or is releasing it. `entry.changed_by` says who."""

    def __init__(self, entry: Held) -> None:
        by = f" by {entry.changed_by}" if entry.changed_by else ""
        super().__init__(
            f"{entry.id} {'was already' if entry.state == 'released' else 'is being'} released{by}"
        )
        self.entry = entry


class _StillHeld(HamgateError):
    """The next hop did not take a message. `reason` says why, without naming the message."""

    def __init__(self, entry: Held, reason: str) -> None:
        super().__init__(f"{entry.id} for {destination(entry)} is still held: {reason}")
        self.reason = reason


class ReleaseRefused(_StillHeld, Refused):
    """The next hop refused the message for good, so trying again will not help."""


class ReleaseDeferred(_StillHeld, HopError):
    """The next hop is down or asked us to wait, so a later try may work."""


def destination(entry: Held) -> str:
    """Where a release goes. After a handover that is no longer the original recipient."""
    path = Path.parse(entry.rcpt_argument)
    return path.address if path else entry.recipient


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


def send_claimed(installation: Installation, outbox: Outbox, entry: Held, *, redirected: bool) -> bytes:
    """Relay a row that the caller has claimed, and return its bytes. On failure the claim is given up."""
    quarantine, refusal = installation.store.quarantine, ""
    try:
        with _renewing_claim(quarantine, entry):
            raw = quarantine.raw(entry)
            outbox.relay(entry.mail_argument, entry.rcpt_argument, _stamped(installation, entry, raw))
        return raw
    except BaseException as error:
        if isinstance(error, Refused) and not redirected:
            refusal = one_line(str(error))
        quarantine.unclaim(entry, refusal)
        if isinstance(error, Refused):
            raise ReleaseRefused(entry, str(error)) from None
        if isinstance(error, HopError):
            raise ReleaseDeferred(entry, str(error)) from None
        raise


def _stamped(installation: Installation, entry: Held, raw: bytes) -> stamp.Pieces:
    fields, forged = for_release(entry.findings, raw, entry.sender, entry.from_address, installation.settings)
    trace = stamp.trace_header(
        entry.probability, entry.message, entry.model or installation.screener.version, "release"
    )
    return stamp.stamp(raw, fields + stamp.verdict_headers(0) + trace, forged_results=forged)


def record(installation: Installation, entry: Held, raw: bytes, reporter: str | None) -> list[int]:
    """Note a release and, unless `reporter` is None, label the message ham. Returns the labels' ids."""
    store, to = installation.store, destination(entry)
    log.info("released %s to <%s>", entry.id, to)
    try:
        store.quarantine.finish([entry], "released", "" if to == entry.recipient else f"released to {to}")
        if entry.findings.outgoing or entry.cause.kind == "virus":  # Neither says what good mail is like.
            return []
        if installation.settings.retention.copy_days:  # It can then still be explained, or called spam.
            store.history.record([], [Copy(entry.message, time.time(), excerpt(raw))])
        lesson = Lesson(
            raw, False, entry.at, entry.sender, entry.owner, findings=entry.findings, message=entry.message
        )
        return [] if reporter is None else installation.learn([lesson], reporter, sync=False).ids
    except HamgateError as error:
        log.error("%s was released, but that could not be recorded: %s", entry.id, error)
        return []
