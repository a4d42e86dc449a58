"""The clients of one worker process: who may connect, how many, and how much memory their mail takes."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any, Protocol

from hamgate.daemon.checks.client import is_within, parse_address
from hamgate.daemon.config.listeners import Network
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.counters import Counters

log = logging.getLogger(__name__)

DRAIN_SECONDS = 60
"""How long a worker that is told to stop waits for the mail in flight."""
SMALL = 64 << 10
"""A message up to this size is never refused for want of memory."""
FEW = 4
"""With no more clients than this, waiting to share a sync to disk would only slow them."""


class Client(Protocol):
    """One connection to any of the listeners."""

    def tick(self) -> None:
        """Hang up if the client is too slow, or is idle while the worker stops. It is called often."""


def is_trusted(host: str, networks: Sequence[Network]) -> bool:
    if host == "127.0.0.1":
        return True
    address = parse_address(host)
    return bool(address and address.is_loopback) or is_within(address, networks)


class Clients:
    """The open connections of all of a worker's listeners. Make it with the event loop running."""

    def __init__(self, settings: Settings, counters: Counters) -> None:
        self.loop = asyncio.get_running_loop()
        self.connected: set[Client] = set()
        self.stopping = False
        self._counters = counters
        self.tick(settings)

    def tick(self, settings: Settings) -> None:
        """Take up new settings, and let each client check its timeouts."""
        self.settings, self.now = settings, time.monotonic()
        for client in list(self.connected):
            client.tick()

    def are_many(self) -> bool:
        return len(self.connected) > FEW

    def admit(self, client: Client, peer: Any) -> str | None:
        """Register the client, or return the reason to refuse it."""
        if isinstance(peer, tuple) and not is_trusted(peer[0], self.settings.trusted_networks):
            log.warning("turned away %s, which is not in trusted_networks", peer[0])
            return "You are not in trusted_networks"
        if len(self.connected) >= self.settings.limits.connections:
            return "Too many connections; try again later"
        self.connected.add(client)
        self._counters.add("connections")
        return None

    def leave(self, client: Client) -> None:
        if client in self.connected:
            self.connected.remove(client)
            self._counters.add("connections", -1)

    def reserve(self, before: int, after: int) -> bool:
        """Account for a message in memory that grows or goes. Return False if there is no room for it."""
        limits = self.settings.limits
        room = max(limits.memory, limits.message_size)
        if after > max(before, SMALL) and self._counters.total("bytes_in_transit") + after - before > room:
            return False
        self._counters.add("bytes_in_transit", after - before)
        return True
