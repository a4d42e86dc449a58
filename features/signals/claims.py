"""What a message claims about its sender, and whether a check has shown the claim to be false."""

import re

from hamgate.features.domains import organisational_domain
from hamgate.features.mail import Mail

_SIGNER = re.compile(r"(?:^|;) ?d ?= ?([\w.-]++)")


def is_disproved(mail: Mail) -> bool:
    """Whether From was checked and not proved, and no forwarding explains that."""
    findings = mail.findings
    return findings.aligned is False and not findings.forwarded and not findings.internal


def is_signed(mail: Mail) -> bool:
    """Whether From's organisation signed the message. An unchecked signature is taken at its word."""
    signers = mail.findings.signers
    if mail.findings.dkim in ("", "temperror"):
        matches = map(_SIGNER.search, mail.fields.get("dkim-signature", ())[:4])
        signers = tuple(match[1] for match in matches if match)
    return mail.from_domain in map(organisational_domain, signers)


def is_ours(mail: Mail, domain: str) -> bool:
    """Whether an organisational domain is one of the site's."""
    return domain in map(organisational_domain, mail.context.own_domains)


def is_from_list(mail: Mail) -> bool:
    """Whether a discussion list sent the message on. A list rewrites From, Reply-To and the envelope."""
    return "list-post" in mail.fields
