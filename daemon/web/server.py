"""The console's place in the daemon."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hamgate.daemon.runtime.counters import Counters
from hamgate.daemon.site import Site


@asynccontextmanager
async def serving(site: Site, counters: Counters, listener: socket.socket) -> AsyncIterator[None]:
    yield
