"""Send each person one digest of the mail that is held for them, and the admins one of the rest.

One run goes on at a time over all nodes. Each digest is recorded as soon as the next hop has taken it, so
only then can its mail expire, and a run that is killed repeats at most one. A run that is cut short or
locked out stays owed, and is finished later.
"""

import logging
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from hamgate.daemon.actions import people
from hamgate.daemon.bot.compose import compose
from hamgate.daemon.bot.digest import Digest, for_admins, personal
from hamgate.daemon.bot.recipients import is_mailable
from hamgate.daemon.config.cron import last_due
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.relay.outbox import Deferred, Outbox, Refused
from hamgate.daemon.store.bot_conversations import Page
from hamgate.daemon.store.bot_digests import ADMINS

log = logging.getLogger(__name__)

BATCH_PEOPLE, LEASE_SECONDS = 100, 30
LEASE, OWED = "digests", "bot:digests-owed"


class Busy(HamgateError):
    """Another process is sending the digests."""


@dataclass
class Tally:
    """What a run did. Its fields are the keys of `hamgate digest --json`."""

    digests: int = 0
    messages: int = 0
    deferred: int = 0
    """Digests that the next hop put off."""
    unowned: int = 0
    """Messages that neither an owner nor an admin could be told of."""


def send_digests(installation: Installation, *, only: str | None = None, wait: bool = False) -> Tally:
    """Send now, to one person or to everyone who has not paused. `wait` outlasts a killed run's lease."""
    with _lease(installation, wait=wait):
        if only is None:
            _owe(installation)
        run = _Run(installation, only)
        run.send(run.counts(time.time()), to_admins=True)
        if only is None and not run.deferred:
            installation.store.shared.set_text(OWED, "")
        return run.tally


def send_scheduled(installation: Installation) -> Tally:
    """The site's schedule has fallen due."""
    _owe(installation)
    return send_owed(installation)


def _owe(installation: Installation) -> None:
    installation.store.shared.set_text(OWED, repr(time.time()))


def send_owed(installation: Installation) -> Tally:
    """Serve those whose own schedule has fallen due, and those whom the site's last run has not reached."""
    store, now = installation.store, time.time()
    owed = store.shared.texts(OWED).get("")
    own = {person: one for person, one in store.bot.preferences.of().items() if one.digest_schedule}
    due = {p for p, one in own.items() if not last_due(one.digest_schedule, now) <= one.last_due <= now}
    if not owed and not due:
        return Tally()
    with _lease(installation):
        run, since = _Run(installation), min(float(owed or now), now)
        served = store.bot.digests.served_since(since) | own.keys()
        counts = {p: n for p, n in run.counts(since).items() if p not in served} if owed else {}
        counts |= {p: n for p, n in run.counts(now).items() if p in due} if due else {}
        run.send(counts, to_admins=bool(owed) and ADMINS not in served)
        for person in due - run.deferred:
            store.bot.preferences.change(person, last_due=now)
        if not run.deferred - due and store.shared.texts(OWED).get("") == owed:
            store.shared.set_text(OWED, "")
        return run.tally


def preview(installation: Installation, only: str | None) -> Iterator[Digest]:
    """The digests that `send_digests` would send now."""
    run = _Run(installation, only)
    for batch in _batches(run.counts(time.time())):
        yield from personal(installation, batch)
    yield from run.for_admins()[0]


@contextmanager
def _lease(installation: Installation, *, wait: bool = False) -> Iterator[None]:
    """Be the only sender. A thread renews the lease, so that of a killed run soon lapses."""
    limits, done = installation.store.bot.limits, threading.Event()
    deadline = time.monotonic() + (LEASE_SECONDS + 1 if wait else 0)
    while not limits.claim(LEASE, again_after=LEASE_SECONDS):
        if time.monotonic() >= deadline:
            raise Busy("digests are being sent already")
        time.sleep(0.5)

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(HamgateError):
                limits.claim(LEASE, again_after=0)

    (renewer := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
        limits.give_up(LEASE)


def _batches(counts: Mapping[str, int]) -> Iterator[dict[str, int]]:
    ordered = sorted(counts.items())
    return (dict(ordered[start : start + BATCH_PEOPLE]) for start in range(0, len(ordered), BATCH_PEOPLE))


class _Run:
    """One round of digests, with the owners of each mailbox as the mail server has them now."""

    def __init__(self, installation: Installation, only: str | None = None) -> None:
        self.installation, self.only, self.tally = installation, only, Tally()
        self.owners = people.owners_of(installation, installation.store.people.with_held_mail())
        self.refused: set[str] = set()
        self.deferred: set[str] = set()
        self._shown: set[str] = set()

    def counts(self, moment: float) -> dict[str, int]:
        """How much is new to each person who is to get a digest."""
        store, settings = self.installation.store.bot, self.installation.settings
        paused = {person for person, one in store.preferences.of().items() if one.paused_until > time.time()}
        return {
            person: count
            for person, count in store.digests.counts(moment).items()
            if (person == self.only if self.only else person not in paused) and is_mailable(settings, person)
        }

    def for_admins(self) -> tuple[list[Digest], int]:
        settings = self.installation.settings
        unread = {
            mailbox
            for mailbox, own in self.owners.items()
            if all(person in self.refused or not is_mailable(settings, person) for person in own.people)
        }
        if self.only:
            unread &= {self.only}
        return for_admins(self.installation, unread) if unread or not self.only else ([], 0)

    def send(self, counts: Mapping[str, int], *, to_admins: bool) -> None:
        with Outbox(self.installation.settings) as outbox:
            for batch in _batches(counts):
                self._send_all(outbox, personal(self.installation, batch))
            if to_admins or self.refused:
                digests, messages = self.for_admins()
                if not self._send_all(outbox, digests) and self.deferred.isdisjoint(d.to for d in digests):
                    self.tally.unowned = messages

    def _send_all(self, outbox: Outbox, digests: Sequence[Digest]) -> int:
        """Return how many the next hop took."""
        store, before = self.installation.store.bot, self.tally.digests
        pages = [Page.new(d.to, [entry.id for entry in d.entries], site_wide=d.site_wide) for d in digests]
        store.pages.add([page._replace(is_sent=False) for page in pages])
        for digest, page in zip(digests, pages, strict=True):
            if self._deliver(outbox, digest, page):
                store.digests.record_sent(page.id, digest.entries)
                self._shown.update(entry.id for entry in digest.held)
                self.tally.digests, self.tally.messages = self.tally.digests + 1, len(self._shown)
        return self.tally.digests - before

    def _deliver(self, outbox: Outbox, digest: Digest, page: Page) -> bool:
        raw = compose(self.installation, digest.to, digest.subject, digest.reply(self.installation, page.id))
        try:
            outbox.send("", digest.to, raw)
        except (Refused, Deferred) as error:
            log.warning("no digest for <%s>: %s", digest.to, error)
            (self.deferred if isinstance(error, Deferred) else self.refused).add(digest.to)
            self.tally.deferred += isinstance(error, Deferred)
            return False
        return True
