"""Spam that several people have reported, and the copies of it that others have already received.

hamgate cannot take mail out of a mailbox. It tells the admin who has a copy.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from hamgate.daemon.actions import NotFound
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.learning.traffic import DAY, row_of, sampled
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.labels import LAST, Label, StoredSample
from hamgate.features import parse
from hamgate.models.columns import Row, encode
from hamgate.models.memory import SITE, LabelMemory, Remembered, signature

RECENT_SECONDS = 7 * DAY
_MOST_REPORTS, _MOST_CAMPAIGNS, _MOST_COPIES = 300, 20, 500
_LOOKED_AT, _ANNOUNCED = "campaigns:looked-at", "campaigns:announced"


class Campaign(NamedTuple):
    """Near copies that at least two people have reported as spam."""

    label: int
    """The id of the report by which a second person agreed."""
    subject: str
    reporters: list[str]
    copies: list[Event]
    """The copies that were delivered, unflagged, to people who have not reported one."""


class _Report(NamedTuple):
    """One person's spam label."""

    label: Label
    sample: StoredSample
    row: Row


def recent(installation: Installation, after: int = 0) -> list[Campaign]:
    """The campaigns of the last week, newest first. With `after`, only those agreed on after that label."""
    agreed = [(_second(group), group) for group in _groups(installation)]
    newest = sorted(((label, group) for label, group in agreed if label > after), key=lambda pair: -pair[0])
    traffic = (
        [(seen.id, row_of(seen)) for seen in sampled(installation.settings, installation.store)]
        if newest
        else []
    )
    return [_campaign(installation, label, group, traffic) for label, group in newest[:_MOST_CAMPAIGNS]]


def confirm(installation: Installation, label: int) -> list[int]:
    """Label the campaign's message as spam in the admin's name. Returns the ids for `labels.undo`."""
    if not (found := installation.store.labels.get(label)):
        raise NotFound("there is no such campaign")
    given, sample = found
    lesson = Lesson(
        sample.raw, True, sample.arrived, sample.sender, sample.owner, sample.findings, message=given.message
    )
    return installation.learn([lesson]).ids


def announce(installation: Installation) -> None:
    """Raise one alert for each new campaign that has reached other people."""
    shared = installation.store.shared
    last, looked_at, announced = shared.numbers(LAST, _LOOKED_AT, _ANNOUNCED)
    if last <= looked_at or not shared.claim(_LOOKED_AT, last):
        return
    for campaign in reversed(recent(installation, announced)):
        if shared.claim(_ANNOUNCED, campaign.label) and campaign.copies:
            text = (
                f"{len(campaign.reporters)} people reported the same spam, and {len(campaign.copies)} more "
                "copies of it were delivered: see `hamgate labels campaigns`."
            )
            installation.store.alerts.add("campaign", text, quiet_seconds=0)


def _groups(installation: Installation) -> list[list[_Report]]:
    """People's recent spam reports, oldest first, with the near copies together."""
    since, memory = time.time() - RECENT_SECONDS, LabelMemory.of()
    groups: dict[int, list[_Report]] = {}
    for label, sample in reversed(installation.store.labels.newest(_MOST_REPORTS, spam=True)):
        if label.reporter and label.at > since:
            row = _row(installation, sample.raw)
            if not (found := memory.recall(row, SITE)):
                memory = memory.adding(Remembered(SITE, label.id, True, signature(row)))
            groups.setdefault(found[0] if found else label.id, []).append(_Report(label, sample, row))
    return list(groups.values())


def _row(installation: Installation, raw: bytes) -> Row:
    return encode(parse(raw, installation.settings.context()), "full")


def _second(group: list[_Report]) -> int:
    """The id of the first report by a second person, or 0."""
    return next((each.label.id for each in group if each.label.reporter != group[0].label.reporter), 0)


def _campaign(
    installation: Installation, label: int, group: list[_Report], traffic: list[tuple[str, Row]]
) -> Campaign:
    reporters = sorted({report.label.reporter for report in group})
    memory = LabelMemory.of(Remembered(SITE, each.label.id, True, signature(each.row)) for each in group)
    subject = one_line(parse(group[0].sample.raw).subject)
    ids = {name for name, row in traffic if memory.recall(row, SITE)}
    ids.update(_searched(installation, memory, group[0].row.author, subject))
    events = installation.store.history.of_messages(sorted(ids)[-_MOST_COPIES:])
    copies = [
        event for event in events if event.fate in ("delivered", "passed") and event.owner not in reporters
    ]
    return Campaign(label, subject, reporters, copies)


def _searched(installation: Installation, memory: LabelMemory, author: str, subject: str) -> Iterator[str]:
    """The ids of copies with the same author or subject, since a busy site's traffic sample misses most."""
    history, since = installation.store.history, time.time() - RECENT_SECONDS
    events = history.search(sender=author, since=since, limit=_MOST_COPIES) if author else []
    events += history.search(subject=subject, since=since, limit=_MOST_COPIES) if subject else []
    for name, event in {event.id: event for event in events}.items():
        raw = history.copy(name)
        if (
            memory.recall(_row(installation, raw), SITE)
            if raw
            else (event.from_address, event.subject) == (author, subject)
        ):
            yield name
