"""The chat channel: slash commands from Slack and Mattermost, for the admins named in the config.

Each is a 404 until it is configured. Answers are seen only by the one who asked.
"""

import asyncio
import hashlib
import hmac
import html
import logging
import re
import time
from collections.abc import Mapping
from functools import partial
from urllib.parse import parse_qsl

from aiohttp import web

from hamgate.daemon.bot.context import Speaker
from hamgate.daemon.bot.conversation import converse
from hamgate.daemon.bot.outbox import post_json
from hamgate.daemon.bot.render import as_chat, as_text
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation

log = logging.getLogger(__name__)

MAX_BYTES = 64 << 10
SIGNATURE_SECONDS = 300
PATIENCE_SECONDS = 2.0  # Slack gives up after three seconds.
_late: set[asyncio.Task[None]] = set()


def routes(installation: Installation) -> list[web.RouteDef]:
    return [
        web.post("/chat/slack", partial(_slack, installation)),
        web.post("/chat/mattermost", partial(_mattermost, installation)),
    ]


async def _slack(installation: Installation, request: web.Request) -> web.Response:
    """Slack signs "v0:TIMESTAMP:BODY" with HMAC-SHA256, and sends &, < and > as entities."""
    settings = installation.settings.bot.slack
    if not settings.signing_secret:
        raise web.HTTPNotFound
    body, stamp = await _body(request), request.headers.get("X-Slack-Request-Timestamp", "")
    if not re.fullmatch("[0-9]{1,12}", stamp) or abs(time.time() - int(stamp)) > SIGNATURE_SECONDS:
        raise web.HTTPUnauthorized(text="The timestamp is missing or stale.")
    signed = hmac.new(settings.signing_secret.encode(), b"v0:%b:%b" % (stamp.encode(), body), hashlib.sha256)
    _require(request.headers.get("X-Slack-Signature", ""), f"v0={signed.hexdigest()}")
    form = _form(body)
    form["text"] = html.unescape(form.get("text", ""))
    return await _respond(installation, "slack", settings.users, form, once=f"slack:{signed.hexdigest()}")


async def _mattermost(installation: Installation, request: web.Request) -> web.Response:
    settings = installation.settings.bot.mattermost
    if not settings.token:
        raise web.HTTPNotFound
    form = _form(await _body(request))
    _require(
        form.get("token") or request.headers.get("Authorization", "").removeprefix("Token "), settings.token
    )
    return await _respond(installation, "mattermost", settings.users, form)


async def _body(request: web.Request) -> bytes:
    return await request.clone(client_max_size=MAX_BYTES).read()


def _form(body: bytes) -> dict[str, str]:
    return dict(parse_qsl(body.decode(errors="replace")))


def _require(given: str, expected: str) -> None:
    if not hmac.compare_digest(given.encode(errors="replace"), expected.encode()):
        raise web.HTTPUnauthorized(text="The signature or token is wrong.")


async def _respond(
    installation: Installation, service: str, users: tuple[str, ...], form: Mapping[str, str], once: str = ""
) -> web.Response:
    """Everyone in a workspace can run a slash command, so a genuine request is not yet an admin's.

    All work on the store is done in a thread, so that a locked store cannot delay the acknowledgement.
    A request with the name `once` is carried out only the first time.
    """
    if (user := form.get("user_id", "")) not in users:
        refusal = (
            f"This is for admins. To become one, have {one_line(user, 40)} added to bot.{service}.users."
        )
        return web.json_response(_private(service, refusal))
    work = asyncio.create_task(
        asyncio.to_thread(_answer, installation, f"{service}:{user}", form.get("text", ""), once)
    )
    url = form.get("response_url")
    await asyncio.wait([work], timeout=PATIENCE_SECONDS if url else None)
    if work.done() or not url:
        if (text := work.result()) is None:
            raise web.HTTPConflict(text="This request was already answered.")
        return web.json_response(_private(service, text))
    _late.add(task := asyncio.create_task(_answer_late(service, url, work)))
    task.add_done_callback(_late.discard)
    return web.json_response(_private(service, "Working on it."))


def _answer(installation: Installation, name: str, text: str, once: str) -> str | None:
    try:
        if once and not installation.store.bot.limits.claim(once):
            return None
        return as_text(converse(installation, Speaker(name, None, admin=True), text))
    except HamgateError as error:
        return f"That failed: {error}"


async def _answer_late(service: str, url: str, work: "asyncio.Task[str | None]") -> None:
    try:
        if (text := await work) is not None:
            await asyncio.to_thread(post_json, url, _private(service, text))
    except HamgateError as error:
        log.warning("could not answer in %s: %s", service, error)


def _private(service: str, text: str) -> dict[str, str]:
    return {"response_type": "ephemeral", "text": as_chat(service, text)}
