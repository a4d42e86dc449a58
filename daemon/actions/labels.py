"""Label a message that hamgate has seen, and take labels back."""

from collections.abc import Sequence

import sqlalchemy as sa

from hamgate.daemon.actions import messages
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.learning.sync import want_retraining
from hamgate.daemon.store.schema_learning import labels


def label(
    installation: Installation, name: str, spam: bool, *, owner: str | None = None, sync: bool = True
) -> list[int]:
    """Returns the ids for `undo`; none if the label was already there. Held mail stays held."""
    message = messages.find(installation, name, owner=owner)
    if message.raw is None:
        raise HamgateError("the text of that message is no longer kept; report a copy of it instead")
    seen = message.summary
    return installation.learn(
        [Lesson(message.raw, spam, seen.at, seen.sender, seen.owner)], owner or "", sync=sync
    ).ids


def undo(installation: Installation, ids: Sequence[int], *, owner: str | None = None) -> int:
    """As if these labels had never been given. Returns how many there were."""
    mine = [] if owner is None else [labels.c.reporter == owner]
    return unlearn(installation, labels.c.id.in_(ids), *mine)


def forget(installation: Installation, reporter: str) -> int:
    """Undo all of one person's labels."""
    return unlearn(installation, labels.c.reporter == reporter)


def unlearn(installation: Installation, *where: sa.ColumnElement[bool]) -> int:
    """Remove labels. Refits that learned from them are retired, and a new one is asked for."""
    removed = installation.store.labels.remove(*where)
    if removed and installation.store.models.retire_from(min(removed)):
        want_retraining(installation.store)
    installation.sync()
    return len(removed)
