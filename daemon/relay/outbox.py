"""Send to the next hop, past the filter, from code that may block. Use it in a `with`, in one thread."""

import asyncio
from typing import Self

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.stamp import Pieces
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.hop import NextHop
from hamgate.daemon.relay.wire import Path


class Refused(HamgateError):
    """The next hop said 5xx: trying again will not help."""


class Deferred(HopError):
    """The next hop said 4xx about this message; others may still pass."""


class Outbox:
    """A blocking client for the next hop, which keeps its connection between messages."""

    def __init__(self, settings: Settings) -> None:
        self._name = str(settings.hop)
        self._hop = NextHop(settings)
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hop.close()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    def send(self, sender: str, recipient: str, raw: bytes) -> None:
        """Send a message of our own, with CRLF line ends. Raises Refused or HopError."""
        options = ("" if raw.isascii() else " BODY=8BITMIME") + (
            "" if (sender + recipient).isascii() else " SMTPUTF8"
        )
        self.relay(f"<{sender}>{options}".encode(), f"<{recipient}>".encode(), (raw,))

    def relay(self, mail_argument: bytes, rcpt_argument: bytes, pieces: Pieces) -> None:
        """Send a message with its MAIL and RCPT arguments as they were first typed."""
        sender, recipient = Path.parse(mail_argument), Path.parse(rcpt_argument)
        if sender is None or recipient is None:
            raise Refused("that is not an address that mail can be sent to")
        try:
            [reply] = self._loop.run_until_complete(self._hop.send(sender, [recipient], pieces))
        except HopError as error:
            raise HopError(f"the next hop, {self._name}, is unavailable: {error}") from None
        if reply.code >= 300:
            raise (Refused if reply.code >= 500 else Deferred)(f"the next hop answered {reply.text}")
