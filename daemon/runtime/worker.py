"""A process that filters mail. When told to stop, it finishes the messages in flight."""

import asyncio
import logging
import socket
import ssl
import time
from collections.abc import Callable, Mapping

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.settings import Tls
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.listeners.clients import DRAIN_SECONDS, Clients
from hamgate.daemon.listeners.milter.server import MilterProtocol
from hamgate.daemon.listeners.smtp.delivery import Courier
from hamgate.daemon.listeners.smtp.server import SmtpServer
from hamgate.daemon.pipeline.pipeline import Pipeline
from hamgate.daemon.pipeline.screener import Screener
from hamgate.daemon.runtime.child import Stop
from hamgate.daemon.runtime.sockets import BACKLOG

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2


def server_context(tls: Tls) -> ssl.SSLContext | None:
    """Return the context for STARTTLS from clients, or None if there is no certificate."""
    if not tls.certificate:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        raise HamgateError(
            f"tls: cannot use {tls.certificate} and its key: {error.strerror or error}"
        ) from None
    return context


def _spamd(clients: Clients, pipeline: Pipeline, installation: Installation) -> asyncio.Protocol:
    """Import spamd at its first use, since it brings the actions with it and most sites never need it."""
    from hamgate.daemon.listeners.spamd.server import SpamdProtocol

    return SpamdProtocol(clients, pipeline, installation)


async def work(
    config: ConfigFile,
    screener: Screener,
    counters: Counters,
    listeners: Mapping[str, socket.socket],
    tls: ssl.SSLContext | None,
    lifeline: int,
) -> None:
    """Serve the listening sockets, which are keyed by their settings' names, until told to stop."""
    stop = Stop(lifeline)
    installation, clients = Installation(config), Clients(config.settings, counters)
    screener.refresh(config.settings)
    pipeline = Pipeline(screener, installation.store, counters, clients.are_many)
    courier = Courier(pipeline)
    protocols: dict[str, Callable[[], asyncio.Protocol]] = {
        "listen": SmtpServer(clients, courier, tls, lmtp=False),
        "lmtp.listen": SmtpServer(clients, courier, tls, lmtp=True),
        "milter.listen": lambda: MilterProtocol(clients, pipeline),
        "spamd.listen": lambda: _spamd(clients, pipeline, installation),
    }
    servers = [
        await clients.loop.create_server(protocols[setting], sock=listener, backlog=BACKLOG)
        for setting, listener in listeners.items()
    ]
    counters.add("up")
    while not await stop.within(TICK_SECONDS):
        try:
            config.poll()
            clients.tick(config.settings)
            pipeline.refresh(config.settings)
        except OSError as error:
            log.error("cannot read the state folder: %s", error)
    for server in servers:
        server.close()
    clients.stopping, deadline = True, time.monotonic() + DRAIN_SECONDS
    while clients.connected and time.monotonic() < deadline:
        clients.tick(config.settings)
        await asyncio.sleep(0.02)
    courier.hop.close()
    await asyncio.sleep(0)
    pipeline.close()
