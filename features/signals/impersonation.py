"""Senders who pose as this site, or as one of its people.

Only the strongest finding is given, since they all tell of one fact. Each kind of fraud has innocent
relatives, such as a namesake or a mailing list that returns our own post. Those get a weak signal or none.
A name or a domain can match by chance, so either alone tags a message, and holds it only with more evidence.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from hamgate.features.domains import organisation_of, organisational_domain
from hamgate.features.headers import first, mailboxes
from hamgate.features.known import is_free_mail, is_well_known
from hamgate.features.lookalikes import ascii_skeleton, latin, one_edit_apart, skeleton
from hamgate.features.mail import Mail
from hamgate.features.names import Name, is_affixed, read_name, words_of
from hamgate.features.signals.claims import (
    is_automatic,
    is_disproved,
    is_from_list,
    is_ours,
    is_program_address,
    is_service,
    is_unproved,
    organisations,
)
from hamgate.features.signals.hosts import read_host
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "OWN_DOMAIN_FORGED": Signal(
        6.0, "It claims to come from this site, but it came from outside and failed a check"
    ),
    "OWN_DOMAIN_UNPROVED": Signal(
        4.8, "It claims to come from this site, but it came from outside, unproved"
    ),
    "OWN_DOMAIN_LOOKALIKE": Signal(5.3, "The sender's domain is made to look like this site's"),
    "NAME_CLAIMS_US": Signal(
        6.0, "The sender's name shows an address of this site, but the sender is outside"
    ),
    "PROTECTED_NAME": Signal(5.3, "It bears the name of someone at this site, but comes from outside"),
    "NAME_CLAIMS_DOMAIN": Signal(1.5, "The sender's name shows another domain than the address has"),
    "OWN_DOMAIN_RELAYED": Signal(
        1.0, "It claims to come from this site, by way of a list or another service"
    ),
    "NAMESAKE": Signal(0.5, "The sender has the same name as someone at this site"),
}

_NAMED_DOMAIN = re.compile(r"@([\w-]++(?>\.[\w-]++)++)|(?<![\w.-])([\w-]++(?>\.[\w-]++)++)")
_DOMAIN_ENDING = re.compile(r"\.(?:com|net|org|gov|com?\.\w\w)$")


def find(mail: Mail) -> Iterator[str]:
    if mail.findings.internal or mail.findings.correspondent or not (mail.from_name or mail.from_domain):
        return
    name = read_name(mail.from_name[:80])
    if is_ours(mail, mail.from_domain):
        found = [_own_domain(mail, name)]
    else:
        found = [_our_lookalike(mail, name), _named_domain(mail), _protected(mail, name)]
    if any(found):
        yield max(filter(None, found), key=lambda signal: SIGNALS[signal].prior)


def _own_domain(mail: Mail, name: Name) -> str:
    """With no check to go by, mail from our own domain is doubted only if a chief's replies go elsewhere."""
    if not is_unproved(mail):
        replies = [address for _, address in mailboxes(first(mail.fields, "reply-to"))]
        diverted = not all(is_ours(mail, organisation_of(address)) for address in replies)
        doubted = diverted and not mail.authenticated and not is_from_list(mail) and _is_protected(mail, name)
        return "PROTECTED_NAME" if doubted else ""
    bulk = "list-unsubscribe" in mail.fields and mail.findings.domains and mail.findings.dmarc != "fail"
    vouched = any(is_well_known(organisational_domain(signer)) for signer in mail.findings.signers)
    relayed = is_from_list(mail) or bulk or (vouched and "sender" in mail.fields) or _is_calendar_reply(mail)
    if relayed or _is_own_program(mail, name):
        return "OWN_DOMAIN_RELAYED"
    return "OWN_DOMAIN_FORGED" if is_disproved(mail) else "OWN_DOMAIN_UNPROVED"


def _is_own_program(mail: Mail, name: Name) -> bool:
    """A site's form or scanner often sends from outside. It poses as nobody, and leads nowhere else."""
    disowned = mail.findings.dmarc == "fail" and mail.findings.dmarc_policy != "none"
    if disowned or _is_protected(mail, name):
        return False
    leads_home = all(is_ours(mail, domain) for domain in mail.link_domains)
    return leads_home and is_program_address(mail.from_address)


def _our_lookalike(mail: Mail, name: Name) -> str:
    if not mail.context.own_domains or not mail.from_domain or mail.findings.correspondent_domain:
        return ""
    likeness = _likeness(mail.from_address.rpartition("@")[2][-120:], mail.context.own_domains)
    # A firm whose name is one letter from ours writes that name, and a fraud writes ours.
    label = mail.from_domain.partition(".")[0]
    if likeness == "near" and label in (*name.words, *words_of(f"{mail.own_subject} {mail.text[-400:]}")):
        return ""
    return "OWN_DOMAIN_LOOKALIKE" if likeness else ""


@lru_cache(maxsize=4096)
def _likeness(host: str, own_domains: frozenset[str]) -> str:
    """Say "same" if the host reads as one of ours, "near" if its name is one edit away, or else nothing."""
    domain = organisational_domain(host)
    label, found = domain.partition(".")[0], ""
    if is_well_known(domain) or is_free_mail(domain):
        return ""
    for ours in organisations(own_domains):
        name, _, ending = ours.partition(".")
        if label == name:  # Under another ending it is often a sister firm, unless the ending is a misprint.
            if len(ending) > 2 and len(domain) < len(ours) and one_edit_apart(domain, ours):
                return "same"
        elif (
            (len(name) > 3 and skeleton(label).replace("-", "") == skeleton(name).replace("-", ""))
            or f".{host}".find(f".{ours}.") >= 0
            or is_affixed(label, name, ending)
        ):
            return "same"
        elif len(name) > 4 and one_edit_apart(label, name):
            found = "near"
    return found


def _named_domain(mail: Mail) -> str:
    """Lists and sharing services put their user's address in the name, and say "via"."""
    if "." not in mail.from_name:
        return ""
    written, found = latin(mail.from_name[:200]), ""
    relayed = is_from_list(mail) or is_service(mail, read_name(mail.from_name[:80]))
    for address, bare in () if relayed else _NAMED_DOMAIN.findall(written):
        domain = organisational_domain(address or bare)
        if is_ours(mail, domain) and (address or not mail.findings.correspondent_domain):
            return "NAME_CLAIMS_US"
        if domain != mail.from_domain and (address or _DOMAIN_ENDING.search(bare)):
            found = "NAME_CLAIMS_DOMAIN"
    return found if not is_well_known(mail.from_domain) else ""


def _protected(mail: Mail, name: Name) -> str:
    if not _is_protected(mail, name):
        return ""
    # A real namesake has an address with that name at an employer, and asks for replies there.
    local = mail.from_address.partition("@")[0]
    employer = not is_free_mail(mail.from_domain) and read_host(mail.from_domain).kind in ("known", "unknown")
    namesake = employer and name.fits(local) and not is_unproved(mail) and not _replies_elsewhere(mail)
    relayed = is_from_list(mail) or is_service(mail, name) or _is_calendar_reply(mail)
    notice = employer and mail.authenticated and is_automatic(local) and not _replies_elsewhere(mail)
    return "NAMESAKE" if namesake or relayed or notice else "PROTECTED_NAME"


def _replies_elsewhere(mail: Mail) -> bool:
    replies = mailboxes(first(mail.fields, "reply-to"))
    return any(organisation_of(address) != mail.from_domain for _, address in replies)


def _is_protected(mail: Mail, name: Name) -> bool:
    if not (protected := mail.context.protected_names):
        return False
    shapes = set(ascii_skeleton(" ".join(name.words)).split())
    return any(words <= shapes for words in _protected_words(protected))


@lru_cache(maxsize=16)
def _protected_words(names: tuple[str, ...]) -> list[set[str]]:
    """Initials are left out, so that "Bob J. Stone" and "Stone, Bob" are the same person."""
    each = [{ascii_skeleton(word) for word in words_of(name) if len(word) > 1} for name in names]
    return [words for words in each if words]


def _is_calendar_reply(mail: Mail) -> bool:
    return any("reply" in file.traits for file in mail.files)
