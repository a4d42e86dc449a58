"""XFORWARD, by which a mail server tells us about its own client (Postfix's XFORWARD_README).

Attributes are kept as they were typed, since they are passed on to the next hop.
"""

import re
from collections.abc import Iterable

from hamgate.daemon.checks.client import parse_address
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.text import one_line

OFFER = "NAME ADDR PORT PROTO HELO IDENT SOURCE"
_NAMES = frozenset(OFFER.encode().split())
_XTEXT = re.compile(rb"\+([0-9A-Fa-f]{2})")
_UNKNOWN = ("[UNAVAILABLE]", "[TEMPUNAVAIL]")


def parse(argument: str) -> dict[bytes, bytes]:
    """Return each NAME=value of a command by its name, or nothing if any of them is malformed."""
    items = argument.encode().split(b" ") if argument.isprintable() else []
    attributes = {item.partition(b"=")[0].upper() if b"=" in item else b"": item for item in items}
    return attributes if attributes.keys() <= _NAMES else {}


def with_client(envelope: Envelope, attributes: Iterable[bytes]) -> Envelope:
    """Add what the attributes say.

    IDENT is a queue id, so the message is queued. SOURCE=LOCAL is also said of any SMTP client on the mail
    server's own machine, such as fetchmail, so only mail with no client at all counts as outgoing.
    """
    known = dict(map(_decoded, attributes))
    return envelope._replace(
        client=str(parse_address(known.get(b"ADDR", "")) or ""),
        client_name=known.get(b"NAME", ""),
        helo=known.get(b"HELO", ""),
        outgoing=known.get(b"SOURCE", "").upper() == "LOCAL" and not known.get(b"ADDR"),
        queued=envelope.queued or bool(known.get(b"IDENT")),
    )


def _decoded(attribute: bytes) -> tuple[bytes, str]:
    """Values are xtext (RFC 3461 section 4). One that the mail server does not know becomes empty."""
    name, _, xtext = attribute.partition(b"=")
    value = one_line(_XTEXT.sub(lambda code: bytes([int(code[1], 16)]), xtext).decode(errors="replace"))
    return name.upper(), "" if value.upper() in _UNKNOWN else value
