"""What was looked up about a message when it arrived.

Findings are stored with the message, so that training and explaining see what scoring saw. Every field
has a default that means "not checked", so findings stored by an earlier release still load.
"""

import json
from typing import NamedTuple


class Listing(NamedTuple):
    """A hit on a DNS list. The name never holds text from the message."""

    name: str
    description: str
    weight: float
    """The log odds that the hit adds to the score."""


class Findings(NamedTuple):
    """The results of the checks for one message."""

    checked: bool = False
    """Whether the daemon has settled the sender's authentication, so that the header is not read for it."""
    reported: bool = False
    """Whether the results are those of a trusted server, and not of our own checks."""
    genuine_results: int = 0
    """How many Authentication-Results fields, from the top, were written inside the site."""
    aligned: bool | None = None
    """True if SPF or DKIM proved the domain in From, False if both were checked and neither did, and None
    if that is not known, as after a DNS failure."""
    signers: tuple[str, ...] = ()
    """The domains whose DKIM signatures passed, in lower case."""
    spf_domain: str = ""
    """The domain for which SPF passed."""
    spf: str = ""
    """The result in the words of RFC 8601, such as pass, fail, none or temperror. So are the next three."""
    dkim: str = ""
    dmarc: str = ""
    arc: str = ""
    dmarc_policy: str = ""
    """What the domain in From wants done with mail that fails DMARC: none, quarantine or reject."""
    forwarded: bool = False
    """Whether a valid ARC chain says that the message was authentic before it was forwarded. Anyone can
    seal a chain, so this excuses a failure and proves nothing."""
    reverse_dns: str = ""
    """The client's name in DNS: pass, dynamic (it spells out the address), unconfirmed or none."""
    helo: str = ""
    """The client's greeting: pass, address, unqualified or ours."""
    outgoing: bool = False
    """Whether one of the site's own people or programs sent the message."""
    logged_in: bool = False
    local: bool = False
    """Whether the client is this machine or in a private or trusted network."""
    reply: bool = False
    """Whether the message answers one that the site sent."""
    correspondent: bool = False
    """Whether the site has written to the address in From, and From is proved."""
    correspondent_domain: bool = False
    """Whether the site has written to someone at the proved domain in From, which is not free mail."""
    lookalike: bool = False
    """Whether the domain in From imitates one that the site has written to."""
    unknown_bounce: bool = False
    """Whether the message is a bounce of mail that the site never sent."""
    reputation: str = ""
    """What the proved sender's earlier mail was like: good, bad, or "" if there is too little to tell."""
    listings: tuple[Listing, ...] = ()
    virus_scan: str = ""
    """How the virus scan ended: nothing-found, infected, too-large or failed."""
    virus: str = ""
    """The name that the virus scanner gave, if it found one."""

    @property
    def domains(self) -> tuple[str, ...]:
        """Every domain that authenticated the message, whether or not it is the one in From."""
        return tuple(dict.fromkeys(filter(None, (*self.signers, self.spf_domain))))

    @property
    def internal(self) -> bool:
        """Whether the message comes from inside the site, where mail is seldom authenticated."""
        return self.outgoing or self.logged_in or self.local

    def to_json(self) -> str:
        """The fields that differ from their defaults, or "" if none does."""
        if self == NO_FINDINGS:
            return ""
        defaults = self._field_defaults
        return json.dumps({name: value for name, value in self._asdict().items() if value != defaults[name]})

    @classmethod
    def from_json(cls, text: str) -> "Findings":
        if not text:
            return NO_FINDINGS
        values = json.loads(text)
        values["listings"] = [Listing(*listing) for listing in values.get("listings", ())]
        return cls._make(_frozen(values.get(name, default)) for name, default in cls._field_defaults.items())


def _frozen(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


NO_FINDINGS = Findings()
