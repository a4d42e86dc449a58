"""List, release, delete and undelete held mail.

With `owner`, these cover every mailbox that the person reads. Mail for a shared address is one row for all
its owners, so what one of them does to it, the others see.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hamgate.daemon.actions import NotFound, people, releasing
from hamgate.daemon.actions.releasing import AlreadyReleased as AlreadyReleased
from hamgate.daemon.actions.releasing import ReleaseDeferred as ReleaseDeferred
from hamgate.daemon.actions.releasing import ReleaseRefused as ReleaseRefused
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.relay.outbox import Outbox
from hamgate.daemon.store.quarantine import Held, State


class AdminOnly(HamgateError):
    """A person asked for a release that only an admin may make."""


class Released(NamedTuple):
    """A message that the next hop has taken."""

    entry: Held
    labels: list[int]
    """The ids of the labels that the release gave, for `labels.undo`."""

    @property
    def to(self) -> str:
        """The address that it went to."""
        return releasing.destination(self.entry)


class Failure(NamedTuple):
    """A message that was not released. It has no entry if its id is unknown."""

    name: str
    entry: Held | None
    error: HamgateError


class Batch(NamedTuple):
    """What became of each message in a release of many."""

    released: list[Released]
    failed: list[Failure]


def search(
    installation: Installation,
    text: str = "",
    *,
    owner: str | None = None,
    limit: int | None = 50,
    offset: int = 0,
    state: State = "held",
    **fields: str,
) -> list[Held]:
    """Newest first. `fields` may be sender, recipient and subject."""
    if owner is not None:
        people.catch_up(installation)
    return installation.store.quarantine.search(
        text, owner=owner, limit=limit, offset=offset, state=state, **fields
    )


def mark_shown(installation: Installation, ids: Iterable[str]) -> None:
    """Someone has seen these listed, so they may expire."""
    installation.store.quarantine.mark_shown(ids)


def raw(installation: Installation, entry: Held) -> bytes:
    """The message as it arrived."""
    return installation.store.quarantine.raw(entry)


def needs_admin(installation: Installation, cause: Cause) -> bool:
    """Whether only an admin may release mail that was held for this cause."""
    return cause.kind in ("virus", "rule") and installation.policy.needs_admin(cause)


def find(installation: Installation, name: str, *, owner: str | None = None) -> Held:
    """The one row with this id, or of the message with this id, in any state."""
    entries = installation.store.quarantine.find(name)
    if owner is not None:
        others = {entry.owner for entry in entries} - {owner}
        readers = people.owners_of(installation, others, people.RECENT_SECONDS)
        entries = [one for one in entries if one.owner == owner or owner in readers[one.owner].people]
    if not entries:
        raise NotFound(f"no held message has the id {one_line(name, 40)}")
    waiting = [entry for entry in entries if entry.state not in ("released", "deleted")]
    waiting = waiting or [entry for entry in entries if entry.state == "deleted"] or entries[:1]
    if len(waiting) > 1:
        choices = ", ".join(f"{entry.id} ({entry.recipient})" for entry in waiting[:10])
        raise HamgateError(f"that message is held for several recipients; choose from {choices}")
    return waiting[0]


def waiting(installation: Installation, name: str, *, owner: str | None = None) -> Held:
    """Like `find`, but a row that was released or deleted is an error that says so."""
    entry = find(installation, name, owner=owner)
    if entry.state == "released":
        raise AlreadyReleased(entry)
    if entry.state == "deleted":
        raise NotFound(f"{entry.id} was deleted")
    return entry


def release(
    installation: Installation,
    name: str,
    *,
    owner: str | None = None,
    to: str | None = None,
    learn: bool = True,
    sync: bool = True,
) -> Released:
    """Send the original bytes to their recipient, or for an admin to the address `to`, and label them ham."""
    batch = release_many(installation, [name], owner=owner, to=to, learn=learn, sync=sync)
    if batch.failed:
        raise batch.failed[0].error
    return batch.released[0]


def release_many(
    installation: Installation,
    names: Iterable[str],
    *,
    owner: str | None = None,
    to: str | None = None,
    learn: bool = True,
    sync: bool = True,
) -> Batch:
    """Release each message, going on past any that fails. Without `sync`, call `installation.sync` later."""
    if to is not None and owner is not None:
        raise AdminOnly("only an admin can release mail to another address")
    to, batch = None if to is None else people.checked_address(to), Batch([], [])
    with Outbox(installation.settings) as outbox:
        for name in dict.fromkeys(names):
            entry = None
            try:
                entry = find(installation, name, owner=owner)
                _claim(installation, entry, owner)
                entry = entry._replace(rcpt_argument=f"<{to}>".encode()) if to else entry
                sent = releasing.send_claimed(installation, outbox, entry, redirected=bool(to))
            except HamgateError as error:
                batch.failed.append(Failure(name, entry, error))
                continue
            labels = releasing.record(installation, entry, sent, (owner or "") if learn else None)
            batch.released.append(Released(entry, labels))
    if sync and any(one.labels for one in batch.released):
        installation.sync()
    return batch


def _claim(installation: Installation, entry: Held, owner: str | None) -> None:
    if entry.state == "released":
        raise AlreadyReleased(entry)
    if owner is not None and needs_admin(installation, entry.cause):
        why = "has a virus" if entry.cause.kind == "virus" else f"is held by the rule {entry.cause.entry}"
        raise AdminOnly(f"{entry.id} {why}, so only an admin can release it")
    if not installation.store.quarantine.claim(entry, owner or ""):
        entry = waiting(installation, entry.id)
        raw(installation, entry)  # This raises if the row was set aside as damaged.
        raise AlreadyReleased(entry)


def delete(installation: Installation, names: Sequence[str], *, owner: str | None = None) -> list[Held]:
    """Delete all of them or, if one cannot be deleted, none. Deleting teaches nothing."""
    entries = [waiting(installation, name, owner=owner) for name in names]
    if entries:
        installation.store.quarantine.delete(entries, owner or "")
    return entries


def undelete(installation: Installation, names: Sequence[str], *, owner: str | None = None) -> list[Held]:
    """Hold deleted mail again. That is possible until it would have expired."""
    entries = [find(installation, name, owner=owner) for name in names]
    if entries:
        installation.store.quarantine.undelete(entries)
    return entries
