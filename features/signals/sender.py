"""Whether the names, addresses and signatures that a message gives for its sender agree."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hamgate.features.domains import organisation_of, organisational_domain
from hamgate.features.mail import Mail
from hamgate.features.signals.hosts import is_cheap, is_free_mail, looks_random
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "FROM_FREE_MAIL": Signal(0.2, "From is at a free mail service"),
    "FROM_RANDOM": Signal(2.0, "The domain in From looks like random letters"),
    "FROM_CHEAP_DOMAIN": Signal(1.0, "The domain in From has an ending that spammers favour"),
    "NAME_FITS_DOMAIN": Signal(-1.0, "The sender's name is in the sender's domain"),
    "NAME_CLAIMS_DOMAIN": Signal(1.0, "The sender's name claims another domain"),
    "NAME_CLAIMS_BRAND": Signal(1.5, "The sender's name claims a brand that the domain lacks"),
    "REPLY_TO_ELSEWHERE": Signal(0.2, "Replies go to another organisation"),
    "REPLY_TO_FREE_MAIL": Signal(1.5, "Replies go to another address, at a free mail service"),
    "ENVELOPE_ELSEWHERE": Signal(0.2, "The envelope sender is at another organisation"),
    "SIGNED_AS_AUTHOR": Signal(-1.0, "A DKIM signature names the sender's own domain"),
}

_BRAND = re.compile(
    r"\b(?:adobe|amazon|apple|binance|coinbase|costco|dhl|docusign|dropbox|ebay|facebook|fedex|gmail|google"
    r"|icloud|mcafee|metamask|microsoft|netflix|norton|paypal|rakuten|usps|walmart|wetransfer|whatsapp)"
    r"(?:\b|(?=support|team|service))"
)
_NAMED_DOMAIN = re.compile(r"@([\w-]++(?>\.[\w-]++)++)|(?<![\w-])([\w-]++\.(?:com|net|org|gov|co\.\w\w))\b")
_WORD = re.compile(r"[a-z0-9]{3,}")
_ADDRESS = re.compile(r"(?<![^\s<,\"])[^\s<>,\"@]++@[\w.-]++")
_SIGNER = re.compile(r"(?:^|;) ?d ?= ?([\w.-]++)")


def find(mail: Mail) -> Iterator[str]:
    fields, domain = mail.fields, mail.from_domain
    listed = "list-post" in fields  # A mailing list rewrites the name, Reply-To and the envelope.
    if "reply-to" in fields and not listed and (replies := _ADDRESS.findall(fields["reply-to"][0].lower())):
        target = organisation_of(replies[-1])
        if replies[-1] != mail.from_address and is_free_mail(target):
            yield "REPLY_TO_FREE_MAIL"
        elif target != domain:
            yield "REPLY_TO_ELSEWHERE"
    if not domain:
        return
    yield from _author(mail.from_name[:80], domain[-80:], listed)
    if (envelope := mail.context.envelope_sender) and not listed and organisation_of(envelope) != domain:
        yield "ENVELOPE_ELSEWHERE"
    if "dkim-signature" in fields and not listed and not is_free_mail(domain) and _signed(mail):
        yield "SIGNED_AS_AUTHOR"


@lru_cache(maxsize=4096)
def _author(name: str, domain: str, listed: bool) -> tuple[str, ...]:
    name, found = name.lower(), []
    free = is_free_mail(domain)
    if free:
        found.append("FROM_FREE_MAIL")
    if is_cheap(domain):
        found.append("FROM_CHEAP_DOMAIN")
    if not free and "@" not in name and any(map(domain.rpartition(".")[0].__contains__, _WORD.findall(name))):
        return (*found, "NAME_FITS_DOMAIN")
    if looks_random(domain):
        found.append("FROM_RANDOM")
    if listed and " via " in name:
        return tuple(found)
    if "." in name and (claim := _NAMED_DOMAIN.search(name)):
        if organisational_domain(claim[1] or claim[2]) != domain:
            found.append("NAME_CLAIMS_DOMAIN")
    elif _BRAND.search(name):
        found.append("NAME_CLAIMS_BRAND")
    return tuple(found)


def _signed(mail: Mail) -> bool:
    """The signature is not verified here. It is taken at its word unless a trusted server says otherwise."""
    if mail.authenticated is False:
        return False
    signers = filter(None, map(_SIGNER.search, mail.fields["dkim-signature"][:4]))
    return any(organisational_domain(signer[1]) == mail.from_domain for signer in signers)
