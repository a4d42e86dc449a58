"""Send each person the news of their held mail, and the admins that of mail which nobody owns.

One run goes on at a time over all nodes. A message counts as shown only once the next hop has accepted a
digest that lists it. A run that is cut short or locked out stays owed, and is finished later.
"""

import heapq
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from hamgate.daemon.actions.links import personal_link
from hamgate.daemon.bot import compose
from hamgate.daemon.bot.reply import Item, Reply, Section
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import counted
from hamgate.daemon.installation import Installation
from hamgate.daemon.relay.outbox import Deferred, Outbox, Refused
from hamgate.daemon.store.bot import Page
from hamgate.daemon.store.bot_digests import Story

log = logging.getLogger(__name__)

DAY = 86400
QUESTIONS, QUESTION_DAYS = 3, 3
BATCH_OWNERS, LEASE_SECONDS = 100, 900
LEASE, OWED = "digests", "bot:digests-owed"


class Busy(HamgateError):
    pass


class Digest(NamedTuple):
    to: str
    stories: list[Story]
    unlisted: int
    """News that did not fit."""
    site_wide: bool = False

    @property
    def held(self) -> list[Story]:
        return [story for story in self.stories if story.kind != "question"]

    @property
    def subject(self) -> str:
        messages = counted(len(self.held) + self.unlisted, "held message")
        return f"{messages} that nobody owns" if self.site_wide else f"{messages} for you"


@dataclass
class Tally:
    digests: int = 0
    messages: int = 0
    deferred: int = 0
    """Digests that the next hop put off."""
    unowned: int = 0
    """Messages that neither an owner nor an admin could be told of."""


def send_digests(installation: Installation, *, only: str | None = None) -> Tally:
    """To everyone who has news, or only to one person."""
    if only is not None:
        with _lease(installation):
            return _Run(installation, _owners(installation, only)).send_all()
    installation.store.shared.set_text(OWED, repr(time.time()))
    return send_owed(installation)


def send_owed(installation: Installation) -> Tally:
    """Serve those who had news when the last run fell due, and have had no digest since."""
    marks, news = installation.store.shared, installation.store.bot.news
    if not (due := marks.texts(OWED).get("")):
        return Tally()
    with _lease(installation):
        served = news.told_since(float(due))
        owners = {owner: n for owner, n in news.owners(float(due)).items() if owner not in served}
        tally = _Run(installation, owners).send_all()
        if not tally.deferred and marks.texts(OWED).get("") == due:
            marks.set_text(OWED, "")
        return tally


@contextmanager
def _lease(installation: Installation) -> Iterator[None]:
    if not installation.store.bot.turns.take(LEASE, again_after=LEASE_SECONDS):
        raise Busy("digests are being sent already")
    try:
        yield
    finally:
        installation.store.bot.turns.give_back(LEASE)


def _owners(installation: Installation, only: str | None) -> dict[str, int]:
    return {
        owner: n
        for owner, n in installation.store.bot.news.owners(time.time()).items()
        if only in (None, owner)
    }


class _Run:
    def __init__(self, installation: Installation, owners: dict[str, int]) -> None:
        self.installation, self.outbox, self.owners, self.tally = (
            installation,
            Outbox(installation.settings),
            owners,
            Tally(),
        )
        self.nobody = {owner for owner in owners if not compose.is_mailable(installation, owner)}

    def send_all(self) -> Tally:
        with self.outbox:
            self._to_owners()
            self._to_admins()
        return self.tally

    def _to_owners(self) -> None:
        for batch in _batches(sorted(self.owners.keys() - self.nobody)):
            self._send(personal(self.installation, {owner: self.owners[owner] for owner in batch}))
            self.installation.store.bot.turns.take(LEASE, again_after=0)

    def _to_admins(self) -> None:
        owners, before = {owner: self.owners[owner] for owner in self.nobody}, self.tally.digests
        self._send(ownerless(self.installation, owners))
        if self.tally.digests == before:
            self.tally.unowned = sum(owners.values())

    def _send(self, digests: Sequence[Digest]) -> None:
        store = self.installation.store
        pages = [Page.new(d.to, [story.id for story in d.stories], site_wide=d.site_wide) for d in digests]
        store.bot.pages.add(pages)
        told: dict[Story, None] = {}
        unseen = {page.id for page in pages}
        try:
            for digest, page in zip(digests, pages, strict=True):
                if self._deliver(digest, page):
                    self.tally.digests += 1
                    unseen.remove(page.id)
                    told |= dict.fromkeys(digest.stories)
        finally:
            store.bot.pages.remove(list(unseen))  # or its numbers would be taken for the latest list's
            store.bot.news.tell(list(told))
            store.quarantine.mark_shown(shown := [story.id for story in told if story.kind != "question"])
            self.tally.messages += len(shown)

    def _deliver(self, digest: Digest, page: Page) -> bool:
        installation, reply = self.installation, Reply(sections(self.installation, digest), page.id)
        link = None if digest.site_wide else personal_link(installation, digest.to)
        try:
            self.outbox.send(
                "", digest.to, compose.compose(installation, digest.to, digest.subject, reply, link=link)
            )
        except (Refused, Deferred) as error:
            log.warning("no digest for <%s>: %s", digest.to, error)
            if isinstance(error, Deferred):
                self.tally.deferred += 1
            elif not digest.site_wide:
                self.nobody.add(digest.to)
            return False
        return True


def _batches(owners: Sequence[str]) -> Iterator[Sequence[str]]:
    return (owners[start : start + BATCH_OWNERS] for start in range(0, len(owners), BATCH_OWNERS))


def preview(installation: Installation, only: str | None) -> Iterator[Digest]:
    """The digests that a run would send now."""
    owners = _owners(installation, only)
    for batch in _batches(sorted(owner for owner in owners if compose.is_mailable(installation, owner))):
        yield from personal(installation, {owner: owners.pop(owner) for owner in batch})
    yield from ownerless(installation, owners)


def personal(installation: Installation, owners: dict[str, int]) -> list[Digest]:
    """`owners` says how much news each has. Questions ride along, and never cause a digest."""
    news, names = installation.store.bot.news, list(owners)
    questions = news.questions(names, time.time() - QUESTION_DAYS * DAY, QUESTIONS)
    return [
        Digest(owner, stories + questions.get(owner, []), max(owners[owner] - len(stories), 0))
        for owner, stories in news.stories(names, installation.settings.bot.digest_size).items()
    ]


def ownerless(installation: Installation, owners: dict[str, int]) -> list[Digest]:
    size, stories = installation.settings.bot.digest_size, list[Story]()
    for batch in _batches(list(owners)):
        found = [story for own in installation.store.bot.news.stories(batch, size).values() for story in own]
        stories = heapq.nsmallest(size, stories + found, key=lambda story: (story.rank, story.at))
    unlisted = max(sum(owners.values()) - len(stories), 0)
    return [
        Digest(admin, stories, unlisted, site_wide=True) for admin in compose.admins(installation) if stories
    ]


_HEADINGS = {
    "chance": "The filter has learned more, and these held messages now look good:",
    "held": "Held as spam, with the likeliest mistakes first:",
    "question": "The filter was unsure of this delivered mail. Teach it with `good {0}` or `spam {0}`:",
}


def sections(installation: Installation, digest: Digest) -> list[Section]:
    reader = None if digest.site_wide else digest.to
    result = [Section("You get this as an admin: its recipients have no digest.")] if digest.site_wide else []
    for kind, group in groupby(enumerate(digest.stories, 1), lambda pair: pair[1].kind):
        state = "delivered" if kind == "question" else "held"
        items = [Item.of(number, story, state, reader) for number, story in group]
        result.append(Section(_HEADINGS[kind].format(items[0].number), items))
    if digest.unlisted:
        result.append(Section(f"{digest.unlisted:,} more will be in later digests. `list` shows them now."))
    days = installation.settings.retention.quarantine_days
    advice = "Reply with `release 1`, `why 1`, `allow 1`, `block 1` or `help`."
    return [*result, Section(f"{advice} Held mail is kept for {days:g} days.")]
