"""One connection from a mail server to the milter, which may carry many messages.

The limits are those of the SMTP listener. Where the protocol has no way to refuse, we close the connection,
and the mail server then defers the message.
"""

import asyncio
import logging
import socket
from typing import cast

from hamgate.daemon.core.disposition import MILTER, Outcome
from hamgate.daemon.core.text import one_line
from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.faults import internal_fault
from hamgate.daemon.listeners.milter import edits, wire
from hamgate.daemon.listeners.milter.envelope import SmtpClient, Transaction, is_deletable
from hamgate.daemon.listeners.milter.peer import is_mail_server
from hamgate.daemon.listeners.milter.wire import ProtocolError
from hamgate.daemon.listeners.upload import TOO_MANY_RECIPIENTS, Upload
from hamgate.daemon.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

_TOO_MANY_VERDICTS = f"552 5.3.4 The header has over {edits.MAX_RENAMED} verdict fields"
_MAX_SENDMAIL_RECIPIENTS = 100_000
_PASSED = Outcome("delivered", detail="left with the mail server")
_QUICKACK = getattr(socket, "TCP_QUICKACK", None)


class MilterProtocol(asyncio.Protocol):
    """Gathers each message from its events, puts it through the pipeline, and answers with the edits."""

    _transport: asyncio.Transport

    def __init__(self, clients: Clients, pipeline: Pipeline) -> None:
        self._clients, self._pipeline = clients, pipeline
        self._tcp_socket: socket.socket | None = None
        self._unread = bytearray()
        self._terms: wire.Terms | None = None
        self._macros = b""
        self._smtp_client = SmtpClient()
        self._transaction: Transaction | None = None
        self._upload = Upload(clients)
        self._task: asyncio.Task[None] | None = None
        self._progressed = clients.now

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, peer = cast(asyncio.Transport, transport), transport.get_extra_info("peername")
        if self._clients.admit(self, peer):
            transport.close()
        elif _QUICKACK and isinstance(peer, tuple):
            self._tcp_socket = transport.get_extra_info("socket")

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._task:
            self._reset()
            self._clients.leave(self)

    def pause_writing(self) -> None:
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        if not self._task:
            self._transport.resume_reading()

    def tick(self) -> None:
        """The mail server says nothing while it takes a message, so that wait counts as the upload."""
        clients = self._clients
        limits, waited = clients.settings.limits, clients.now - self._progressed
        if self._task:
            return
        if waited > (limits.upload_seconds if self._transaction else limits.idle_seconds):
            self._transport.abort()
        elif clients.stopping and not self._transaction:
            self._transport.close()

    def data_received(self, data: bytes) -> None:
        if self._task or self._unread:
            self._unread += data
            if self._task:
                return self._transport.pause_reading()
            if not wire.has_whole_packet(self._unread):
                return self._acknowledge_now()
            data, self._unread = bytes(self._unread), bytearray()
        try:
            replies = self._read(data)
        except ProtocolError as error:
            log.warning("closed a milter connection: %s", error)
            return self._transport.abort()
        if replies and not self._transport.is_closing():
            return self._transport.write(replies)
        return self._acknowledge_now()

    def _acknowledge_now(self) -> None:
        """With no reply to carry it, TCP would delay its ACK, and the mail server's next packet with it."""
        if self._tcp_socket and _QUICKACK and not self._task and not self._transport.is_closing():
            self._tcp_socket.setsockopt(socket.IPPROTO_TCP, _QUICKACK, 1)

    def _read(self, data: bytes) -> bytes:
        """Act on the whole packets up to the end of a message, keep the rest, and return the replies."""
        packets, rest = wire.split_packets(data)
        replies, content, terms = b"", [], self._terms
        for packet in packets:
            event = packet[0]
            if terms is None or event == wire.OPTIONS:
                if event != wire.OPTIONS:
                    raise ProtocolError("the connection did not open with the options")
                terms = self._terms = wire.Terms.agree(packet[1:])
                replies += terms.answer
            elif event == wire.MACROS:
                self._macros = packet
            elif event == wire.HEADER:
                name, _, value = packet[1:-1].partition(b"\0")
                if b"\n" in value:
                    value = value.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
                content.append(b"%b:%b%b\r\n" % (name, terms.space, value))
            elif event == wire.END_OF_HEADER:
                content.append(b"\r\n")
            elif event in (wire.BODY, wire.END):
                content.append(packet[1:])
            else:
                self._keep(content)
                replies += self._follow_smtp(event, packet[1:])
            if event in terms.acknowledged:
                replies += wire.CONTINUE
        self._keep(content)
        self._unread += data[rest:]
        if packets and packets[-1][0] == wire.END:
            if not self._transaction or not self._transaction.recipients:
                raise ProtocolError("a message ended without MAIL and RCPT")
            self._task = self._clients.loop.create_task(self._answer(self._transaction))
        return replies

    def _keep(self, content: list[bytes]) -> None:
        if content:
            if not self._transaction:
                raise ProtocolError("a message began without MAIL")
            self._upload.add(b"".join(content))
            content.clear()

    def _follow_smtp(self, event: int, data: bytes) -> bytes:
        """Take note of a step in the mail server's SMTP session. Only RCPT gets a reply from here."""
        macros, self._macros = self._macros[2:] if self._macros[1:2] == bytes([event]) else b"", b""
        settings, transaction = self._clients.settings, self._transaction
        if event == wire.RCPT:
            if not transaction:
                raise ProtocolError("RCPT came before MAIL")
            return self._add_recipient(transaction, data, macros)
        if event in (wire.CONNECT, wire.MAIL, wire.ABORT, wire.NEXT_CLIENT):
            self._reset()
        if event == wire.MAIL:
            self._transaction = Transaction(self._smtp_client, data, macros)
        elif event == wire.CONNECT:
            self._smtp_client = SmtpClient.connecting(data, macros, settings.milter.outgoing_networks)
        elif event == wire.HELO:
            self._smtp_client = self._smtp_client.greeting(data)
        elif event == wire.NEXT_CLIENT:
            self._smtp_client = SmtpClient()
        elif event == wire.QUIT:
            self._transport.close()
        elif event not in (wire.ABORT, wire.DATA, wire.UNKNOWN):
            raise ProtocolError("a command is unknown")
        return b""

    def _add_recipient(self, transaction: Transaction, event: bytes, macros: bytes) -> bytes:
        """Postfix fails a whole message from the sendmail command if one of its recipients is refused."""
        settings, is_sendmail = self._clients.settings, transaction.client.is_sendmail
        if len(transaction.recipients) >= (
            _MAX_SENDMAIL_RECIPIENTS if is_sendmail else settings.limits.recipients
        ):
            return wire.smtp_reply(TOO_MANY_RECIPIENTS)
        if not (is_deletable(event) or transaction.is_outgoing or settings.shadow):
            return wire.smtp_reply("501 5.1.3 Syntax: RCPT TO:<address>")
        transaction.add_recipient(event, macros)
        self._progressed = self._clients.now
        return wire.CONTINUE

    def _reset(self) -> None:
        if self._transaction:
            self._upload.release()
            self._transaction, self._upload = None, Upload(self._clients)

    async def _answer(self, transaction: Transaction) -> None:
        try:
            answer = await self._filter(transaction)
        except Exception as error:
            answer = wire.smtp_reply(internal_fault(self._pipeline, error))
        self._reset()
        self._task, self._progressed = None, self._clients.now
        if self._transport.is_closing():
            return self._clients.leave(self)
        self._transport.write(answer)
        if self._unread:
            self._transport.resume_reading()
            self.data_received(b"")
        return None

    async def _filter(self, transaction: Transaction) -> bytes:
        pipeline, envelope, refusal = self._pipeline, transaction.envelope(), self._upload.refusal
        raw = b"" if refusal else self._upload.message()
        if not pipeline.settings.shadow and edits.has_too_many_verdicts(raw):
            refusal = _TOO_MANY_VERDICTS
        if refusal:
            log.warning("refused a message from <%s>: %s", one_line(envelope.sender or ""), refusal)
            return wire.smtp_reply(refusal)
        is_command = envelope.login and any(map(pipeline.is_for_bot, envelope.recipients))
        if is_command and not is_mail_server(self._transport):
            log.warning("ignoring a login, since the milter's client does not run as a mail server")
            envelope = envelope._replace(login="")
        screened, (deliveries, outcomes) = await pipeline.process(envelope, raw, MILTER)
        rejected = [name for name, outcome in outcomes.items() if outcome.kind == "rejected"]
        if 0 < len(rejected) < len(outcomes):  # The bot has taken it, and one reply cannot say both.
            outcomes |= await pipeline.hold(screened, rejected)
        failure = next((outcome for outcome in outcomes.values() if outcome.reply[0] != "2"), None)
        if failure or not deliveries:
            answer = wire.smtp_reply(failure.reply) if failure else wire.DISCARD
        else:
            assert self._terms
            taken = transaction.spellings(outcomes)
            changes = edits.header_edits(raw, deliveries[0], self._terms.space)
            answer = b"".join([*(wire.packet(b"-", given) for given in taken), *changes, wire.CONTINUE])
        if self._transport.is_closing():
            failure = Outcome.local_fault("the mail server hung up")
        pipeline.record(screened, dict.fromkeys(envelope.recipients, failure or _PASSED) | outcomes)
        return answer
