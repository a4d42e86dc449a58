"""What is known of a message apart from its bytes."""

from typing import NamedTuple

from hamgate.features.findings import NO_FINDINGS, Findings


class Context(NamedTuple):
    envelope_sender: str | None = None
    """The MAIL FROM address: empty for a bounce, None when it is not known."""
    trusted_authserv: frozenset[str] = frozenset()
    """The servers whose Authentication-Results headers are believed."""
    subject_tag: str = ""
    """What this site puts in the subject of spam, so that it can be left out of the features."""
    own_domains: frozenset[str] = frozenset()
    protected_names: tuple[str, ...] = ()
    """The names of people whom a fraud is likely to pose as."""
    findings: Findings = NO_FINDINGS


NO_CONTEXT = Context()
