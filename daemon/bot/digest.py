"""What one digest says. `digests` decides who gets one, and sends it."""

import heapq
import time
from collections.abc import Collection, Mapping
from itertools import groupby
from typing import NamedTuple

from hamgate.daemon.actions import preferences, quarantine
from hamgate.daemon.bot.recipients import admins
from hamgate.daemon.bot.reply import Item, Reply, Section, inert
from hamgate.daemon.core.language import N_, Language
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot_digests import Entry
from hamgate.daemon.store.bot_preferences import Preferences

QUESTIONS, QUESTION_SECONDS = 3, 3 * 86400
_HEADINGS = {
    "chance": N_("The filter has learned more, and these held messages now look good:"),
    "held": N_("Held as spam, with the likeliest mistakes first:"),
    "question": N_("The filter was unsure of this mail. Teach it with `good {number}` or `spam {number}`:"),
}


class Digest(NamedTuple):
    """The held mail that is new to one person, or to the admins if it is `site_wide`."""

    to: str
    language: Language
    entries: list[Entry]
    unlisted: int
    """How many more messages are new, but did not fit."""
    site_wide: bool = False

    @property
    def held(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind != "question"]

    @property
    def subject(self) -> str:
        _, count = self.language, len(self.held) + self.unlisted
        if self.site_wide:
            return _.ngettext(
                "{count} held message for an admin", "{count} held messages for an admin", count
            )
        return _.ngettext("{count} held message for you", "{count} held messages for you", count)

    def reply(self, installation: Installation, page: str = "") -> Reply:
        _, sections = self.language, []
        if self.site_wide:
            sections.append(
                Section(_("You get this as an admin: nobody else can be told of it, or release it."))
            )
        for kind, group in groupby(enumerate(self.entries, 1), lambda pair: pair[1].kind):
            items = [self._item(installation, number, entry) for number, entry in group]
            sections.append(Section(_(_HEADINGS[kind], number=items[0].number), items))
        if self.unlisted:
            more = _("Later digests will have {count} more. `list` shows them now.", count=self.unlisted)
            sections.append(Section(more))
        advice = _(
            "Reply in your own words, or with `release 1`, `show 1`, `why 1`, `allow 1`, `block 1` or "
            "`help`. Held mail is kept for {days} days.",
            days=format(installation.settings.retention.quarantine_days, "g"),
        )
        return Reply([*sections, Section(advice)], _, page)

    def _item(self, installation: Installation, number: int, entry: Entry) -> Item:
        _ = self.language
        item = Item.of(number, entry, None if self.site_wide else self.to, _)
        if entry.refusal:
            return item._replace(note=_("Its release was refused: {reply}", reply=inert(entry.refusal, 200)))
        needs_admin = not self.site_wide and quarantine.needs_admin(installation, entry.cause)
        return item._replace(shared=entry.shared and bool(item.recipient), needs_admin=needs_admin)


def personal(installation: Installation, counts: Mapping[str, int]) -> list[Digest]:
    """`counts` says how much is new to each person. Questions ride along, and never cause a digest."""
    store, people = installation.store.bot, list(counts)
    questions = store.digests.questions(people, time.time() - QUESTION_SECONDS, QUESTIONS)
    chosen = store.preferences.of(people)
    return [
        Digest(
            person,
            preferences.language_in(installation, chosen.get(person, Preferences())),
            entries + questions.get(person, []),
            max(counts[person] - len(entries), 0),
        )
        for person, entries in sorted(
            store.digests.entries(people, installation.settings.bot.digest_size).items()
        )
    ]


def for_admins(installation: Installation, unread: Collection[str]) -> tuple[list[Digest], int]:
    """The admins' digests, and how many messages are new to them. Nobody reads the mailboxes in `unread`."""
    entries = [
        entry
        for entry in installation.store.bot.digests.for_admins(sorted(unread))
        if entry.owner in unread or entry.refusal or quarantine.needs_admin(installation, entry.cause)
    ]
    first = heapq.nsmallest(
        installation.settings.bot.digest_size, entries, key=lambda one: (one.rank, one.at)
    )
    return [
        Digest(admin, preferences.language_of(installation, admin), first, len(entries) - len(first), True)
        for admin in (admins(installation) if first else [])
    ], len(entries)
