"""One message as plain text, with what decided its fate. A person sees only mail that was held for them."""

import re

from aiohttp import web

from hamgate.daemon.actions import NotFound, history, messages
from hamgate.daemon.core.text import many_lines, one_line
from hamgate.daemon.web.pages.listings import about_rows
from hamgate.daemon.web.request import PageRequest
from hamgate.features import Mail

HEADER_BYTES = 32 << 10
LINE_CHARACTERS = 1000


def show(request: PageRequest) -> web.Response:
    installation = request.installation
    message = messages.find(installation, request.http.match_info["id"], owner=request.person)
    was_held = message.held or message.deleted or any(event.outcome == "released" for event in message.events)
    if not (request.is_admin or was_held):
        raise NotFound("that message is not held")
    today = messages.explain(installation, message)
    listing = request.base or ("/quarantine" if message.held or message.deleted else "/history")
    return request.render(
        "message_admin" if request.is_admin else "message",
        message=message,
        row=message.summary,
        listing=request.local(request.text("from"), listing),
        today=today,
        contents=_contents(today.mail, message.raw) if today and message.raw is not None else None,
        reasons_then=history.stored_reasons(message.summary),
        labels_behind=history.labels_behind(installation, message, today) if request.is_admin else [],
        **about_rows(request, [message.summary]),
    )


def _contents(mail: Mail, raw: bytes) -> dict[str, object]:
    header = re.split(rb"\n\r?\n", raw[: HEADER_BYTES + 3], maxsplit=1)[0]
    return {
        "subject": _line(mail.subject.strip()),
        "header": many_lines(header[:HEADER_BYTES].decode(errors="replace"))
        + "…" * (len(header) > HEADER_BYTES),
        "files": [(_line(file.name), _line(file.real or file.declared), file.zipped) for file in mail.files],
        "targets": list(dict.fromkeys(_line(target) for target, _ in mail.content.links)),
    }


def _line(text: str) -> str:
    return one_line(text, LINE_CHARACTERS) + "…" * (len(text) > LINE_CHARACTERS)
