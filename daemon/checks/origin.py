"""Where a message entered the site, and which of its Authentication-Results fields were written inside.

The border is the topmost Received field that does not record a hop from one of the site's own gateways.
"""

from itertools import takewhile
from typing import NamedTuple

from hamgate.daemon.checks.client import Address, is_private, is_within, parse_address
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.envelope import Envelope
from hamgate.features import Findings, Mail
from hamgate.features.authentication import Trace, read_trace, server_of, with_trace

_LONG_HEADER = 100_000
_NO_TRACE = Trace([], None, 0)


class Origin(NamedTuple):
    """The first hop into the site."""

    envelope: Envelope
    """If the message came through a gateway, this has the client that the gateway saw."""
    client: Address | None
    trace: Trace
    findings: Findings
    """What is known before any look-up."""

    def with_report(self, findings: Findings, mail: Mail, settings: Settings) -> Findings:
        """Take a trusted server's results where they prove more than our own checks did."""
        if findings.aligned or not self.trace.fields:
            return findings
        reported = with_trace(findings, self.trace, frozenset(settings.trusted_authserv), mail.from_domain)
        if reported.aligned or (reported.aligned is False and findings.aligned is None):
            return reported
        return findings


def origin_of(envelope: Envelope, mail: Mail, settings: Settings) -> Origin:
    client, trace = parse_address(envelope.client), _trace_of(envelope, mail, settings)
    is_checked = bool(client or envelope.login or envelope.received_hidden or trace.fields)
    if client and trace.gateways and trace.border is not None:
        helo, name, address = trace.client()
        envelope, client = (
            envelope._replace(client=address, client_name=name, helo=helo),
            parse_address(address),
        )
    genuine = trace.fields
    if genuine and trace.border is None:  # With no border to go by, only a trusted name makes a field ours.
        genuine = list(takewhile(lambda field: server_of(field) in settings.trusted_authserv, genuine))
    is_local = client is not None and _is_local(client, settings)
    findings = Findings(
        checked=is_checked, logged_in=bool(envelope.login), local=is_local, genuine_results=len(genuine)
    )
    return Origin(envelope, client, trace, findings)


def _trace_of(envelope: Envelope, mail: Mail, settings: Settings) -> Trace:
    gateways = settings.checks.gateways
    if not (gateways or settings.trusted_authserv or "authentication-results" in mail.fields):
        return _NO_TRACE
    header, client = mail.parts[0].header, parse_address(envelope.client)
    if envelope.received_hidden or (client and "received" not in mail.fields):
        # Our server's own field is not there to mark the border, so the envelope stands in for it.
        header = f"Received: from unknown ({envelope.client_name or 'unknown'} [{client or ''}])\n{header}"
    trace = read_trace(
        header,
        frozenset(settings.trusted_authserv),
        lambda address: bool(gateways) and is_within(parse_address(address), gateways),
    )
    # A very long header has been trimmed, and may have lost the fields that would cast doubt.
    return trace._replace(has_outside_results=True) if mail.parts[0].start > _LONG_HEADER else trace


def _is_local(client: Address, settings: Settings) -> bool:
    """A site that lets every address connect to hamgate does not mean that all the world is local."""
    trusted = [network for network in settings.trusted_networks if network.prefixlen]
    return is_private(client) or is_within(client, (*settings.checks.gateways, *trusted))
