"""The SMTP and LMTP commands. MAIL and RCPT go to the next hop as they come, and get its answer."""

import logging
import ssl
from contextlib import suppress

from hamgate.daemon.core.disposition import LMTP, SMTP
from hamgate.daemon.core.text import one_line
from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.smtp.delivery import LOCAL_FAULT, Courier, Transaction, combined
from hamgate.daemon.listeners.smtp.session import TOO_BIG, Session
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.maildir import EVERYTHING
from hamgate.daemon.relay.wire import Path, Reply

log = logging.getLogger(__name__)

_FORWARDED = ("NAME", "ADDR", "PORT", "PROTO", "HELO", "IDENT", "SOURCE")
_OK = b"250 2.0.0 Ok\r\n"
_COMMON = ("MAIL", "RCPT", "DATA", "RSET", "NOOP", "QUIT", "VRFY", "HELP", "XFORWARD", "STARTTLS")


def _path(keyword: str, argument: str | None) -> Path | None:
    if not argument or argument[: len(keyword)].upper() != keyword:
        return None
    return Path.parse(argument[len(keyword) :].encode(errors="surrogateescape"))


class SmtpDialogue(Session):
    verbs = tuple(f"smtp_{verb}" for verb in ("HELO", "EHLO", *_COMMON))
    protocol, abilities = "ESMTP", SMTP

    def __init__(self, clients: Clients, courier: Courier, name: str, tls: ssl.SSLContext | None) -> None:
        super().__init__(clients, courier.pipeline, name, self.protocol, tls)
        self._courier = courier
        self._greeted = False
        self._forwarded: dict[bytes, bytes] = {}
        self._transaction: Transaction | None = None

    async def _handle_client(self) -> None:
        assert self.session
        if refusal := self.clients.admit(self, self.session.peer):
            return self.hang_up(f"421 4.7.0 {refusal}")
        try:
            await super()._handle_client()
        finally:
            self._set_rset_state()
            self.clients.leave(self)
            self._smtp_methods.clear()  # these refer back to us, which would leave us to the collector
            self._client_connected_cb = self._stream_writer = self._writer = None  # type: ignore[assignment]

    def tick(self) -> None:
        if self.clients.stopping and not self._transaction and not self.busy:
            self.hang_up("421 4.3.2 Shutting down; try again later")
        else:
            super().tick()

    def _set_rset_state(self) -> None:
        if self._transaction:
            self._courier.end(self._transaction)
            self._transaction = None
        self._forwarded = {}
        self.free_memory()

    async def smtp_HELO(self, hostname: str) -> None:
        if not hostname:
            return await self.push("501 5.5.4 Give your host name")
        self._set_rset_state()
        self._greeted = True
        return await self.push(f"250 {self.hostname}")

    async def smtp_EHLO(self, hostname: str) -> None:
        """Offer what the next hop does, so that we never take mail in a form that it cannot."""
        if not hostname:
            return await self.push("501 5.5.4 Give your host name")
        self._set_rset_state()
        self._greeted, hop = True, self._courier.hop
        if hop.extensions is None:
            self.busy = True
            with suppress(HopError):  # MAIL reports it
                hop.put_back(await hop.open())
            self.busy = False
        theirs = EVERYTHING if hop.extensions is None else hop.extensions
        size = self.clients.settings.limits.message_size
        if theirs.get("SIZE", "").isdecimal():
            size = min(size, int(theirs["SIZE"]) or size)  # RFC 1870 s4: 0 is no limit
        offers = [
            self.hostname,
            "PIPELINING",
            f"SIZE {size}",
            *(name for name in EVERYTHING if name in theirs),
        ]
        if self.tls_context and not self.secure:
            offers.append("STARTTLS")
        return await self.push("250-" + "\r\n250-".join(offers) + f"\r\n250 XFORWARD {' '.join(_FORWARDED)}")

    async def smtp_STARTTLS(self, arg: str) -> None:
        if not self.tls_context or self.secure:
            return await self.push("454 4.7.0 TLS is not available")
        self._set_rset_state()
        self._greeted = False  # RFC 3207 s4.2
        await self.push("220 2.0.0 Ready to start TLS")
        return await self.start_tls()

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if self._transaction:
            return await self.push("503 5.5.1 A mail transaction is in progress")
        items = (arg or "").split(" ")
        names = [item.partition("=")[0].upper() for item in items if "=" in item and item.isprintable()]
        if len(names) < len(items) or not set(names) <= set(_FORWARDED):
            return await self.push("501 5.5.4 Syntax: XFORWARD NAME=value ...")
        self._forwarded.update(
            {name.encode(): item.encode() for name, item in zip(names, items, strict=True)}
        )
        return self.say_soon(_OK)

    async def smtp_MAIL(self, arg: str | None) -> None:
        settings = self.clients.settings
        if not self._greeted:
            return await self.push("503 5.5.1 Say hello first")
        if self._transaction:
            return await self.push("503 5.5.1 A mail transaction is in progress")
        if settings.tls.required and not self.secure:
            return await self.push("530 5.7.0 Must issue a STARTTLS command first")
        if self.clients.stopping:
            return self.tick()
        if (sender := _path("FROM:", arg)) is None:
            return await self.push("501 5.1.7 Syntax: MAIL FROM:<address>")
        for item in sender.parameters:
            if (
                item[:5].upper() == b"SIZE="
                and item[5:].isdigit()
                and int(item[5:]) > settings.limits.message_size
            ):
                return self.say(TOO_BIG.wire)
        forwarded, self.busy = list(self._forwarded.values()), True
        try:
            channel, reply = await self._courier.hop.begin(sender, forwarded)
        except HopError as error:
            reply = self._courier.hop_failed(error)
        else:
            self._transaction = Transaction(sender, forwarded, channel)
        if reply.code >= 300:
            self._set_rset_state()
        self.busy = False
        return self.say_soon(reply.wire)

    async def smtp_RCPT(self, arg: str | None) -> None:
        if not (transaction := self._transaction):
            return await self.push("503 5.5.1 Send MAIL first")
        if (recipient := _path("TO:", arg)) is None or not recipient.address:
            return await self.push("501 5.1.3 Syntax: RCPT TO:<address>")
        if len(transaction.recipients) >= self.clients.settings.limits.recipients:
            return await self.push("452 4.5.3 Too many recipients")
        if self.pipeline.is_for_bot(recipient.address):
            transaction.recipients.append(recipient)
            return self.say_soon(_OK)
        self.busy = True
        try:
            if transaction.channel is None or not transaction.channel.alive:
                raise HopError("it closed the connection")
            reply = await transaction.channel.rcpt(recipient)
        except HopError as error:
            reply = self._courier.hop_failed(error)
        if reply.code < 300:
            transaction.recipients.append(recipient)
            transaction.relayed.append(recipient)
            self.progress()
        self.busy = False
        return self.say_soon(reply.wire)

    async def smtp_DATA(self, arg: str) -> None:
        transaction = self._transaction
        if not transaction or not transaction.recipients:
            return await self.push("503 5.5.1 No valid recipients")  # the code that RFC 2033 s4.2 asks for
        message = await self.receive()
        if message is None:
            return self.hang_up()
        one_reply, self.busy = self.abilities.one_reply, True
        if isinstance(message, Reply):
            log.warning("refused a message from <%s>: %s", one_line(transaction.sender.address), message.text)
            replies = [message] * len(transaction.recipients)
        else:
            try:
                replies = await self._courier.deliver(transaction, message, self.abilities)
            except Exception as error:
                await self.handle_exception(error)
                replies = [LOCAL_FAULT] * len(transaction.recipients)
        self.say(combined(replies).wire if one_reply else b"".join(reply.wire for reply in replies))
        self._set_rset_state()
        self.busy = False
        return self.progress()

    async def smtp_VRFY(self, arg: str) -> None:
        await self.push("252 2.0.0 Try RCPT instead")

    async def smtp_HELP(self, arg: str) -> None:
        await self.push("214 2.0.0 This is hamgate, a spam-filtering proxy")

    async def smtp_QUIT(self, arg: str) -> None:
        self.hang_up("221 2.0.0 Bye")


class LmtpDialogue(SmtpDialogue):
    """RFC 2033: LHLO in place of EHLO, and after DATA a reply for each recipient."""

    verbs = tuple(f"smtp_{verb}" for verb in ("LHLO", *_COMMON))
    protocol, abilities = "LMTP", LMTP
    smtp_LHLO = SmtpDialogue.smtp_EHLO
