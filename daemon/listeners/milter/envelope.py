"""Read the client, the sender and the recipients from a milter's events, without any I/O.

Outgoing mail is signed and trusted, so mail counts as outgoing only on the mail server's word: a login,
a service marked ORIGINATING, the sendmail command, or an address in `milter.outgoing_networks`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hamgate.daemon.checks.client import is_within, parse_address
from hamgate.daemon.config.listeners import Network
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.text import one_line
from hamgate.daemon.listeners.milter.wire import ProtocolError, macro
from hamgate.daemon.relay.wire import Path

_CONNECT = re.compile(rb"([^\0]*+)\0(?:[46](..)([^\0]*+)\0|[LU])", re.DOTALL)
_PLAIN_MAILBOX = re.compile(rb"<(?:[^\0-\x20\x7f()<>@\\]++@[^\0-\x20\x7f()<>@\\]++)?>")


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

    def add_recipient(self, event: bytes, macros: bytes) -> None:
        self.recipients.append((event.partition(b"\0")[0], _path(event, macro(macros, b"{rcpt_addr}"))))

    def envelope(self) -> Envelope:
        client = self.client
        return Envelope(
            self._sender.address,
            [path.address for _, path in self.recipients],
            client=client.address,
            client_name=client.name,
            helo=client.helo,
            login=self._login,
            outgoing=client.is_ours or bool(self._login),
            queued=client.is_sendmail,
            received_hidden=True,
            mail_argument=self._sender.argument,
            rcpt_arguments={path.address: path.argument for _, path in self.recipients},
        )


def _text(value: bytes) -> str:
    return one_line(value.decode(errors="replace"))


def _path(event: bytes, resolved: bytes) -> Path:
    """A mail server accepts odd forms, such as <Bob <bob>>. For those, take the address that it resolved."""
    mailbox, *parameters = event.rstrip(b"\0").split(b"\0")
    if not _PLAIN_MAILBOX.fullmatch(mailbox):
        mailbox = b"<%b>" % (resolved or mailbox.strip(b"<>"))
    if path := Path.parse(b" ".join([mailbox, *parameters])) or Path.parse(mailbox):
        return path
    raise ProtocolError("an address is malformed")
