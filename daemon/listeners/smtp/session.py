"""One client's connection: aiosmtpd's command loop, with its transport handling made fit for a proxy.

As it comes, aiosmtpd reads DATA line by line, cancels a handler when the client half-closes or a
timer runs out, and answers an exception with a permanent 500. This class replaces those parts, and
so depends on the pinned version's internals. The commands themselves are in `dialogue`.
"""

import asyncio
import logging
from collections import defaultdict
from typing import Any, cast

import aiosmtpd.smtp

from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.smtp.delivery import LOCAL_FAULT
from hamgate.daemon.pipeline.pipeline import Pipeline
from hamgate.daemon.relay.handshake import INSTANCE
from hamgate.daemon.relay.wire import DataReader, Reply

log = logging.getLogger(__name__)

TOO_BIG = Reply.of("552 5.3.4 The message is over the size limit")
_NO_ROOM = Reply.of("452 4.3.1 Too much mail in transit; try again later")
_MOST_UNSAID = 20

# It prepares two log lines for each command, even with its log off.
aiosmtpd.smtp.sanitized_log = lambda *_, **__: None


class _NoHooks:
    def __dir__(self) -> list[str]:
        return []


class _NoTimer:
    def cancel(self) -> None:
        """`Session.tick` does the timing."""


class Session(aiosmtpd.smtp.SMTP):
    line_length_limit = command_size_limit = 4096
    command_size_limits = defaultdict(lambda: 4096)  # noqa: RUF012 (declared by aiosmtpd)
    verbs: tuple[str, ...] = ()
    _timeout_handle: Any
    _reader: Any

    def __init__(self, clients: Clients, pipeline: Pipeline, name: str, ident: str, tls: Any) -> None:
        super().__init__(
            _NoHooks(),
            hostname=name,
            ident=f"{ident} hamgate {INSTANCE}",
            enable_SMTPUTF8=True,
            loop=clients.loop,
        )
        self.tls_context, self.clients, self.pipeline = tls, clients, pipeline
        self.secure = False
        self.busy = False
        """We are at work for the client, so it is not the one that is slow."""
        self._timeout_handle = _NoTimer()
        self._progressed = self._upload_began = clients.now
        self._upload: DataReader | None = None
        self._uploaded: asyncio.Future[bool] | None = None
        self._refusal: Reply | None = None
        self._reserved = 0
        self._unsaid: list[bytes] = []

    def __dir__(self) -> tuple[str, ...]:
        return self.verbs  # aiosmtpd looks through every attribute, twice for each connection

    def _reset_timeout(self, duration: float | None = None) -> None:
        """aiosmtpd counts any command as progress, so a client could drip NOOPs for ever."""

    def progress(self) -> None:
        self._progressed = self.clients.now

    def tick(self) -> None:
        """Called a few times a second."""
        limits, now = self.clients.settings.limits, self.clients.now
        if self.busy:
            self.progress()
        elif now - self._progressed > limits.idle_seconds:
            self.hang_up("421 4.4.2 Idle for too long", abort=True)
        elif self._upload and now - self._upload_began > limits.upload_seconds:
            self.hang_up("421 4.4.2 The message took too long to arrive", abort=True)

    def say_soon(self, wire: bytes) -> None:
        """With the next reply, if the next command is already here (RFC 2920 s3.2)."""
        if len(self._unsaid) < _MOST_UNSAID and b"\n" in self._reader._buffer:
            self._unsaid.append(wire)
        else:
            self.say(wire)

    def say(self, wire: bytes) -> None:
        if self._unsaid:
            wire, self._unsaid = b"".join([*self._unsaid, wire]), []
        if self.transport and not self.transport.is_closing():
            cast(asyncio.Transport, self.transport).write(wire)
            if self._paused:  # type: ignore[attr-defined]
                self.hang_up(abort=True)  # 64 kB of replies that it has not read

    async def push(self, status: str | bytes) -> None:
        self.say((status.encode(errors="replace") if isinstance(status, str) else status) + b"\r\n")

    def hang_up(self, last_words: str = "", *, abort: bool = False) -> None:
        if last_words:
            self.say(f"{last_words}\r\n".encode())
        if transport := cast(asyncio.Transport | None, self.transport):
            transport.abort() if abort and transport.get_write_buffer_size() else transport.close()
        self.transport = None  # ends aiosmtpd's loop
        self.eof_received()

    def connection_lost(self, error: Exception | None) -> None:
        self.transport = None
        self.eof_received()

    def eof_received(self) -> bool:
        """Commands that have arrived are still answered."""
        self._reader.feed_eof()
        if self._uploaded and not self._uploaded.done():
            self._uploaded.set_result(False)
        return not self.secure

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, asyncio.IncompleteReadError):
            self.hang_up()
        else:
            log.error("a fault in the SMTP session", exc_info=error)
            self.pipeline.fault("internal", "hamgate met an internal fault; the log has the details.")
            self.busy = False
            self._set_rset_state()  # type: ignore[no-untyped-call]
        return LOCAL_FAULT.text

    async def start_tls(self) -> None:
        self._reader._buffer.clear()  # RFC 3207 s6: commands sent in the clear must not carry over
        self._reader._maybe_resume_transport()
        assert self.tls_context
        plain, self.secure = cast(asyncio.Transport, self.transport), True
        try:
            secured = await self.loop.start_tls(plain, self, self.tls_context, server_side=True)
        except (OSError, RuntimeError) as error:
            log.warning("a TLS handshake failed: %s", error)
            self.hang_up(abort=True)
        else:
            self.transport = self._reader._transport = secured if self.transport else None

    def data_received(self, data: bytes) -> None:
        if (upload := self._upload) is None:
            if self.transport:
                self._reader.feed_data(data)
            return
        rest = upload.feed(data)
        self.progress()
        if not self._refusal:
            if upload.size > self.clients.settings.limits.message_size:
                self._refusal = TOO_BIG
            elif self.clients.reserve(self._reserved, upload.size):
                self._reserved = upload.size
            else:
                self._refusal = _NO_ROOM
            if self._refusal:
                upload.discard()
                self.free_memory()
        if rest is not None and self._uploaded and not self._uploaded.done():
            self._upload = None
            self._reader._buffer.extend(rest)
            self._uploaded.set_result(True)

    async def receive(self) -> bytes | Reply | None:
        """The message after DATA, or why it is refused; None if the client went away."""
        upload = self._upload = DataReader()
        self._uploaded, self._refusal, self._upload_began = self.loop.create_future(), None, self.clients.now
        self.say(b"354 End data with <CR><LF>.<CR><LF>\r\n")
        if early := bytes(self._reader._buffer):
            self._reader._buffer.clear()
            self._reader._maybe_resume_transport()
            self.data_received(early)
        whole = (self._uploaded.done() or not self._reader._eof) and await self._uploaded
        self._upload = None
        return (self._refusal or upload.message()) if whole else None

    def free_memory(self) -> None:
        if self._reserved:
            self.clients.reserve(self._reserved, 0)
            self._reserved = 0
