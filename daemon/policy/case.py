"""What the policy is told about a message, and the values that a rule's conditions read from it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from hamgate.daemon.core.decision import Reasons
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.policy.matching import ADDRESS, DOMAIN, NAME, TEXT, Comparison
from hamgate.features import Mail
from hamgate.features.decoding import decode_words
from hamgate.features.files import File
from hamgate.features.headers import mailboxes
from hamgate.features.signals import signal_names
from hamgate.models import Match

_MAX_AUTHORS = 20


class Case(NamedTuple):
    """All that is known of a message when its actions are decided."""

    envelope: Envelope
    mail: Mail
    raw: bytes
    probability: float | None
    """This is None if scoring failed."""
    reasons: Reasons = ()
    model: str = ""
    personal: Callable[[str], Match | None] | None = None
    """The score for a person who has labelled a near copy of the message."""
    size: int = 0
    """The size of the whole message, if `raw` is only an excerpt of it."""


def authors(mail: Mail) -> list[str]:
    """Every address in From. A sender must not escape a block by naming a second author."""
    if mail.from_address:
        return [mail.from_address]
    fields = mail.fields.get("from", [])[:_MAX_AUTHORS]
    return [address for field in fields for _, address in mailboxes(field)][:_MAX_AUTHORS]


def _senders(case: Case) -> list[str]:
    sender = case.envelope.sender
    return authors(case.mail) + ([] if sender is None else [sender or "<>"])


def _header(name: str, case: Case) -> Iterable[str]:
    return map(decode_words, case.mail.fields.get(name, ()))


def _types(file: File) -> list[str]:
    """An office document is a zip file inside, but a rule about zip files does not mean those."""
    is_document = file.real == "application/zip" and not file.is_archive
    real = file.declared if is_document else file.real or file.declared
    return [real, "program"] if file.is_program else [real]


def _authentication(case: Case) -> list[str]:
    found = case.mail.findings
    overall = "unknown" if found.aligned is None else "pass" if found.aligned else "fail"
    return [overall, f"spf={found.spf}", f"dkim={found.dkim}", f"dmarc={found.dmarc}", f"arc={found.arc}"]


Reader = tuple[Callable[[Case], Iterable[str]], Comparison]
READERS: dict[str, Reader] = {
    "sender": (_senders, ADDRESS),
    "author": (lambda case: [case.mail.from_address], ADDRESS),
    "display_name": (lambda case: [case.mail.from_name], NAME),
    "subject": (lambda case: {case.mail.subject, case.mail.own_subject}, TEXT),
    "text": (lambda case: [case.mail.text], TEXT),
    "link_domain": (lambda case: case.mail.every_link_host(), DOMAIN),
    # Windows drops dots and spaces from the end of a name.
    "attachment": (lambda case: [file.name.rstrip(". ") for file in case.mail.files], NAME),
    "attachment_type": (lambda case: [kind for file in case.mail.files for kind in _types(file)], NAME),
    "authentication": (_authentication, NAME),
    "authenticated_by": (lambda case: case.mail.findings.domains, DOMAIN),
    "signal": (lambda case: signal_names(case.mail), NAME),
    "dns_list": (lambda case: [listing.name for listing in case.mail.findings.listings], NAME),
    "direction": (lambda case: ["outgoing" if case.envelope.outgoing else "incoming"], NAME),
}
"""How to read each property, and how to compare it. `author` is From without the envelope sender."""


def reader_of(name: str) -> Reader:
    """A name that ends in a colon is that of a header field."""
    return (partial(_header, name[:-1]), TEXT) if name.endswith(":") else READERS[name]
