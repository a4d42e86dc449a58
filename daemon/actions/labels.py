"""Label a message that hamgate has seen, look at labels, and take them back."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from hamgate.daemon.actions import messages
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning import requests
from hamgate.daemon.learning.samples import Lesson, fingerprint_of
from hamgate.daemon.learning.wording import ADVICE
from hamgate.daemon.store.labels import LAST, REWRITES, Label, StoredSample
from hamgate.features import parse
from hamgate.models.sufficiency import LEAST_OF_A_CLASS, lacking

_MOST_TO_LEARN_AT_ONCE = 200


class Given(NamedTuple):
    """A label, with the subject of its message."""

    id: int
    fingerprint: str
    spam: bool
    reporter: str
    """Empty for an admin."""
    at: float
    subject: str


def label(
    installation: Installation, name: str, spam: bool, *, owner: str | None = None, sync: bool = True
) -> list[int]:
    """Returns the ids for `undo`; none if the label was already there. Held mail stays held."""
    message = messages.find(installation, name, owner=owner)
    if message.raw is None:
        raise HamgateError("the text of that message is no longer kept; report a copy of it instead")
    seen = message.summary
    lesson = Lesson(message.raw, spam, seen.at, seen.sender, seen.owner, seen.findings, message=message.id)
    return installation.learn([lesson], owner or "", sync=sync).ids


def report(installation: Installation, lesson: Lesson, *, may_be_bulk: bool = False) -> bool:
    """Store a label from `lesson.owner`, and say whether it is new.

    Someone waits for the answer, so the label acts before this returns only if that is quick. A burst of
    moves or a long backlog is left to the daemon's next sync.
    """
    store = installation.store
    if not installation.learn([lesson], lesson.owner, sync=False).new:
        return False
    newest = store.labels.recent(reporter=lesson.owner, limit=3) if may_be_bulk else []
    in_a_burst = len(newest) == 3 and newest[0].at - newest[-1].at < 1
    last, rewrites = store.shared.numbers(LAST, REWRITES)
    meta = installation.screener.model.meta
    backlog = last - (meta.get("last_label", 0) if meta.get("rewrites") == rewrites else 0)
    if backlog <= _MOST_TO_LEARN_AT_ONCE and not in_a_burst:
        installation.sync()
    return True


def recent(installation: Installation, reporter: str | None = None, limit: int = 50) -> list[Given]:
    """The newest labels first. Presumed ham has no label, and is not listed."""
    return [_given(*pair) for pair in installation.store.labels.newest(limit, reporter=reporter)]


def get(installation: Installation, label_id: int, owner: str | None = None) -> Given | None:
    """With `owner`, another person's label comes without its reporter and its subject."""
    if not (found := installation.store.labels.get(label_id)):
        return None
    given = _given(*found)
    return given if owner in (None, given.reporter) else given._replace(reporter="", subject="")


def _given(given: Label, sample: StoredSample) -> Given:
    return Given(
        given.id, given.fingerprint, given.spam, given.reporter, given.at, one_line(parse(sample.raw).subject)
    )


def of_messages(
    installation: Installation, ids: Collection[str], owner: str | None = None
) -> dict[str, Label]:
    """The newest label on each of these messages that has one. With `owner`, only that person's labels."""
    found = installation.store.labels.of_messages([one_line(name) for name in ids if name])
    return {each.message: each for each in found if owner in (None, each.reporter)}


def advice(installation: Installation) -> str | None:
    """What the site lacks for a refit, if anything."""
    store = installation.store
    lack = lacking(
        store.labels.incoming_ham(LEAST_OF_A_CLASS) + store.traffic.count(), store.labels.counts()[1]
    )
    return ADVICE[lack] if lack else None


def undo(installation: Installation, ids: Sequence[int], *, owner: str | None = None) -> int:
    """Take labels back, and return how many there were.

    What they did at once ends at once. A refit that learned from them stays live until a new one is ready.
    """
    store = installation.store
    removed = store.labels.remove(ids if owner is None else set(ids) & set(store.labels.ids(reporter=owner)))
    if removed and store.models.mark_withdrawn(min(removed)):
        requests.request(store)
    installation.sync()
    return len(removed)


def forget(installation: Installation, reporter: str) -> int:
    """Undo all of one person's labels."""
    return undo(installation, installation.store.labels.ids(reporter=reporter))


def withdraw(installation: Installation, raw: bytes, reporter: str) -> int:
    """Undo one person's labels on this message."""
    name = fingerprint_of(installation.settings, raw)
    return undo(installation, installation.store.labels.ids(reporter=reporter, fingerprint=name))


def erase(installation: Installation, ids: Sequence[int], *, traffic: bool = False) -> None:
    """Delete labels, and every model that learned from them. A new one is fitted before this returns.

    `traffic` says that messages were deleted from the traffic sample too, which any refit may have learned.
    """
    store = installation.store
    removed = store.labels.remove(ids)
    if (removed or traffic) and store.models.mark_withdrawn(0 if traffic else min(removed)):
        requests.request(store)
        installation.retrain()
    elif removed or traffic:
        store.models.drop_withdrawn()
    installation.sync()
