"""One connection to an SMTP or LMTP server: write, and wait for replies. Any fault is a HopError."""

import asyncio
import re
import ssl
from typing import cast

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.relay.wire import Reply

MAX_REPLY_BYTES = 64 << 10
IDLE_SECONDS = 5.0
_REPLY = re.compile(rb"(?>\d{3}-[^\n]*\n)*+([2-5]\d\d)(?:[ \r][^\n]*)?\n")
_ONE_LINE = re.compile(rb"[2-5]\d\d [^\r\n]*\r\n")


class HopError(HamgateError):
    """The next hop cannot take mail now."""


class HopSilent(HopError):
    """The next hop did not answer in time."""


class Connection(asyncio.Protocol):
    """The client's end of a connection, which splits what arrives into replies."""

    _transport: asyncio.Transport

    def __init__(self, timeout: float) -> None:
        self.alive = True
        self.replies: list[Reply] = []
        """The replies that have arrived and have not yet been returned by `ask`."""
        self._loop = asyncio.get_running_loop()
        self._timeout = timeout
        self._buffer = b""
        self._wanted = 0
        self._paused = False
        self._waiter: asyncio.Future[None] | None = None
        self._fault = HopError("it closed the connection")
        self._deadline: float | None = None
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self.alive = False
        if self._timer:
            self._timer.cancel()
        self._wake()

    def data_received(self, data: bytes) -> None:
        if not self._buffer and _ONE_LINE.fullmatch(data):
            self.replies.append(Reply(int(data[:3]), data))
        else:
            self._buffer += data
            while found := _REPLY.match(self._buffer):
                lines = found[0].replace(b"\r", b"").splitlines()
                self.replies.append(Reply(int(found[1]), b"\r\n".join([*lines, b""])))
                self._buffer = self._buffer[found.end() :]
            unfinished = self._buffer.split(b"\n")[:-1]
            if len(self._buffer) > MAX_REPLY_BYTES or any(line[3:4] != b"-" for line in unfinished):
                self.abort(HopError("it does not speak SMTP"))
        if len(self.replies) >= self._wanted:
            self._wake()

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _watch(self) -> None:
        """Check the deadline now and then, which costs less than a timer for each command."""
        if self._deadline is None or self._loop.time() < self._deadline:
            self._timer = self._loop.call_later(min(self._timeout / 4, 1), self._watch)
        elif self._waiter and not self._waiter.done():
            self.abort(HopSilent(f"it did not answer within {self._timeout:g} s"))
        else:
            self.quit()

    def _wait(self) -> "asyncio.Future[None]":
        if not self.alive:
            raise self._fault
        self._deadline = self._loop.time() + self._timeout
        self._waiter = self._loop.create_future()
        return self._waiter

    async def ask(self, data: bytes, count: int = 1) -> list[Reply]:
        """Write, and return the next `count` replies."""
        if data and self.alive and not self._transport.is_closing():
            self._transport.write(data)
        self._wanted = count
        while len(self.replies) < count:
            await self._wait()
        self._deadline = None
        replies, self.replies = self.replies[:count], self.replies[count:]
        return replies

    async def write(self, data: bytes) -> None:
        """Write part of a large message, and let others run."""
        await self.ask(data, 0)
        await asyncio.sleep(0)
        while self._paused or not self.alive:
            await self._wait()
        self._deadline = None

    async def start_tls(self, context: ssl.SSLContext, name: str) -> None:
        if self.replies or self._buffer:  # Nothing sent in the clear may carry over (RFC 3207 section 6).
            raise HopError("it sent data ahead of the TLS handshake")
        secured = await self._loop.start_tls(self._transport, self, context, server_hostname=name)
        self._transport = cast(asyncio.Transport, secured)

    def set_idle(self) -> None:
        """Close soon unless used, since an open connection ties up one of the server's processes."""
        self._deadline = self._loop.time() + IDLE_SECONDS

    def quit(self) -> None:
        if self.alive and not self._transport.is_closing():
            self._transport.write(b"QUIT\r\n")
            self._transport.close()
        self.alive = False

    def abort(self, fault: HopError | None = None) -> None:
        self.alive, self._fault = False, fault or self._fault
        self._transport.abort()
        self._wake()
