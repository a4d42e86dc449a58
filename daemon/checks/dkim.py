"""Verify DKIM signatures (RFC 6376), with RSA or Ed25519 (RFC 8463).

A signature passes only if it vouches for what the reader will see. So one that covers part of the body, or
that leaves a second From or Subject unsigned, gets the result "policy".
"""

import time
from typing import NamedTuple

from hamgate.daemon.checks.canonical import Canonical
from hamgate.daemon.checks.dkim_keys import first_key
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.resolver import Answer
from hamgate.daemon.checks.signature import Signature
from hamgate.features import organisational_domain

MAX_SIGNATURES = 5
_MAX_READ = 20
_CLOCK_SKEW_SECONDS = 300
_SHOWN_FIELDS = (
    "from",
    "subject",
    "to",
    "cc",
    "date",
    "reply-to",
    "content-type",
    "content-transfer-encoding",
)


class Verdict(NamedTuple):
    """The result for one signature, in the words of RFC 8601 section 2.7.1."""

    result: str
    domain: str
    selector: str


def read_signatures(message: Canonical, organisation: str) -> list[Signature]:
    """The signatures worth checking. If there are too many, those of the author's organisation come first."""
    signatures = [Signature(field) for field in message.fields.get(b"dkim-signature", ())[:_MAX_READ]]
    if len(signatures) > MAX_SIGNATURES:
        signatures.sort(key=lambda signature: organisational_domain(signature.domain) != organisation)
    return signatures[:MAX_SIGNATURES]


def verify(dns: Lookups, message: Canonical, signatures: list[Signature]) -> list[Verdict]:
    usable = [signature for signature in signatures if not message.is_too_large and _is_valid(signature)]
    answers = dict(zip(usable, dns.get_all([each.key_name for each in usable], "TXT"), strict=True))
    return [
        Verdict(
            _result(each, answers[each], message) if each in answers else "permerror",
            each.domain,
            each.selector,
        )
        for each in signatures
    ]


def _is_valid(signature: Signature) -> bool:
    return (
        signature.is_well_formed
        and signature.tags.get("v") == "1"
        and "bh" in signature.tags
        and "from" in signature.names
        and f".{_identity(signature)}".endswith(f".{signature.domain}")
    )


def _identity(signature: Signature) -> str:
    return signature.tags.get("i", signature.domain).rpartition("@")[2].lower()


def _result(signature: Signature, records: Answer, message: Canonical) -> str:
    if records is None:
        return "temperror"
    key = first_key(records)
    if not key or (key.forbids_subdomains and _identity(signature) != signature.domain):
        return "permerror"
    if "x" in signature.tags and int(signature.tags["x"]) + _CLOCK_SKEW_SECONDS < time.time():
        return "policy"
    if not signature.covers_whole_body(message):
        return "policy"
    if not signature.verifies_message(key, message):
        return "fail"
    for name in _SHOWN_FIELDS:
        if len(fields := message.fields.get(name.encode(), ())) > 1 and 0 < signature.names.count(name) < len(
            fields
        ):
            return "policy"
    return "pass"
