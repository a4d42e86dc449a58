"""Mail transactions over one connection to the next hop.

Commands go on as they were typed, less the parameters of extensions that the next hop lacks.
Replies about the message come back as they are. Replies about us, such as "authentication
required", are a HopError, since passing them on would bounce good mail.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from hamgate.daemon.core.stamp import Pieces
from hamgate.daemon.relay.connection import Connection, HopError
from hamgate.daemon.relay.wire import Path, Reply, encode_data

MAX_ERRORS_PER_CONNECTION = 8
"""Postfix slows a client down after 10 errors, and counts repeated RSETs as errors."""
_PARAMETERS = {
    "SIZE": [b"SIZE"],
    "8BITMIME": [b"BODY"],
    "SMTPUTF8": [b"SMTPUTF8"],
    "DSN": [b"RET", b"ENVID", b"NOTIFY", b"ORCPT"],
    "AUTH": [b"AUTH"],
}
UNAVAILABLE = Reply.of("451 4.4.1 The next hop is unavailable; try again later")
_ABOUT_US = (421, 500, 502, 503, 530)


class Channel(Protocol):
    """A way to hand messages to the next hop, one transaction after another."""

    extensions: Mapping[str, str]

    @property
    def alive(self) -> bool: ...

    async def mail(self, sender: Path, forwarded: Sequence[bytes] = ()) -> Reply:
        """Start a transaction, dropping any that is open. `forwarded` are XFORWARD attributes."""

    async def rcpt(self, recipient: Path) -> Reply: ...

    async def data(self, pieces: Pieces) -> list[Reply]:
        """Send the message, and return a reply for each accepted recipient."""

    def set_idle(self) -> bool:
        """Keep the channel open for later. Return False if it has been closed instead."""

    def close(self) -> None: ...


class SmtpChannel:
    """A channel to an SMTP or LMTP server that has been greeted."""

    def __init__(self, connection: Connection, extensions: Mapping[str, str], lmtp: bool) -> None:
        self.extensions = extensions
        self._connection, self._lmtp = connection, lmtp
        lacking = (words for name, words in _PARAMETERS.items() if name not in extensions)
        self._unknown = frozenset(word for words in lacking for word in words)
        self._attributes = extensions.get("XFORWARD", "").upper().encode().split()
        self._open = self._sending = False
        self._accepted = self._errors = 0

    @property
    def alive(self) -> bool:
        return self._connection.alive and not self._connection.replies and not self._sending

    def _checked(self, reply: Reply) -> Reply:
        if reply.code >= 300:
            self._errors += 1
            if reply.code in _ABOUT_US or reply.code < 400:
                self._connection.abort()
                raise HopError(f"it answered {reply.text}")
        return reply

    async def mail(self, sender: Path, forwarded: Sequence[bytes] = ()) -> Reply:
        commands = [b"RSET\r\n"] if self._open else []
        self._errors += self._open
        self._open, self._accepted = True, 0
        if forwarded:
            commands += _xforward([x for x in forwarded if x.partition(b"=")[0].upper() in self._attributes])
        commands.append(b"MAIL FROM:%b\r\n" % sender.without(self._unknown))
        if "PIPELINING" not in self.extensions:
            while len(commands) > 1:
                await self._connection.ask(commands.pop(0))
        return self._checked((await self._connection.ask(b"".join(commands), len(commands)))[-1])

    async def rcpt(self, recipient: Path) -> Reply:
        [reply] = await self._connection.ask(b"RCPT TO:%b\r\n" % recipient.without(self._unknown))
        self._accepted += reply.code < 300
        return self._checked(reply)

    async def data(self, pieces: Pieces) -> list[Reply]:
        connection, count = self._connection, self._accepted
        self._sending = True
        [reply] = await connection.ask(b"DATA\r\n")
        if reply.code != 354:
            if self._checked(reply).code < 300:  # It cannot have accepted a message that it has not seen.
                raise HopError(f"it answered DATA with {reply.text}")
            self._sending = False
            return [reply] * count
        chunks = encode_data(pieces)
        last = next(chunks)
        for chunk in chunks:
            await connection.write(last)
            last = chunk
        if connection.replies:
            raise HopError(f"it answered before the end of the message: {connection.replies[0].text}")
        try:
            replies = await connection.ask(last, count if self._lmtp else 1)
        except HopError:
            if not connection.replies:
                raise
            replies = [*connection.replies, *[UNAVAILABLE] * count][:count]  # See RFC 2033 section 5.
        self._open = self._sending = False
        replies = [_final(reply) for reply in replies]
        self._errors = 0 if replies[0].code < 300 else self._errors + 1
        return replies if self._lmtp else replies * count

    def set_idle(self) -> bool:
        if self.alive and self._errors < MAX_ERRORS_PER_CONNECTION:
            self._connection.set_idle()
            return True
        self.close()
        return False

    def close(self) -> None:
        if self._sending:  # QUIT would become a line of the message.
            self._connection.abort()
        self._connection.quit()


def _final(reply: Reply) -> Reply:
    return UNAVAILABLE if reply.code == 421 or 300 <= reply.code < 400 else reply


def _xforward(attributes: Sequence[bytes]) -> list[bytes]:
    """Return as few commands as fit in 512 bytes each (Postfix's XFORWARD_README)."""
    commands: list[bytes] = []
    for attribute in attributes:
        if not commands or len(commands[-1]) + len(attribute) > 500:
            commands.append(b"XFORWARD")
        commands[-1] += b" " + attribute
    return [command + b"\r\n" for command in commands]
