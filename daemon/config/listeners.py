"""The settings of the milter and spamd listeners."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from pydantic import PlainValidator

from hamgate.daemon.config import values as v
from hamgate.daemon.config.values import Section

Network = Annotated[IPv4Network | IPv6Network, PlainValidator(lambda text: ip_network(text, strict=False))]
Networks = Annotated[tuple[Network, ...], v.Listed]


class MilterSettings(Section):
    """Where the milter listens, and which of the mail server's clients are the site's own."""

    listen: v.Listen = None
    outgoing_networks: Networks = ()
    """Your own machines that send mail without logging in: [192.0.2.0/24]. Their mail is outgoing."""


class SpamdSettings(Section):
    """Where spamd's protocol is answered, and who may give labels through it."""

    listen: v.Listen = None
    open_learning: bool = False
    """Take labels (spamc -L) from every client, under any name, without the secret that `setup` hands out."""
