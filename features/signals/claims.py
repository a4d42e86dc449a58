"""What a message claims about its sender, and whether a check has shown the claim to be false."""

import re
from functools import lru_cache

from hamgate.features.domains import organisation_of, organisational_domain
from hamgate.features.headers import mailboxes
from hamgate.features.known import is_free_mail, is_well_known
from hamgate.features.mail import Mail
from hamgate.features.names import Name

_FAILURES = frozenset(["fail", "permerror"])
_ON_BEHALF = frozenset(["via", "through", "uber"])
_AUTOMATIC = re.compile(r"no.?reply|not.?reply|notif|calendar|invit")
WEB_FORM = re.compile(r"^(?:apache|www|wordpress|website)|(?<!in)form|[ck]onta[ck]t")
_OFFICE = re.compile(r"info$|scan|copier|printer|fax")
_ENDING = 1500
_URL = re.compile(r"://\S++")
_SIGNER = re.compile(r"(?:^|;) ?d ?= ?([\w.-]++)")


def is_unproved(mail: Mail) -> bool:
    """Whether From was checked and not proved, and no forwarding explains that.

    This is also true of an honest small domain that has neither SPF nor DKIM.
    """
    findings = mail.findings
    return findings.aligned is False and not findings.forwarded and not findings.internal


def is_disproved(mail: Mail) -> bool:
    """Whether From is unproved, and a check failed outright."""
    findings = mail.findings
    return is_unproved(mail) and not _FAILURES.isdisjoint((findings.dmarc, findings.spf, findings.dkim))


def is_signed(mail: Mail) -> bool:
    """Whether From's organisation signed the message. An unchecked signature is taken at its word."""
    signers = mail.findings.signers
    if mail.findings.aligned is None or not mail.findings.dkim:
        matches = map(_SIGNER.search, mail.fields.get("dkim-signature", ())[:4])
        signers = tuple(match[1] for match in matches if match)
    return mail.from_domain in map(organisational_domain, signers)


def names_its_domain(mail: Mail) -> bool:
    """Whether the subject, or the end of the text where people sign, names From's domain outside a link."""
    text = _URL.sub("", f"{mail.own_subject} {mail.text[-_ENDING:]}").encode()
    return mail.from_domain.partition(".")[0].encode().replace(b"-", b"") in text.lower().translate(
        None, b" -"
    )


def is_ours(mail: Mail, domain: str) -> bool:
    """Whether an organisational domain is one of the site's. If the site names none, To stands in."""
    if own := mail.context.own_domains:
        return domain in organisations(own)
    reader = reader_of(mail)
    is_readers = reader != mail.from_address and reader.endswith((f"@{domain}", f".{domain}"))
    return is_readers and organisation_of(reader) == domain and not is_free_mail(domain)


def is_from_us(mail: Mail) -> bool:
    """Whether From is at one of the site's domains, and no check says otherwise."""
    return is_ours(mail, mail.from_domain) and not is_unproved(mail)


def reader_of(mail: Mail) -> str:
    """The address in To if there is just one, in lower case."""
    return _sole_address(mail.fields["to"][0][:200]) if "to" in mail.fields else ""


@lru_cache(maxsize=16)
def organisations(domains: frozenset[str]) -> frozenset[str]:
    return frozenset(map(organisational_domain, domains))


@lru_cache(maxsize=1024)
def _sole_address(value: str) -> str:
    found = mailboxes(value)
    return found[0][1] if len(found) == 1 else ""


def is_from_list(mail: Mail) -> bool:
    """Whether a discussion list sent the message on. A list rewrites From, Reply-To and the envelope."""
    return "list-post" in mail.fields


def is_automatic(address: str) -> bool:
    """Whether the address is of the kind that notices come from, and that nobody answers."""
    return _AUTOMATIC.search(address) is not None


def is_program_address(address: str) -> bool:
    """Whether the part before the @ is that of a web form, an office machine or automatic notices."""
    local = address.partition("@")[0]
    return bool(is_automatic(local) or WEB_FORM.search(local) or _OFFICE.match(local))


def is_service(mail: Mail, name: Name) -> bool:
    """Whether a service sends in its user's name, as a shared document or a ticket does."""
    domain = mail.from_domain
    if not domain or is_free_mail(domain) or is_unproved(mail):
        return False
    if not _ON_BEHALF.isdisjoint(name.words):
        return True
    return is_well_known(domain) and is_automatic(mail.from_address)
