"""The SMTP and LMTP commands. MAIL and RCPT go to the next hop as they come, and get its answer."""

import logging
import ssl
from contextlib import suppress

from hamgate.daemon.core.disposition import LMTP, SMTP
from hamgate.daemon.core.text import one_line
from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.faults import internal_fault
from hamgate.daemon.listeners.smtp import xforward
from hamgate.daemon.listeners.smtp.adapter import Commands
from hamgate.daemon.listeners.smtp.delivery import Courier, Transaction, combined
from hamgate.daemon.listeners.smtp.stream import Stream
from hamgate.daemon.listeners.upload import TOO_BIG, TOO_MANY_RECIPIENTS, Upload
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.maildir import EVERYTHING
from hamgate.daemon.relay.wire import Path, Reply

log = logging.getLogger(__name__)

_OK = b"250 2.0.0 Ok\r\n"
_IN_PROGRESS = "503 5.5.1 A mail transaction is in progress"


def _path(keyword: str, argument: str | None) -> Path | None:
    if not argument or argument[: len(keyword)].upper() != keyword:
        return None
    return Path.parse(argument[len(keyword) :].encode(errors="surrogateescape"))


class Dialogue:
    """The state of one SMTP or LMTP session, with a method for each command."""

    def __init__(
        self,
        stream: Stream,
        clients: Clients,
        courier: Courier,
        name: str,
        tls: ssl.SSLContext | None,
        *,
        lmtp: bool,
    ) -> None:
        self._stream, self._clients, self._courier = stream, clients, courier
        self._name, self._tls, self._lmtp = name, tls, lmtp
        self._greeted = False
        self._forwarded: dict[bytes, bytes] = {}
        self._transaction: Transaction | None = None

    def commands(self) -> Commands:
        return {
            **({"LHLO": self._ehlo} if self._lmtp else {"HELO": self._helo, "EHLO": self._ehlo}),
            "MAIL": self._mail, "RCPT": self._rcpt, "DATA": self._data, "RSET": self._rset,
            "NOOP": self._noop, "QUIT": self._quit, "VRFY": self._vrfy, "HELP": self._help,
            "XFORWARD": self._xforward, "STARTTLS": self._starttls,
        }  # fmt: skip

    def tick(self) -> None:
        if self._clients.stopping and not self._transaction and not self._stream.busy:
            self._stream.close("421 4.3.2 Shutting down; try again later")
        else:
            self._stream.check_timeouts()

    def reset(self) -> None:
        if self._transaction:
            self._courier.end(self._transaction)
        self._transaction, self._forwarded, self._stream.busy = None, {}, False

    def recover(self, error: Exception) -> str:
        """Abandon the transaction after a fault of ours, and return the reply."""
        self.reset()
        return internal_fault(self._courier.pipeline, error)

    def _reply(self, text: str) -> None:
        self._stream.send(f"{text}\r\n".encode())

    async def _helo(self, hostname: str | None) -> None:
        if not hostname:
            return self._reply("501 5.5.4 Give your host name")
        self.reset()
        self._greeted = True
        return self._reply(f"250 {self._name}")

    async def _ehlo(self, hostname: str | None) -> None:
        """Offer only what the next hop does, so that we never take mail in a form that it cannot."""
        if not hostname:
            return self._reply("501 5.5.4 Give your host name")
        self._greeted, hop = True, self._courier.hop
        if hop.extensions is None:
            self._stream.busy = True
            with suppress(HopError):  # The reply to MAIL will report it.
                hop.put_back(await hop.open())
        self.reset()
        theirs = EVERYTHING if hop.extensions is None else hop.extensions
        size = self._clients.settings.limits.message_size
        if theirs.get("SIZE", "").isdecimal():
            size = min(size, int(theirs["SIZE"]) or size)  # 0 means no limit (RFC 1870 section 4).
        offers = [self._name, "PIPELINING", f"SIZE {size}", *(name for name in EVERYTHING if name in theirs)]
        if self._tls and not self._stream.secure:
            offers.append("STARTTLS")
        return self._reply("250-" + "\r\n250-".join(offers) + f"\r\n250 XFORWARD {xforward.OFFER}")

    async def _starttls(self, _: str | None) -> None:
        if not self._tls or self._stream.secure:
            return self._reply("454 4.7.0 TLS is not available")
        self.reset()
        self._greeted = False  # The session starts afresh (RFC 3207 section 4.2).
        self._reply("220 2.0.0 Ready to start TLS")
        return await self._stream.start_tls(self._tls)

    async def _xforward(self, argument: str | None) -> None:
        if self._transaction:
            return self._reply(_IN_PROGRESS)
        if not (attributes := xforward.parse(argument or "")):
            return self._reply("501 5.5.4 Syntax: XFORWARD NAME=value ...")
        self._forwarded |= attributes
        return self._stream.send_soon(_OK)

    async def _mail(self, argument: str | None) -> None:
        settings, stream = self._clients.settings, self._stream
        if not self._greeted:
            return self._reply("503 5.5.1 Say hello first")
        if self._transaction:
            return self._reply(_IN_PROGRESS)
        if settings.tls.required and not stream.secure:
            return self._reply("530 5.7.0 Must issue a STARTTLS command first")
        if self._clients.stopping:
            return self.tick()
        if (sender := _path("FROM:", argument)) is None:
            return self._reply("501 5.1.7 Syntax: MAIL FROM:<address>")
        if sender.declared_size > settings.limits.message_size:
            self.reset()
            return self._reply(TOO_BIG)
        forwarded, stream.busy = list(self._forwarded.values()), True
        try:
            channel, reply = await self._courier.hop.begin(sender, forwarded)
        except HopError as error:
            reply = self._courier.hop_failed(error)
        else:
            self._transaction = Transaction(sender, forwarded, channel)
        if reply.code >= 300:
            self.reset()
        stream.busy = False
        return stream.send_soon(reply.wire)

    async def _rcpt(self, argument: str | None) -> None:
        stream = self._stream
        if not (transaction := self._transaction):
            return self._reply("503 5.5.1 Send MAIL first")
        if (recipient := _path("TO:", argument)) is None or not recipient.address:
            return self._reply("501 5.1.3 Syntax: RCPT TO:<address>")
        if len(transaction.recipients) >= self._clients.settings.limits.recipients:
            return self._reply(TOO_MANY_RECIPIENTS)
        if self._courier.pipeline.is_for_bot(recipient.address):
            transaction.recipients.append(recipient)
            return stream.send_soon(_OK)
        stream.busy = True
        try:
            if transaction.channel is None or not transaction.channel.alive:
                raise HopError("it closed the connection")
            reply = await transaction.channel.rcpt(recipient)
        except HopError as error:
            reply = self._courier.hop_failed(error)
        if reply.code < 300:
            transaction.recipients.append(recipient)
            transaction.relayed.append(recipient)
            stream.note_progress()
        stream.busy = False
        return stream.send_soon(reply.wire)

    async def _data(self, _: str | None) -> None:
        transaction, stream, upload = self._transaction, self._stream, Upload(self._clients)
        if not transaction or not transaction.recipients:
            return self._reply("503 5.5.1 No valid recipients")  # RFC 2033 section 4.2 asks for this code.
        try:
            await stream.receive(upload)
            stream.busy = True
            replies = await self._deliver(transaction, upload)
        finally:
            upload.release()
        stream.send(b"".join(reply.wire for reply in replies) if self._lmtp else combined(replies).wire)
        self.reset()
        return stream.note_progress()

    async def _deliver(self, transaction: Transaction, upload: Upload) -> list[Reply]:
        """Return a reply for each recipient, whatever happens."""
        if refusal := upload.refusal:
            log.warning("refused a message from <%s>: %s", one_line(transaction.sender.address), refusal)
        else:
            try:
                return await self._courier.deliver(
                    transaction, upload.message(), LMTP if self._lmtp else SMTP
                )
            except Exception as error:
                refusal = self.recover(error)
        return [Reply.of(refusal)] * len(transaction.recipients)

    async def _rset(self, _: str | None) -> None:
        self.reset()
        self._stream.send_soon(_OK)

    async def _noop(self, _: str | None) -> None:
        self._stream.send(_OK)

    async def _vrfy(self, _: str | None) -> None:
        self._reply("252 2.0.0 Try RCPT instead")

    async def _help(self, _: str | None) -> None:
        self._reply("214 2.0.0 This is hamgate, a spam-filtering proxy")

    async def _quit(self, _: str | None) -> None:
        self._stream.close("221 2.0.0 Bye")
