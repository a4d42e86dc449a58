"""Senders who pose as a brand or as another well-known name. Only the strongest finding is given."""

from collections.abc import Iterator
from functools import lru_cache

from hamgate.features.known import famous_names, is_free_mail, is_well_known
from hamgate.features.lookalikes import ascii_skeleton, one_edit_apart, skeleton
from hamgate.features.mail import Mail
from hamgate.features.names import BRANDS, Name, brand_mentioned, is_affixed, read_name
from hamgate.features.signals.claims import (
    is_ours,
    is_service,
    is_signed,
    is_unproved,
)
from hamgate.features.signals.hosts import read_host
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "BRAND_LOOKALIKE": Signal(5.0, "The sender's domain is made to look like a well-known one"),
    "NAME_CLAIMS_BRAND": Signal(4.0, "The sender's name is a brand's, but the address is not"),
    "BRAND_FORGED": Signal(3.0, "It claims to come from a brand, but a check or its links say otherwise"),
    "NAME_HAS_BRAND": Signal(2.0, "The sender's name has a well-known name that the address and links lack"),
    "SUBJECT_HAS_BRAND": Signal(1.0, "The subject names a brand that the sender and the links lack"),
}

_SHORT = 7
_READ = 2000
_LONG_BRANDS = [brand for brand in BRANDS if len(brand) > 5]
_BRANDS_BY_END = {
    end: [other for other in _LONG_BRANDS if end in (other[:2], other[-2:])]
    for brand in _LONG_BRANDS
    for end in (brand[:2], brand[-2:])
}


def find(mail: Mail) -> Iterator[str]:
    trusted = mail.findings.internal or mail.findings.correspondent or is_ours(mail, mail.from_domain)
    if (mail.from_name or mail.from_domain) and not trusted:
        yield from filter(None, [_brand(mail, read_name(mail.from_name[:80]))])


def _brand(mail: Mail, name: Name) -> str:
    domain = mail.from_domain
    label, known = domain.partition(".")[0], is_well_known(domain)
    if label in BRANDS and not is_free_mail(domain) and (known or read_host(domain).kind == "unknown"):
        return "BRAND_FORGED" if name.brand and _is_contradicted(mail) else ""
    if known and (is_signed(mail) or mail.authenticated or (name.brand and name.brand in label)):
        return ""
    if name.brand and name.brand in label and "-" not in label and is_signed(mail):
        return "NAME_HAS_BRAND"  # Brands send from lesser domains of their own too.
    if domain and not known and _is_lookalike(mail, name, label[:63]):
        return "BRAND_LOOKALIKE"
    if is_service(mail, name):
        return ""
    if name.is_only_brand:
        return "NAME_CLAIMS_BRAND"
    if name.fits(label.replace(name.brand, "")) and not is_free_mail(domain):
        return ""
    claimed = _claimed_name(mail, name)
    if claimed and not _links_name(mail, claimed):
        return "NAME_HAS_BRAND"
    if "in-reply-to" in mail.fields or known:
        return ""
    mentioned = brand_mentioned(mail.own_subject[:100])
    return "SUBJECT_HAS_BRAND" if mentioned and not _links_name(mail, mentioned) else ""


def _claimed_name(mail: Mail, name: Name) -> str:
    """The brand or well-known name that a sender uses, unless it seems to be a person's own, as Norton is."""
    local, is_plain = mail.from_address.partition("@")[0], name.own == name.words
    if is_plain and name.fits(local.replace(name.brand, "")):
        return ""
    if name.brand or mail.from_name.islower() or (is_plain and is_free_mail(mail.from_domain)):
        return name.brand
    return famous_names().get(ascii_skeleton("".join(name.own)), "")


def _is_lookalike(mail: Mail, name: Name, label: str) -> bool:
    """An honest name can be close to a short famous one, as "finance" is, so it must mention that too."""
    if not (genuine := _imitated(label)):
        return False
    said = f"{mail.from_name} {mail.own_subject} {mail.text[:_READ]}".lower()
    is_blatant = not label.isalpha() or (len(genuine) > _SHORT and label not in name.words)
    return is_blatant or genuine in said or name.brand == genuine


@lru_cache(maxsize=4096)
def _imitated(label: str) -> str:
    """The brand or well-known name that a domain's label looks like, or ""."""
    shape = skeleton(label)
    if len(shape) > 5 and famous_names().get(shape, label) != label:
        return famous_names()[shape]
    affixed = (brand for brand in filter(label.__contains__, BRANDS) if is_affixed(label, brand))
    # One edit leaves the first or the last two letters of a long name as they were.
    near = (*_BRANDS_BY_END.get(label[:2], ()), *_BRANDS_BY_END.get(label[-2:], ()))
    return next(affixed, "") or next((brand for brand in near if one_edit_apart(label, brand)), "")


def _is_contradicted(mail: Mail) -> bool:
    """Whether a check, or else a link to an anonymous host, belies a brand's domain in From."""
    if mail.authenticated is not None or is_signed(mail):
        return is_unproved(mail)
    kinds = {host.kind for host in map(read_host, mail.link_hosts) if host.domain != mail.from_domain}
    # Brands link to lesser domains of their own, so an unknown one alone is not enough.
    return not kinds <= {"known", "shared", "unknown", "private"}


def _links_name(mail: Mail, brand: str) -> bool:
    """Whether there are links, and the first leads to the brand's own site."""
    return bool(mail.link_hosts) and read_host(mail.link_hosts[0]).domain.partition(".")[0] == brand
