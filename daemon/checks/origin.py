"""Where a message entered the site, and which of its Authentication-Results fields were written inside.

The border is the topmost Received field that does not record a hop from one of the site's own gateways.
"""

from typing import NamedTuple

from hamgate.daemon.checks.client import Address, is_private, is_within, parse_address
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.envelope import Envelope
from hamgate.features import Mail
from hamgate.features.authentication import Trace, read_trace


class Origin(NamedTuple):
    """The first hop into the site."""

    envelope: Envelope
    """With the client that the gateway saw, if the message came through one."""
    client: Address | None
    is_local: bool
    trace: Trace


def origin_of(envelope: Envelope, mail: Mail, settings: Settings) -> Origin:
    client, gateways = parse_address(envelope.client), settings.checks.gateways
    trace = Trace([], None, 0)
    if gateways or settings.trusted_authserv or "authentication-results" in mail.fields:
        header = mail.parts[0].header
        if envelope.received_hidden or (client and "received" not in mail.fields):
            # Our server's own field is not there to mark the border, so the envelope stands in for it.
            name = envelope.client_name or "unknown"
            header = f"Received: from unknown ({name} [{client or ''}])\n{header}"
        trusted = frozenset(settings.trusted_authserv)
        trace = read_trace(header, trusted, lambda address: is_within(parse_address(address), gateways))
    if client and trace.gateways and trace.border is not None:
        helo, name, address = trace.client()
        envelope, client = (
            envelope._replace(client=address, client_name=name, helo=helo),
            parse_address(address),
        )
    networks = [*gateways, *(network for network in settings.trusted_networks if network.prefixlen)]
    return Origin(
        envelope, client, bool(client and (is_private(client) or is_within(client, networks))), trace
    )
