"""The quarantine, the history and one message. A person sees only their own held mail."""

import re
from collections.abc import Callable, Sequence

from aiohttp import web

from hamgate.daemon.actions import NotFound, messages
from hamgate.daemon.core.text import many_lines, one_line
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.daemon.web.visit import Visit
from hamgate.features import parse

PAGE_ROWS, MOST_PAGES = 50, 200
MOST_LISTED = 50
HEADER_BYTES = 32 << 10
_FIELD = re.compile(r"(?i)(?:^|\s)(from|to|subject):\s*(\S+)")
_FIELD_NAMES = {"from": "sender", "to": "recipient", "subject": "subject"}


def _listing(visit: Visit, search: Callable[..., Sequence[Held | Event]]) -> dict[str, object]:
    page, asked = visit.number("page", 1, MOST_PAGES), visit.text("q")
    fields: dict[str, str] = {}
    for prefix, word in _FIELD.findall(asked):
        name = _FIELD_NAMES[prefix.lower()]
        fields[name] = f"{fields.get(name, '')} {word}"
    rows = search(
        _FIELD.sub(" ", asked),
        owner=visit.owner,
        limit=PAGE_ROWS + 1,
        offset=(page - 1) * PAGE_ROWS,
        **fields,
    )
    return {"rows": rows[:PAGE_ROWS], "page": page, "more": len(rows) > PAGE_ROWS, "last": page == MOST_PAGES}


def quarantine(visit: Visit) -> web.Response:
    return visit.render("quarantine", **_listing(visit, visit.installation.store.quarantine.search))


def history(visit: Visit) -> web.Response:
    return visit.render("history", **_listing(visit, visit.installation.store.history.search))


def message(visit: Visit) -> web.Response:
    found = messages.find(visit.installation, visit.request.match_info["id"], owner=visit.owner)
    if not (visit.is_admin or found.held):
        raise NotFound("that message is no longer held")
    return visit.render(
        "message",
        message=found,
        seen=found.summary,
        explanation=messages.explain(visit.installation, found),
        bands=visit.installation.policy.bands(found.summary.owner),
        **_contents(found.raw or b""),
    )


def _contents(raw: bytes) -> dict[str, object]:
    mail = parse(raw)
    header = re.split(rb"\n\r?\n", raw[:HEADER_BYTES], maxsplit=1)[0]
    targets = list(dict.fromkeys(target for target, _ in mail.content.links))
    return {
        "author": one_line(mail.from_name),
        "header": many_lines(header.decode(errors="replace")),
        "files": [(one_line(kind), one_line(name)) for kind, name in mail.content.attachments[:MOST_LISTED]],
        "targets": [one_line(target) for target in targets[:MOST_LISTED]],
    }
