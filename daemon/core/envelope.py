"""What the mail server tells us about a message, apart from its bytes."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple


class Envelope(NamedTuple):
    """The sender, the recipients and the client of one message. An empty field is not known."""

    sender: str | None = None
    """The MAIL FROM address. It is empty for a bounce, and None when it is not known."""
    recipients: Sequence[str] = ("",)
    """The recipient "" stands for nobody in particular, and gets the site's policy."""
    client: str = ""
    """The IP address of the machine that handed the message to the site's mail server."""
    client_name: str = ""
    """The client's host name, if the mail server verified it."""
    helo: str = ""
    login: str = ""
    """The name under which the client logged in to the mail server."""
    outgoing: bool = False
    """Whether one of the site's own people or programs sent the message."""
    queued: bool = False
    """Whether the mail server has already accepted the message, so that a refusal would become a bounce."""
    received_hidden: bool = False
    """Whether the mail server withholds its own Received field, as it does from a milter."""
    mail_argument: bytes = b""
    """What followed MAIL FROM:, as it was typed. A release repeats it, with its DSN parameters."""
    rcpt_arguments: Mapping[str, bytes] = MappingProxyType({})
    """What followed RCPT TO: for each recipient, as it was typed."""
