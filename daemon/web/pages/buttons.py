"""What the buttons beside mail do, to one message or to all that are ticked."""

from collections.abc import Callable

from aiohttp import web

from hamgate.daemon.actions import labels, quarantine
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import counted
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.web.visit import Notice, Visit

MOST_MESSAGES = 100


def _release(visit: Visit, name: str) -> list[int]:
    return quarantine.release(visit.installation, name, owner=visit.owner, sync=False).labels


def _delete(visit: Visit, name: str) -> list[int]:
    quarantine.delete(visit.installation, [name], owner=visit.owner)
    return []


def _label(visit: Visit, name: str, spam: bool) -> list[int]:
    if not visit.is_admin:
        quarantine.waiting(visit.installation, name, owner=visit.owner)
    return labels.label(visit.installation, name, spam, owner=visit.owner, sync=False)


# Each returns the labels that it gave.
_VERBS: dict[str, tuple[Callable[[Visit, str], list[int]], str]] = {
    "release": (_release, "Released {}, which the filter has learned as good mail."),
    "delete": (_delete, "Deleted {}."),
    "spam": (lambda visit, name: _label(visit, name, True), "Learned {} as spam."),
    "ham": (
        lambda visit, name: _label(visit, name, False),
        "Learned {} as good mail. Held mail stays held until you release it.",
    ),
}


def _all(visit: Visit, field: str) -> list[str]:
    values = list(dict.fromkeys(" ".join(visit.fields.getall(field, [])).split()))
    if len(values) > MOST_MESSAGES:
        raise HamgateError(f"choose at most {MOST_MESSAGES} messages at a time")
    return values


def act(visit: Visit) -> web.Response:
    """The field `do` is a verb for the ticked ids, or a verb and one id."""
    verb, _, one = visit.text("do").partition(" ")
    names = [one] if one else _all(visit, "id")
    if verb not in _VERBS or not names:
        raise HamgateError("tick at least one message, then choose what to do")
    _mark_shown(visit)
    action, report = _VERBS[verb]
    done, given, problems = 0, [], []
    for name in names:
        try:
            given += action(visit, name)
            done += 1
        except HamgateError as error:
            problems.append(visit.failure(error).text)
            if isinstance(error, HopError):  # each further try could wait as long again
                break
    visit.installation.sync()
    said = [report.format(counted(done))] if done else []
    if problems and len(names) > 1:
        said.append(f"{len(names) - done} of {len(names)} were not done.")
    return visit.back(Notice(" ".join([*said, *problems[:1]]), bool(problems), given))


def undo(visit: Visit) -> web.Response:
    ids = [int(text) for text in _all(visit, "labels") if text.isdecimal() and len(text) < 18]
    count = labels.undo(visit.installation, ids, owner=visit.owner)
    return visit.back(Notice(f"Took back {counted(count, 'label')}. Mail that was released stays delivered."))


def _mark_shown(visit: Visit) -> None:
    held, names = visit.installation.store.quarantine, _all(visit, "shown")
    if not visit.is_admin:
        names = [name for name in names if any(row.id == name for row in held.find(name, owner=visit.owner))]
    held.mark_shown(names)


def shown(visit: Visit) -> web.Response:
    """The admin's page reports the held mail that it has shown, which lets that mail expire.

    A person's page does so only when they press a button, since a link scanner may load it.
    """
    _mark_shown(visit)
    return web.Response(status=204)
