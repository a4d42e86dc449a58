"""What is known of a message apart from its bytes."""

from typing import NamedTuple

from hamgate.features.findings import NO_FINDINGS, Findings


class Context(NamedTuple):
    """The site's settings that bear on features, and what was learned when the message arrived."""

    envelope_sender: str | None = None
    """The MAIL FROM address: empty for a bounce, None when it is not known."""
    trusted_authserv: frozenset[str] = frozenset()
    """The servers whose Authentication-Results headers are believed."""
    subject_tag: str = ""
    """What this site puts in the subject of spam, so that it can be left out of the features."""
    own_domains: frozenset[str] = frozenset()
    """The domains that the site takes mail for."""
    protected_names: tuple[str, ...] = ()
    """The names of people whom a fraud is likely to pose as."""
    findings: Findings = NO_FINDINGS


NO_CONTEXT = Context()
