"""What a worker's listeners share: who may connect, the limits, screening with a deadline, the record."""

import asyncio
import ipaddress
import logging
import signal
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from hamgate.daemon.config.settings import Network
from hamgate.daemon.core import logs
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.pipeline.recorder import Recorder
from hamgate.daemon.pipeline.screener import Screened, Screener
from hamgate.daemon.policy.decide import Decision
from hamgate.daemon.store.history import Copy, Event
from hamgate.features import excerpt

log = logging.getLogger(__name__)

DRAIN_SECONDS = 60
SMALL = 64 << 10  # messages up to this size are never refused for want of memory


class Outcome(NamedTuple):
    decision: Decision
    outcome: str
    """As in the history: delivered, held, rejected, deferred, refused or scored."""
    detail: str = ""


class Client(Protocol):
    def tick(self) -> None:
        """Called a few times a second, to hang up if too slow, or if idle while `Gate.stopping`."""


class _Overdue(BaseException):
    """Not an Exception, so that code which carries on past bad input does not swallow it."""


def is_trusted(host: str, networks: Sequence[Network]) -> bool:
    if host == "127.0.0.1":
        return True
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or any(address in network for network in networks)


class Gate:
    """Make it in the main thread, with the event loop running."""

    def __init__(self, installation: Installation, screener: Screener, counters: Counters) -> None:
        self.installation, self.screener, self.counters = installation, screener, counters
        self.loop = asyncio.get_running_loop()
        self.recorder = Recorder(installation.store)
        self.clients: set[Client] = set()
        self.stopping = False
        self._scoring_since: float | None = None
        self.tick()
        signal.signal(signal.SIGALRM, self._check_deadline)
        signal.setitimer(signal.ITIMER_REAL, 0.25, 0.25)

    def tick(self) -> None:
        """Take up changes to the settings, the model and the lists, and look at each client's clock."""
        self.now = time.monotonic()
        self.settings = self.installation.settings
        self.bot_addresses = self.settings.bot.addresses(self.settings.domains)
        self.screener.refresh(self.settings)
        for client in list(self.clients):
            client.tick()

    def admit(self, client: Client, peer: Any) -> str | None:
        """Why a client is turned away; or None, and then it must `leave`."""
        if isinstance(peer, tuple) and not is_trusted(peer[0], self.settings.trusted_networks):
            log.warning("turned away %s, which is not in trusted_networks", peer[0])
            return "You are not in trusted_networks"
        if len(self.clients) >= self.settings.limits.connections:
            return "Too many connections; try again later"
        self.clients.add(client)
        self.counters.add("connections")
        return None

    def leave(self, client: Client) -> None:
        if client in self.clients:
            self.clients.remove(client)
            self.counters.add("connections", -1)

    def reserve(self, before: int, after: int) -> bool:
        """Account for a message in memory that grows or goes. False if there is no room for it."""
        limits = self.settings.limits
        room = max(limits.memory, limits.message_size)
        if after > max(before, SMALL) and self.counters.total("bytes_in_transit") + after - before > room:
            return False
        self.counters.add("bytes_in_transit", after - before)
        return True

    def _check_deadline(self, *_: object) -> None:
        if self._scoring_since and time.monotonic() - self._scoring_since > self.settings.scoring.timeout:
            self._scoring_since = None
            raise _Overdue

    async def screen(self, raw: bytes, sender: str | None, recipients: Sequence[str]) -> Screened:
        """Never raises: if scoring fails or runs out of time, the probability is None."""
        began = self._scoring_since = time.monotonic()
        try:
            screened = self.screener.screen(raw, sender, recipients)
            self._scoring_since = None
        except (Exception, _Overdue):
            self._scoring_since = None
            screened = self.screener.unscored(raw, sender, recipients)
            log.exception("could not score %s", screened.id)
            self.fault("unscored", "Scoring failed for a message; the log has the details.")
        self.counters.add("scoring_seconds", time.monotonic() - began)
        self.counters.add("screened")
        if screened.wants_proof:
            await asyncio.to_thread(self.screener.prove, screened)
        return screened

    def fault(self, kind: str, text: str) -> None:
        """Count one of `counters.FAULTS`, and alert the admin."""
        self.counters.add(f"fault:{kind}")
        self.recorder.alert(kind.replace("_", " "), text)

    def record(self, screened: Screened, outcomes: Sequence[Outcome]) -> None:
        """One log line, the counters and the history. It does not wait for the database."""
        now, mail, probability = time.time(), screened.mail, screened.probability
        sender, size = one_line(screened.sender or ""), len(screened.raw)
        about = (screened.author, mail.subject, mail.message_id) if mail else ("", "", "")
        author, subject, message_id = map(one_line, about)
        events, shown = [], ""
        for (recipient, owner, action, rule, _, _), outcome, detail in outcomes:
            recipient = one_line(recipient)
            events.append(
                Event(
                    screened.id, now, sender, recipient, one_line(owner), author, subject, message_id,
                    probability, action, one_line(rule), outcome, one_line(detail), screened.model, size,
                )
            )  # fmt: skip
            shown += f" to=<{recipient}> action={action} outcome={outcome}"
            self.counters.add(f"outcome:{outcome}")
            if outcome != "deferred":
                self.counters.add(f"action:{action}")
        keep = (
            mail
            and self.settings.retention.copy_days
            and any(o[1] not in ("held", "deferred") for o in outcomes)
        )
        self.recorder.add(events, Copy(screened.id, now, excerpt(screened.raw)) if keep else None)
        score = "unscored" if probability is None else f"{probability:.4f}"
        logs.line(now, f"id={screened.id} probability={score} size={size} from=<{sender}>{shown}")

    def close(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        self.recorder.close()
