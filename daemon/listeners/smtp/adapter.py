"""aiosmtpd's command loop, fitted to a proxy. No other module touches aiosmtpd.

aiosmtpd greets the client, reads and checks each command line, counts unknown commands and calls ours. Its
transport handling is not used, because it reads DATA line by line, cancels a handler when the client
half-closes or a timer runs out, and answers an exception with a permanent 500. `Stream` takes its place.
That relies on attributes of the pinned version of aiosmtpd.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import aiosmtpd.smtp

from hamgate.daemon.listeners.smtp.stream import MAX_COMMAND, Stream

Commands = Mapping[str, Callable[[Any], Awaitable[None]]]
"""A handler for each verb. It gets the rest of the line, or None if there is none."""

_MAX_SPARE = 64


class _CommandLoop(aiosmtpd.smtp.SMTP):
    """Serves one client at a time."""

    command_size_limit = MAX_COMMAND
    _reader: Any

    def __dir__(self) -> list[str]:
        return []  # aiosmtpd would look through every attribute for commands, which `serve` brings instead.

    async def serve(self, stream: Stream, commands: Commands, on_fault: Callable[[Exception], str]) -> None:
        self._reader = self.transport = stream  # type: ignore[assignment]
        self._smtp_methods, self._on_fault = dict(commands), on_fault
        self.session = self.session or self._create_session()
        await self._handle_client()
        del self._reader, self._smtp_methods, self._on_fault

    def _reset_timeout(self, duration: float | None = None) -> None:
        """Leave timeouts to `Stream`, since aiosmtpd counts even an endless run of NOOP as progress."""

    async def push(self, status: str | bytes) -> None:
        self._reader.send((status.encode(errors="replace") if isinstance(status, str) else status) + b"\r\n")

    async def handle_exception(self, error: Exception) -> str:
        if not isinstance(error, EOFError):
            return self._on_fault(error)
        self._reader.close()
        self.transport = None  # This ends aiosmtpd's loop.
        return ""


class CommandServer:
    """Runs the command loops of one listener. A loop is slow to make, so finished ones are used again."""

    def __init__(self, hostname: str, ident: str) -> None:
        self.hostname, self._ident = hostname, ident
        self._spare: list[_CommandLoop] = []

    async def serve(self, stream: Stream, commands: Commands, on_fault: Callable[[Exception], str]) -> None:
        """Return when the connection ends. `on_fault` gives the reply to a command whose handler raised."""
        loop = self._spare.pop() if self._spare else self._new_loop()
        await loop.serve(stream, commands, on_fault)
        if len(self._spare) < _MAX_SPARE:
            self._spare.append(loop)

    def _new_loop(self) -> _CommandLoop:
        running = asyncio.get_running_loop()
        return _CommandLoop(
            None, hostname=self.hostname, ident=self._ident, enable_SMTPUTF8=True, loop=running
        )
