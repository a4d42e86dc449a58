"""The bytes of one SMTP or LMTP connection: command lines and messages in, and replies out.

Memory is bounded whatever the client sends. Commands that arrived before a half-close are still answered.
Once the connection has ended, reading raises EOFError and writing does nothing.
"""

import asyncio
import logging
import ssl
from collections.abc import Callable, Coroutine
from typing import Any, cast

from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.upload import Upload
from hamgate.daemon.relay.wire import DataReader

log = logging.getLogger(__name__)

MAX_COMMAND = 4096
_TOO_LONG = b"X" * (MAX_COMMAND + 1)
_MAX_UNREAD = 64 << 10
_MAX_BUFFERED_REPLIES = 20


class Stream(asyncio.Protocol):
    """One client's connection. `converse` is run as a task when it opens."""

    _transport: asyncio.Transport

    def __init__(self, clients: Clients, converse: "Callable[[Stream], Coroutine[Any, Any, None]]") -> None:
        self.secure = False
        self.busy = False
        """While this is set we are working for the client, and the idle timeout is suspended."""
        self._clients, self._converse = clients, converse
        self._unread = bytearray()
        self._replies: list[bytes] = []
        self._waiter: asyncio.Future[None] | None = None
        self._upload: tuple[DataReader, Upload] | None = None
        self._paused = self._at_end = self._closed = False
        self._progressed = self._upload_began = clients.now

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self.peer = cast(asyncio.Transport, transport), transport.get_extra_info("peername")
        self._task = self._clients.loop.create_task(self._converse(self))

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed = True
        self.eof_received()

    def eof_received(self) -> bool:
        self._at_end = True
        self._wake()
        return not self.secure

    def pause_writing(self) -> None:
        self.close(abort=True)  # The client has left 64 kB of replies unread.

    def data_received(self, data: bytes) -> None:
        if self._upload:
            reader, upload = self._upload
            text, rest = reader.feed(data)
            upload.add(text)
            self.note_progress()
            if rest is None:
                return
            self._upload, data = None, rest
        self._unread += data
        if len(self._unread) > _MAX_UNREAD and not self._paused:
            self._paused = True
            self._transport.pause_reading()
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _more(self) -> "asyncio.Future[None]":
        if self._at_end:
            raise EOFError
        self._resume_reading()
        self._waiter = self._clients.loop.create_future()
        return self._waiter

    def _resume_reading(self) -> None:
        if self._paused:
            self._paused = False
            self._transport.resume_reading()

    async def readuntil(self) -> bytes:
        """Return the next line, as aiosmtpd expects of its reader. A long one is dropped for a stand-in."""
        unread, too_long = self._unread, False
        while not (end := unread.find(b"\n") + 1):
            if len(unread) > MAX_COMMAND + 1:
                too_long = True
                unread.clear()
            await self._more()
        if self._closed:
            raise EOFError
        line = bytes(unread[:end])
        del unread[:end]
        return _TOO_LONG if too_long else line

    async def receive(self, upload: Upload) -> None:
        """Invite the message that follows DATA, and return once all of it has gone to `upload`."""
        self.send(b"354 End data with <CR><LF>.<CR><LF>\r\n")
        self._upload, self._upload_began = (DataReader(), upload), self._clients.now
        if early := bytes(self._unread):
            self._unread.clear()
            self.data_received(early)
        while self._upload:
            await self._more()

    def send(self, wire: bytes) -> None:
        if self._replies:
            wire, self._replies = b"".join([*self._replies, wire]), []
        if not self._closed and not self._transport.is_closing():
            self._transport.write(wire)

    def send_soon(self, wire: bytes) -> None:
        """Buffer this reply while pipelined commands are waiting (RFC 2920 section 3.2)."""
        if len(self._replies) < _MAX_BUFFERED_REPLIES and b"\n" in self._unread:
            self._replies.append(wire)
        else:
            self.send(wire)

    def close(self, last_reply: str = "", *, abort: bool = False) -> None:
        """With `abort`, do not wait for the client to read what we have sent."""
        if last_reply:
            self.send(f"{last_reply}\r\n".encode())
        if not self._closed:
            transport, self._closed = self._transport, True
            transport.abort() if abort and transport.get_write_buffer_size() else transport.close()
            self.eof_received()

    async def start_tls(self, context: ssl.SSLContext) -> None:
        self._unread.clear()  # Commands sent in the clear must not carry over (RFC 3207 section 6).
        self._resume_reading()
        self.secure = True
        try:
            secured = await self._clients.loop.start_tls(self._transport, self, context, server_side=True)
        except (OSError, RuntimeError) as error:
            log.warning("a TLS handshake failed: %s", error)
            self.close(abort=True)
        else:
            self._transport = secured or self._transport

    def note_progress(self) -> None:
        """Restart the idle timeout. Only steps that move a message forward should."""
        self._progressed = self._clients.now

    def check_timeouts(self) -> None:
        limits, now = self._clients.settings.limits, self._clients.now
        if self.busy:
            self.note_progress()
        elif now - self._progressed > limits.idle_seconds:
            self.close("421 4.4.2 Idle for too long", abort=True)
        elif self._upload and now - self._upload_began > limits.upload_seconds:
            self.close("421 4.4.2 The message took too long to arrive", abort=True)
