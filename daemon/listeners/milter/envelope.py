"""Read the client, the sender and the recipients from a milter's events, without any I/O.

Outgoing mail is signed and trusted, so mail counts as outgoing only on the mail server's word: a login,
a service marked ORIGINATING, the sendmail command, or an address in `milter.outgoing_networks`.
"""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from hamgate.daemon.checks.client import is_within, parse_address
from hamgate.daemon.config.listeners import Network
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.text import one_line
from hamgate.daemon.listeners.milter.wire import ProtocolError, macro
from hamgate.daemon.relay.wire import Path

_CONNECT = re.compile(rb"([^\0]*+)\0(?:[46](..)([^\0]*+)\0|[LU])", re.DOTALL)
_SOURCE_ROUTE = re.compile(rb"(?<![^<])@[\w.,@\[\]-]*+:")
_PLAIN_MAILBOX = re.compile(rb"<(?:[^\0-\x20\x7f()<>@\\,;:]++@[^\0-\x20\x7f()<>@\\,;:]++)?>")
_ONE_MAILBOX = re.compile(rb'<?(?>[^<>()\[\]\\",;:]++|"(?>[^"\\]|\\.)*+"|\([\w .-]*+\)|\[[\w.:]*+\])*+>?')


class SmtpClient(NamedTuple):
    """The machine that is talking to the mail server."""

    address: str = ""
    name: str = ""
    helo: str = ""
    is_ours: bool = False
    is_sendmail: bool = False
    """Postfix presents mail from the sendmail command as coming from port 0 of the loopback address."""

    @classmethod
    def connecting(cls, event: bytes, macros: bytes, our_networks: Sequence[Network]) -> "SmtpClient":
        if not (found := _CONNECT.match(event)):
            raise ProtocolError("the client's address is malformed")
        name, address = _text(found[1]), parse_address(_text(found[3] or b""))
        is_sendmail = found[2] == b"\0\0" and name == "localhost" and bool(address and address.is_loopback)
        is_ours = macro(macros, b"{daemon_name}") == b"ORIGINATING" or is_within(address, our_networks)
        verified = "" if name.startswith("[") or name == "unknown" else name
        return cls(str(address or ""), verified, "", is_ours or is_sendmail, is_sendmail)

    def greeting(self, event: bytes) -> "SmtpClient":
        return self._replace(helo=_text(event.rstrip(b"\0")))


class Transaction:
    """The envelope of one message, as it is gathered from MAIL and each RCPT."""

    def __init__(self, client: SmtpClient, event: bytes, macros: bytes) -> None:
        self.client = client
        self.recipients: list[tuple[bytes, Path]] = []
        """Each recipient as the mail server spelled it, which deleting it needs, and as we read it."""
        self._sender = _path(event, macro(macros, b"{mail_addr}"))
        self._login = _text(macro(macros, b"{auth_authen}"))

    @property
    def is_outgoing(self) -> bool:
        return self.client.is_ours or bool(self._login)

    def add_recipient(self, event: bytes, macros: bytes) -> None:
        self.recipients.append((event.partition(b"\0")[0], _path(event, macro(macros, b"{rcpt_addr}"))))

    def spellings(self, addresses: Container[str]) -> list[bytes]:
        """Return what to delete so that these recipients, and no others, are taken off the message.

        Postfix matches the address as it stored it, which is as typed but without any source route.
        """
        spelled = [
            (spelling, path.address in addresses)
            for typed, path in self.recipients
            for spelling in (typed, _SOURCE_ROUTE.sub(b"", typed, count=1))
        ]
        kept = {spelling for spelling, is_taken in spelled if not is_taken}
        return list(dict.fromkeys(spelling for spelling, _ in spelled if spelling not in kept))

    def envelope(self) -> Envelope:
        client = self.client
        return Envelope(
            self._sender.address,
            [path.address for _, path in self.recipients],
            client=client.address,
            client_name=client.name,
            helo=client.helo,
            login=self._login,
            outgoing=self.is_outgoing,
            queued=client.is_sendmail,
            received_hidden=True,
            mail_argument=self._sender.argument,
            rcpt_arguments={path.address: path.argument for _, path in self.recipients},
        )


def is_deletable(event: bytes) -> bool:
    """Postfix accepts such recipients as <<bob@example.com>>, and then cannot find them to delete them."""
    return bool(_ONE_MAILBOX.fullmatch(_SOURCE_ROUTE.sub(b"", event.partition(b"\0")[0], count=1)))


def _text(value: bytes) -> str:
    return one_line(value.decode(errors="replace"))


def _path(event: bytes, resolved: bytes) -> Path:
    """A mail server accepts odd forms, such as <bob (Bob)>. For those, take the address that it resolved."""
    mailbox, *parameters = event.rstrip(b"\0").split(b"\0")
    if not _PLAIN_MAILBOX.fullmatch(mailbox):
        mailbox = b"<%b>" % (resolved or mailbox.strip(b"<>"))
    if path := Path.parse(b" ".join([mailbox, *parameters])) or Path.parse(mailbox):
        return path
    raise ProtocolError("an address is malformed")
