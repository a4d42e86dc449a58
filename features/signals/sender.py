"""What kind of address a message comes from, and whether its name, addresses and signatures agree."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hamgate.features.domains import organisation_of
from hamgate.features.headers import first
from hamgate.features.known import is_free_mail, is_well_known
from hamgate.features.mail import Mail
from hamgate.features.names import read_name
from hamgate.features.signals.claims import WEB_FORM, is_from_list, is_from_us, is_signed, names_its_domain
from hamgate.features.signals.hosts import looks_random, oddities, read_host
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "FROM_WELL_KNOWN": Signal(-1.5, "From is at a well-known domain, and the links or a signature agree"),
    "FROM_FREE_MAIL": Signal(0.6, "From is at a free mail service, and is not simply the sender's name"),
    "FROM_RANDOM": Signal(2.0, "The domain in From looks like random letters"),
    "FROM_CHEAP_DOMAIN": Signal(1.7, "The domain in From has an ending that spammers favour"),
    "FROM_RENTED": Signal(1.5, "From is at a name that anyone can rent"),
    "FROM_MALFORMED": Signal(1.5, "From does not hold exactly one address with a full domain"),
    "FROM_CRAMPED": Signal(1.2, "From has no space before the address, as bulk programs write it"),
    "ADDRESS_RANDOM": Signal(1.3, "The sender's address starts with what looks like random letters"),
    "ADDRESS_NUMBERED": Signal(0.6, "The sender's address at a free mail service has a long number"),
    "FREE_MAIL_BULK": Signal(1.0, "It is only HTML, which the free mail service in From does not send"),
    "NAME_FITS_DOMAIN": Signal(-1.0, "The sender's name is in the sender's domain"),
    "NAME_UNRELATED": Signal(0.6, "Neither the sender's name nor the text has to do with the address"),
    "NAME_ONLY_ROLE": Signal(1.0, "The sender's name is a function, such as Support, and does not say whose"),
    "DOMAIN_UNNAMED": Signal(1.0, "Every link leads to the sender's domain, which the message never names"),
    "NAME_TITLED": Signal(1.0, "The sender's name starts with a title such as Mrs or Barrister"),
    "NAME_ODD": Signal(1.0, "The sender's name is joined by underscores, or has stray marks"),
    "REPLY_TO_ELSEWHERE": Signal(0.2, "Replies go to another organisation"),
    "REPLY_TO_FREE_MAIL": Signal(1.3, "Replies go to another address, at a free mail service"),
    "ENVELOPE_ELSEWHERE": Signal(0.2, "The envelope sender is at another organisation"),
    "SIGNED_AS_AUTHOR": Signal(-1.0, "A DKIM signature names the sender's own domain"),
}

_OF_KIND = {"random": "FROM_RANDOM", "cheap": "FROM_CHEAP_DOMAIN", "rented": "FROM_RENTED"}
# These do not count against a sender who is well known, or who signs with the name of its domain.
_NAMELESS = ("NAME_UNRELATED", "NAME_ONLY_ROLE", "DOMAIN_UNNAMED", "FROM_RANDOM")
_TITLES = frozenset("barr barrister madam miss mr mrs ms sgt".split())
_ADDRESS = re.compile(r"(?<![^\s<,\"])[^\s<>,\"@]++@[\w.-]++")
_CRAMPED = re.compile(r"\w<")
# A year of birth is no long number.
_NUMBERED = re.compile(r"[a-z][._-]?(?!(?:19[4-9]|20[01])\d$)\d{3}|\d[a-z]++\d")
_ODD_NAME = re.compile(r"^[^@]*_[^@]*$|^[^\[]*\]|[!*#]|^[.,-]")


def find(mail: Mail) -> Iterator[str]:
    domain, listed = mail.from_domain, is_from_list(mail)
    if "." not in domain and "@" in first(mail.fields, "from") and not mail.findings.internal:
        yield "FROM_MALFORMED"
    elif _CRAMPED.search(first(mail.fields, "from")):
        yield "FROM_CRAMPED"
    if is_from_us(mail):
        return  # The site's own forms and programs write all sorts of names and Reply-To fields.
    if "reply-to" in mail.fields and not listed:
        yield from _reply_to(mail)
    if not domain:
        return
    free = is_free_mail(domain)
    standing = [] if free or listed else list(_standing(mail, domain))
    yield from standing
    for name in _author(mail.from_name[:80], mail.from_address[-120:]):
        if name == "DOMAIN_UNNAMED" and not _links_home(mail):
            continue
        if name not in _NAMELESS or not ("FROM_WELL_KNOWN" in standing or names_its_domain(mail)):
            yield name
    if (envelope := mail.context.envelope_sender) and not listed and organisation_of(envelope) != domain:
        yield "ENVELOPE_ELSEWHERE"
    if free and mail.parts[0].kind == "text/html" and "dkim-signature" not in mail.fields:
        yield "FREE_MAIL_BULK"


def _standing(mail: Mail, domain: str) -> Iterator[str]:
    """Anyone can write a well-known domain in From, so it counts only if forging it would gain nothing."""
    if signed := is_signed(mail):
        yield "SIGNED_AS_AUTHOR"
    if is_well_known(domain):
        kinds = {read_host(host).kind for host in mail.link_hosts}
        leads_nowhere = mail.text and not (kinds or mail.files or "reply-to" in mail.fields)
        if (
            signed
            or mail.authenticated
            or leads_nowhere
            or ("known" in kinds and kinds <= {"known", "shared"})
        ):
            yield "FROM_WELL_KNOWN"


def _reply_to(mail: Mail) -> Iterator[str]:
    if replies := _ADDRESS.findall(mail.fields["reply-to"][0].lower()):
        target = organisation_of(replies[-1])
        is_form = WEB_FORM.search(mail.from_address.partition("@")[0]) and not is_free_mail(mail.from_domain)
        if replies[-1] != mail.from_address and is_free_mail(target) and not is_form:
            yield "REPLY_TO_FREE_MAIL"
        elif mail.from_domain and target != mail.from_domain:
            yield "REPLY_TO_ELSEWHERE"


def _links_home(mail: Mail) -> bool:
    """Whether there are a few HTML links, and all lead to the sender's own domain."""
    is_few = "a" in mail.content.tags and len(mail.content.links) < 10
    return is_few and mail.link_domains == (mail.from_domain,)


@lru_cache(maxsize=4096)
def _author(written: str, address: str) -> tuple[str, ...]:
    """The signals that the display name and the address give by themselves."""
    local, _, host = address.rpartition("@")
    name, (domain, kind) = read_name(written), read_host(host)
    free, known = is_free_mail(domain), is_well_known(domain)
    fits = not free and "@" not in written and name.fits(host.rpartition(".")[0] if known else _label(domain))
    named, numbered = name.fits(local), free and _NUMBERED.search(local)
    tests = {
        "FROM_FREE_MAIL": numbered or (free and not named),
        "NAME_FITS_DOMAIN": fits and not name.brand,
        "ADDRESS_NUMBERED": numbered,
        "ADDRESS_RANDOM": not (named or fits) and local.isalnum() and _is_random(local, bool(written)),
        "NAME_UNRELATED": name.own and name.own[0].isascii() and not (fits or named or free),
        "NAME_ONLY_ROLE": name.words and not (name.own or fits or name.words == (local,)),
        "DOMAIN_UNNAMED": name.own and name.own[0].isascii() and not (fits or free or known),
        "NAME_TITLED": len(name.words) > 1 and name.words[0] in _TITLES,
        "NAME_ODD": not fits and _ODD_NAME.search(written),
    }
    if kind in _OF_KIND and not (free or known or (fits and kind == "random")):
        tests[_OF_KIND[kind]] = True
    if not (free or known or fits) and any(x.isalpha() and looks_random(x) for x in host.split(".")[:-2]):
        tests["FROM_RANDOM"] = True
    return tuple(signal for signal, found in tests.items() if found)


def _is_random(local: str, has_name: bool) -> bool:
    """With no name to compare it with, an address may be initials and a surname, so it takes more."""
    return looks_random(local) or (has_name and len(local) > 4 and oddities(local[1:]) > 0)


def _label(domain: str) -> str:
    return domain.partition(".")[0]
