"""Make the connections of an SMTP or LMTP listener, by joining a stream, a dialogue and the command loop."""

import ssl

from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.smtp.adapter import CommandServer
from hamgate.daemon.listeners.smtp.delivery import Courier
from hamgate.daemon.listeners.smtp.dialogue import Dialogue
from hamgate.daemon.listeners.smtp.stream import Stream
from hamgate.daemon.relay.handshake import INSTANCE


class SmtpServer:
    """A protocol factory for asyncio. With `lmtp` it speaks LMTP (RFC 2033) instead of SMTP."""

    def __init__(self, clients: Clients, courier: Courier, tls: ssl.SSLContext | None, *, lmtp: bool) -> None:
        self._clients, self._courier, self._tls, self._lmtp = clients, courier, tls, lmtp
        ident = f"{'LMTP' if lmtp else 'ESMTP'} hamgate {INSTANCE}"
        self._commands = CommandServer(clients.settings.name, ident)

    def __call__(self) -> Stream:
        return Stream(self._clients, self._converse)

    async def _converse(self, stream: Stream) -> None:
        clients, name = self._clients, self._commands.hostname
        dialogue = Dialogue(stream, clients, self._courier, name, self._tls, lmtp=self._lmtp)
        if refusal := clients.admit(dialogue, stream.peer):
            stream.close(f"421 4.7.0 {refusal}")
            return
        try:
            await self._commands.serve(stream, dialogue.commands(), dialogue.recover)
        finally:
            dialogue.reset()
            clients.leave(dialogue)
