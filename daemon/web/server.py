"""Assemble the pages, the API, the chat hooks and the metrics into one HTTP server for the daemon."""

import logging
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from multidict import MultiDict

from hamgate.daemon.bot import chat
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.installation import Installation
from hamgate.daemon.web import api, guard, monitoring, pages, rendering
from hamgate.daemon.web.handlers import ANSWERS
from hamgate.daemon.web.request import PageRequest
from hamgate.daemon.web.threads import INSTALLATION, POOL

THREADS = 8
FORM_BYTES = 256 << 10
LINE_BYTES = 64 << 10
"""The most for an address or a header. The address of a preview holds a whole rule."""


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse programs in JSON, and people with a page."""
    try:
        return await handler(request)
    except web.HTTPClientError as refusal:
        if request.path.startswith("/api/"):
            return api.error(refusal.status, refusal.text or refusal.reason)
        if refusal.status == 404:
            return PageRequest(request, MultiDict()).render(
                "problem", 404, status=404, text="There is no such page."
            )
        raise


def application(installation: Installation, counters: Counters, pool: ThreadPoolExecutor) -> web.Application:
    app = web.Application(middlewares=[_refusals, guard.guard], client_max_size=FORM_BYTES)
    app[INSTALLATION], app[POOL], app[ANSWERS] = installation, pool, {}
    app.on_response_prepare.append(guard.add_headers)
    app.add_routes([*pages.routes(), *api.routes(), *chat.routes(installation)])
    app.router.add_get("/static/{name}", rendering.static_file)
    monitoring.mount(app, counters)
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a traceback for each malformed request, and quotes it, tokens and all."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))


@asynccontextmanager
async def serving(
    installation: Installation, counters: Counters, listener: socket.socket
) -> AsyncIterator[None]:
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    pool = ThreadPoolExecutor(THREADS, "web")
    runner = web.AppRunner(
        application(installation, counters, pool),
        access_log=None,
        max_line_size=LINE_BYTES,
        max_field_size=LINE_BYTES,
        shutdown_timeout=10,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
        pool.shutdown(wait=False, cancel_futures=True)
