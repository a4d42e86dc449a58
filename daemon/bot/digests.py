"""Send each person the news of their held mail, and the admins that of mail which nobody owns.

One run goes on at a time over all nodes. A message counts as shown only once the next hop has accepted a
digest that lists it. A run that is cut short is finished later, without a second digest for anyone.
"""

import heapq
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from hamgate.daemon.bot import compose
from hamgate.daemon.bot.reply import Item, Reply, Section, count
from hamgate.daemon.errors import HamgateError
from hamgate.daemon.site import Site
from hamgate.daemon.smtp.outbox import Deferred, Outbox, Refused
from hamgate.daemon.store.bot import Page
from hamgate.daemon.store.bot_digests import Story
from hamgate.daemon.web.links import personal_link

log = logging.getLogger(__name__)

DAY = 86400
QUESTIONS, QUESTION_DAYS = 3, 3
BATCH_OWNERS, LEASE_SECONDS = 100, 900
LEASE, UNFINISHED = "digests", "bot:digests-unfinished"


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
        messages = count(len(self.held) + self.unlisted, "held message")
        return f"{messages} that nobody owns" if self.site_wide else f"{messages} for you"


@dataclass
class Tally:
    digests: int = 0
    messages: int = 0
    deferred: int = 0
    """Digests that the next hop put off."""
    unowned: int = 0
    """Messages that neither an owner nor an admin could be told of."""


def send_digests(site: Site, *, only: str | None = None, resume: bool = False) -> Tally:
    """With `resume`, only finish a run that was cut short, if there is one."""
    store = site.store
    if resume and not store.marks.texts(UNFINISHED).get(""):
        return Tally()
    if not store.bot.turns.take(LEASE, again_after=LEASE_SECONDS):
        raise Busy("digests are being sent already")
    try:
        began = float(store.marks.texts(UNFINISHED).get("") or 0) if resume else time.time()
        served = store.bot.news.told_since(began) if resume else set()
        owners = {o: n for o, n in store.bot.news.owners().items() if o not in served and only in (None, o)}
        if only is None:
            store.marks.set_text(UNFINISHED, repr(began) if owners else "")
        with Outbox(site.settings) as outbox:
            tally = _Run(site, outbox, owners).send_all()
        if only is None and owners and not tally.deferred:
            store.marks.set_text(UNFINISHED, "")
        return tally
    finally:
        store.bot.turns.give_back(LEASE)


class _Run:
    def __init__(self, site: Site, outbox: Outbox, owners: dict[str, int]) -> None:
        self.site, self.outbox, self.owners, self.tally = site, outbox, owners, Tally()
        self.nobody = {owner for owner in owners if not compose.is_mailable(site, owner)}

    def send_all(self) -> Tally:
        for batch in _batches(sorted(self.owners.keys() - self.nobody)):
            self._send(personal(self.site, {owner: self.owners[owner] for owner in batch}))
            self.site.store.bot.turns.take(LEASE, again_after=0)
        if self.nobody:
            before = self.tally.digests
            self._send(ownerless(self.site, {owner: self.owners[owner] for owner in self.nobody}))
            if self.tally.digests == before:
                self.tally.unowned = sum(self.owners[owner] for owner in self.nobody)
        return self.tally

    def _send(self, digests: Sequence[Digest]) -> None:
        store = self.site.store
        pages = [Page.new(d.to, [story.id for story in d.stories], site_wide=d.site_wide) for d in digests]
        store.bot.pages.add(pages)
        told: dict[Story, None] = {}
        try:
            for digest, page in zip(digests, pages, strict=True):
                if self._deliver(digest, page):
                    self.tally.digests += 1
                    told |= dict.fromkeys(digest.stories)
        finally:
            store.bot.news.tell(list(told))
            store.quarantine.mark_shown(shown := [story.id for story in told if story.kind != "question"])
            self.tally.messages += len(shown)

    def _deliver(self, digest: Digest, page: Page) -> bool:
        site, reply = self.site, Reply(sections(self.site, digest), page.id)
        link = None if digest.site_wide else personal_link(site, digest.to)
        try:
            self.outbox.send(
                "", digest.to, compose.compose(site, digest.to, digest.subject, reply, link=link)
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


def preview(site: Site, only: str | None) -> Iterator[Digest]:
    """The digests that a run would send now."""
    owners = {owner: n for owner, n in site.store.bot.news.owners().items() if only in (None, owner)}
    for batch in _batches(sorted(owner for owner in owners if compose.is_mailable(site, owner))):
        yield from personal(site, {owner: owners.pop(owner) for owner in batch})
    yield from ownerless(site, owners)


def personal(site: Site, owners: dict[str, int]) -> list[Digest]:
    """`owners` says how much news each has. Questions ride along, and never cause a digest."""
    news, names = site.store.bot.news, list(owners)
    questions = news.questions(names, time.time() - QUESTION_DAYS * DAY, QUESTIONS)
    return [
        Digest(owner, stories + questions.get(owner, []), max(owners[owner] - len(stories), 0))
        for owner, stories in news.stories(names, site.settings.bot.digest_size).items()
    ]


def ownerless(site: Site, owners: dict[str, int]) -> list[Digest]:
    size, stories = site.settings.bot.digest_size, list[Story]()
    for batch in _batches(list(owners)):
        found = [story for own in site.store.bot.news.stories(batch, size).values() for story in own]
        stories = heapq.nsmallest(size, stories + found, key=lambda story: (story.rank, story.at))
    unlisted = max(sum(owners.values()) - len(stories), 0)
    return [Digest(admin, stories, unlisted, site_wide=True) for admin in compose.admins(site) if stories]


_HEADINGS = {
    "chance": "The filter has learned more, and these held messages now look good:",
    "held": "Held as spam, with the likeliest mistakes first:",
    "question": "The filter was unsure of this delivered mail. Teach it with `good {0}` or `spam {0}`:",
}


def sections(site: Site, digest: Digest) -> list[Section]:
    reader = None if digest.site_wide else digest.to
    result = [Section("You get this as an admin: its recipients have no digest.")] if digest.site_wide else []
    for kind, group in groupby(enumerate(digest.stories, 1), lambda pair: pair[1].kind):
        state = "delivered" if kind == "question" else "held"
        items = [Item.of(number, story, state, reader) for number, story in group]
        result.append(Section(_HEADINGS[kind].format(items[0].number), items))
    if digest.unlisted:
        result.append(Section(f"{digest.unlisted:,} more will be in later digests. `list` shows them now."))
    days = site.settings.retention.quarantine_days
    advice = "Reply with `release 1`, `why 1`, `allow 1`, `block 1` or `help`."
    return [*result, Section(f"{advice} Held mail is kept for {days:g} days.")]
