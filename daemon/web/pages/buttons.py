"""What the buttons beside mail do, to one message or to all that are ticked.

A button sends the field `do`: a verb and the ids that it applies to, or a verb alone for the ticked ids.
A failure for one message does not stop the others, and the notice names each message that it failed for.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from aiohttp import web

from hamgate.daemon.actions import NotFound, labels, messages, quarantine
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.daemon.web import wording
from hamgate.daemon.web.notices import Notice, Offer
from hamgate.daemon.web.pages import lists
from hamgate.daemon.web.problems import Translated
from hamgate.daemon.web.request import PageRequest

MOST_MESSAGES = 500
MOST_NAMED = 5
Row = TypeVar("Row", bound=Event | Held)


class _Failure(NamedTuple):
    name: str
    row: Event | Held | None
    error: HamgateError


def act(request: PageRequest) -> web.Response:
    _ = request.language
    verb, *names = request.words("do") or [""]
    names = names or request.words("id")
    if verb not in _VERBS or not names:
        raise Translated(_("Tick at least one message, then choose what to do."))
    if len(names) > MOST_MESSAGES:
        raise Translated(_("Choose at most {count} messages at a time.", count=MOST_MESSAGES))
    _mark_shown(request)
    return _VERBS[verb](request, names)


def shown(request: PageRequest) -> web.Response:
    """The admin's page reports the held mail that it has shown, which lets that mail expire.

    A person's page does so only when they press a button, since a link scanner may load it.
    """
    _mark_shown(request)
    return web.Response(status=204)


def _mark_shown(request: PageRequest) -> None:
    ids = set(request.words("shown"))
    if ids and not request.is_admin:
        ids &= {row.id for row in quarantine.search(request.installation, owner=request.person, limit=None)}
    quarantine.mark_shown(request.installation, ids)


def _release(request: PageRequest, names: list[str]) -> web.Response:
    _ = request.language
    to = request.text("to") if request.is_admin and "to" in request.fields else None
    batch = quarantine.release_many(request.installation, names, owner=request.person, to=to)
    done = [released.entry for released in batch.released]
    failed = [_Failure(*failure) for failure in batch.failed]
    repeated = [one.row for one in failed if one.row and isinstance(one.error, quarantine.AlreadyReleased)]
    said = []
    if done:
        mail = _name(request, done)
        said.append(f"Released {mail} to {to}." if to else _("Released {mail}.", mail=mail))
    if repeated:
        said.append(_("Already released: {mail}.", mail=_name(request, repeated)))
    given = [label for released in batch.released for label in released.labels]
    failed = [one for one in failed if one.row not in repeated]
    return _report(request, " ".join(said), failed, _offer(_("Unlearn"), "unlearn", given))


def _delete(request: PageRequest, names: list[str]) -> web.Response:
    _, installation, owner = request.language, request.installation, request.person
    rows, failed = _each(names, lambda name: quarantine.waiting(installation, name, owner=owner))
    if rows and not request.is_confirmed:
        question = _.ngettext("Delete {count} message?", "Delete {count} messages?", len(rows))
        detail = _("You can bring deleted mail back until it would have expired.")
        return request.ask(question, detail, _("Delete"), rows)
    rows, late = _each(
        [row.id for row in rows], lambda name: quarantine.delete(installation, [name], owner=owner)[0]
    )
    said = _("Deleted {mail}.", mail=_name(request, rows)) if rows else ""
    return _report(request, said, failed + late, _offer(_("Undo"), "undelete", [row.id for row in rows]))


def _undelete(request: PageRequest, names: list[str]) -> web.Response:
    _, installation = request.language, request.installation
    rows, failed = _each(
        names, lambda name: quarantine.undelete(installation, [name], owner=request.person)[0]
    )
    return _report(request, _("Brought back {mail}.", mail=_name(request, rows)) if rows else "", failed)


def _label(request: PageRequest, names: list[str], spam: bool) -> web.Response:
    _, installation, given = request.language, request.installation, list[int]()

    def label(name: str) -> Event | Held:
        given.extend(labels.label(installation, name, spam, owner=request.person, sync=False))
        return messages.find(installation, name, owner=request.person).summary

    rows, failed = _each(names, label)
    installation.sync()
    said = ""
    if rows and spam:
        said = _("Marked {mail} as spam.", mail=_name(request, rows))
    elif rows:
        said = _(
            "Marked {mail} as good. Held mail stays held until you release it.", mail=_name(request, rows)
        )
    return _report(request, said, failed, _offer(_("Unlearn"), "unlearn", given))


def _unlearn(request: PageRequest, names: list[str]) -> web.Response:
    _, ids = request.language, [int(name) for name in names if name.isdecimal() and len(name) < 18]
    if not (count := labels.undo(request.installation, ids, owner=request.person)):
        return request.back(Notice(_("There was nothing to unlearn.")))
    said = _.ngettext("Unlearned {count} message.", "Unlearned {count} messages.", count)
    return request.back(Notice(said + " " + _("Mail that was released stays delivered.")))


_VERBS: dict[str, Callable[[PageRequest, list[str]], web.Response]] = {
    "release": _release,
    "delete": _delete,
    "undelete": _undelete,
    "spam": lambda request, names: _label(request, names, spam=True),
    "ham": lambda request, names: _label(request, names, spam=False),
    "unlearn": _unlearn,
    "allow": lambda request, names: lists.list_sender(request, names[0], "allow"),
    "block": lambda request, names: lists.list_sender(request, names[0], "block"),
}


def _each(names: list[str], work: Callable[[str], Row]) -> tuple[list[Row], list[_Failure]]:
    done, failed = [], []
    for name in names:
        try:
            done.append(work(name))
        except HamgateError as error:
            failed.append(_Failure(name, None, error))
    return done, failed


def _name(request: PageRequest, rows: Sequence[Event | Held]) -> str:
    _ = request.language
    return (
        wording.title(rows[0], _)
        if len(rows) == 1
        else _.ngettext("{count} message", "{count} messages", len(rows))
    )


def _offer(caption: str, verb: str, ids: Sequence[object]) -> Offer | None:
    return Offer(caption, "/act", {"do": " ".join([verb, *map(str, ids)])}) if ids else None


def _report(
    request: PageRequest,
    said: str,
    failed: list[_Failure],
    offer: Offer | None = None,
) -> web.Response:
    _ = request.language
    problems = [_describe(request, failure) for failure in failed[:MOST_NAMED]]
    if (more := len(failed) - MOST_NAMED) > 0:
        problems.append(_.ngettext("It failed for {count} more.", "It failed for {count} more.", more))
    retry = [one.name for one in failed if not isinstance(one.error, NotFound | quarantine.AlreadyReleased)]
    named = request.words("do")[1:]
    return request.back(Notice(said, problems, offer, ticks=None if named else retry, acted=named))


def _describe(request: PageRequest, failure: _Failure) -> str:
    _, row = request.language, failure.row
    with suppress(HamgateError):
        row = row or messages.find(request.installation, failure.name, owner=request.person).summary
    if isinstance(failure.error, NotFound | quarantine.AlreadyReleased):
        problem = _("That message is no longer held.")
    else:
        problem = request.describe(failure.error)
    return f"{wording.title(row, _)} → {row.recipient}: {problem}" if row else problem
