"""One spamd client's connection: a request, an answer, and the end.

Every fault of ours is EX_TEMPFAIL, on which clients pass the message unscanned or defer it, as
they are set up to. The limits are those of the SMTP listener.
"""

import asyncio
import logging
from collections.abc import Iterator
from typing import cast

from hamgate.daemon.core.disposition import SPAMD, Outcome
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.stamp import Pieces
from hamgate.daemon.installation import Installation
from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.spamd import replies
from hamgate.daemon.listeners.spamd.envelope import qualified, unwrap
from hamgate.daemon.listeners.spamd.request import Refusal, Request, RequestReader
from hamgate.daemon.listeners.spamd.telling import tell
from hamgate.daemon.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

LINGER_SECONDS = 10
_BATCH_BYTES = 64 << 10


class SpamdProtocol(asyncio.Protocol):
    """Reads one request, and writes the answer as fast as the client takes it."""

    _transport: asyncio.Transport

    def __init__(self, clients: Clients, pipeline: Pipeline, installation: Installation) -> None:
        self._clients, self._pipeline, self._installation = clients, pipeline, installation
        self._reader: RequestReader | None = RequestReader(clients.settings.limits.message_size)
        self._task: asyncio.Task[None] | None = None
        self._began = self._progressed = clients.now
        self._reserved = 0
        self._unsent: Iterator[bytes | memoryview] = iter(())
        self._heard = self._refused = self._lost = self._paused = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if reason := self._clients.admit(self, transport.get_extra_info("peername")):
            self._send((Refusal(reason, "EX_TEMPFAIL").wire,))

    def connection_lost(self, exc: Exception | None) -> None:
        self._lost, self._reader, self._unsent = True, None, iter(())
        if not self._task:
            self._leave()

    def _leave(self) -> None:
        self._reserve(0)
        self._clients.leave(self)

    def _reserve(self, size: int) -> bool:
        if granted := self._clients.reserve(self._reserved, size):
            self._reserved = size
        return granted

    def tick(self) -> None:
        clients = self._clients
        limits, silence = clients.settings.limits, clients.now - self._progressed
        if self._task:
            return
        if self._reader is None:  # We have answered, but the client is still sending or has yet to read.
            if silence > (LINGER_SECONDS if self._refused else limits.idle_seconds):
                self._transport.abort()
        elif clients.stopping and not self._heard:
            self._send((Refusal("Shutting down; try again later", "EX_TEMPFAIL").wire,))
        elif silence > limits.idle_seconds or clients.now - self._began > limits.upload_seconds:
            self._send((Refusal("The request took too long to arrive", "EX_TEMPFAIL").wire,))

    def data_received(self, data: bytes) -> None:
        if self._reader is None:
            return
        self._heard, self._progressed = True, self._clients.now
        try:
            request = self._reader.feed(data)
            if not self._reserve(self._reader.size):
                raise Refusal("Too much mail in transit; try again later", "EX_TEMPFAIL")
        except Refusal as refusal:
            self._refuse(refusal)
        else:
            if request:
                self._begin(request)

    def eof_received(self) -> bool:
        """Clients close their side and then wait for the answer."""
        if self._reader and self._heard:
            try:
                self._begin(self._reader.finish())
            except Refusal as refusal:
                self._refuse(refusal)
        return self._task is not None or self._paused

    def _refuse(self, refusal: Refusal) -> None:
        """Drop whatever else comes: closing on a client that is still sending would cost it the answer."""
        log.warning("refused a spamd request: %s", refusal)
        self._reader, self._refused = None, True
        self._reserve(0)
        self._transport.write(refusal.wire)
        self._transport.write_eof()

    def _send(self, pieces: Pieces) -> None:
        self._reader, self._unsent = None, iter(pieces)
        self._write()

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        self._clients.loop.call_soon(self._write)

    def _write(self) -> None:
        self._progressed = self._clients.now
        while not self._paused and not self._transport.is_closing():
            batch, size = [], 0
            while size < _BATCH_BYTES and (piece := next(self._unsent, None)) is not None:
                batch += [piece] if piece else []
                size += len(piece)
            self._transport.writelines(batch)
            if size < _BATCH_BYTES:
                self._transport.close()

    def _begin(self, request: Request) -> None:
        if request.verb in ("PING", "SKIP"):
            self._send((replies.PONG,) if request.verb == "PING" else ())
        else:
            self._reader, self._task = None, self._clients.loop.create_task(self._answer(request))

    async def _answer(self, request: Request) -> None:
        try:
            pieces = await (self._tell(request) if request.verb == "TELL" else self._judge(request))
        except Refusal as refusal:
            log.warning("refused a spamd request: %s", refusal)
            pieces = (refusal.wire,)
        except Exception as error:
            log.error("spamd %s: %s", request.verb, error, exc_info=not isinstance(error, HamgateError))
            kind = "store" if isinstance(error, HamgateError) else "internal"
            self._pipeline.fault(kind, f"A spamd {request.verb} failed; the log has the details.")
            pieces = (Refusal("Local problem; try again later", "EX_TEMPFAIL").wire,)
        self._task = None
        self._leave() if self._lost else self._send(pieces)

    async def _tell(self, request: Request) -> Pieces:
        pipeline = self._pipeline
        reply = await asyncio.to_thread(tell, self._installation, request)
        pipeline.refresh(pipeline.settings)
        return (reply,)

    async def _judge(self, request: Request) -> Pieces:
        settings, message = self._pipeline.settings, unwrap(request.message)
        user = request.headers.get("user", "")
        named = [] if "@" in user and not message.overrides_user else message.recipients
        named = named[: settings.limits.recipients]
        envelope = Envelope(message.sender, [qualified(name, settings.domains) for name in named or [user]])
        screened, (deliveries, outcomes) = await self._pipeline.process(envelope, message.raw, SPAMD)
        if not deliveries:
            self._pipeline.record(screened, outcomes)
            raise Refusal("The message could not be scored; try again later", "EX_TEMPFAIL")
        self._pipeline.record(screened, dict.fromkeys(envelope.recipients, Outcome("scored", detail="spamd")))
        return replies.verdict(request, message.preamble, message.raw, deliveries[0], shadow=settings.shadow)
