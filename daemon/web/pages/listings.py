"""The searchable lists of mail: the quarantine and the history. A person sees only their own held mail."""

from collections.abc import Sequence
from functools import partial

from aiohttp import web

from hamgate.daemon.actions import history, labels, people, quarantine
from hamgate.daemon.actions.reasons import plain_reasons
from hamgate.daemon.core.language import Language
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held, State
from hamgate.daemon.web import paging, wording
from hamgate.daemon.web.request import PageRequest

MOST_PAGES = 200
_STATES: list[State] = ["held", "deleted", "released"]


def held(request: PageRequest) -> web.Response:
    state = request.choice("state", _STATES)
    search = partial(
        quarantine.search, request.installation, request.text("q"), owner=request.person, state=state
    )
    page = paging.fetch(request, lambda offset, limit: search(offset=offset, limit=limit), MOST_PAGES)
    return request.render("quarantine", page=page, state=state, **about_rows(request, page.rows))


def past(request: PageRequest) -> web.Response:
    search = partial(history.search, request.installation, request.text("q"))
    page = paging.fetch(request, lambda offset, limit: search(offset=offset, limit=limit), MOST_PAGES)
    return request.render("history", page=page, **about_rows(request, page.rows))


def about_rows(request: PageRequest, rows: Sequence[Event | Held]) -> dict[str, object]:
    """What a template needs besides the rows, to say why each was held and to offer the right buttons."""
    installation, language = request.installation, Language(request.language.code)
    others = {row.owner for row in rows} - {request.person} if request.person else set()
    readers = people.owners_of(installation, others, people.RECENT_SECONDS) if others else {}
    return {
        "shared": {address for address, ownership in readers.items() if ownership.shared},
        "labels": labels.of_messages(
            installation, [wording.message_of(row) for row in rows], owner=request.person
        ),
        "may_release": lambda row: request.is_admin or not quarantine.needs_admin(installation, row.cause),
        "plain_reasons": lambda row: plain_reasons(row.cause, row.reasons, language, flagged=True),
    }
