"""Validate an ARC chain (RFC 8617 section 5.2): the seals of the servers that forwarded a message.

A chain that passes shows only that its sealers wrote it. Anyone with a domain can be a sealer.
"""

import re
from typing import NamedTuple

from hamgate.daemon.checks.canonical import Canonical
from hamgate.daemon.checks.dkim_keys import first_key
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.signature import Signature

_MAX_SETS = 50
_NAMES = (b"arc-authentication-results", b"arc-message-signature", b"arc-seal")
_INSTANCE = re.compile(rb"[^:]*+:\s*+i\s*+=\s*+(\d{1,2})\s*+;")


class Chain(NamedTuple):
    """The outcome of validation."""

    result: str
    """none, pass, fail or temperror."""
    first_results: str = ""
    """If it passed, the Authentication-Results value of the first server that sealed the message."""


class _Set(NamedTuple):
    """The three fields that one server added."""

    results: bytes
    signature: Signature
    seal: Signature


def validate(dns: Lookups, message: Canonical) -> Chain:
    if not any(name in message.fields for name in _NAMES):
        return Chain("none")
    if not (sets := _read_sets(message)):
        return Chain("fail")
    newest = sets[-1].signature
    answers = dns.get_all([newest.key_name, *(each.seal.key_name for each in sets)], "TXT")
    if None in answers:
        return Chain("temperror")
    message_key, *seal_keys = (first_key(answer or ()) for answer in answers)
    if not (message_key and newest.verifies_message(message_key, message)):
        return Chain("fail")
    sealed: list[bytes] = []
    for (results, signature, seal), key in zip(sets, seal_keys, strict=True):
        sealed += results, signature.field
        if not (key and seal.verifies_fields(key, sealed)):
            return Chain("fail")
        sealed.append(seal.field)
    return Chain("pass", sets[0].results.partition(b";")[2].decode("latin-1"))


def _read_sets(message: Canonical) -> list[_Set]:
    """The sets, oldest first. The list is empty unless they make one complete and well-formed chain."""
    results, signatures, seals = (message.fields.get(name, []) for name in _NAMES)
    if message.is_too_large or not 0 < len(results) == len(signatures) == len(seals) <= _MAX_SETS:
        return []
    results_of = {match[1].decode(): field for field in results if (match := _INSTANCE.match(field))}
    signature_of, seal_of = _by_instance(signatures), _by_instance(seals)
    try:
        sets = [_Set(results_of[i], signature_of[i], seal_of[i]) for i in map(str, range(1, len(seals) + 1))]
    except KeyError:
        return []
    for number, (_, _, seal) in enumerate(sets):
        status = seal.tags.get("cv", "").lower()
        if not seal.is_well_formed or "h" in seal.tags or status != ("pass" if number else "none"):
            return []
    newest = sets[-1].signature
    return sets if newest.is_well_formed and "h" in newest.tags and "arc-seal" not in newest.names else []


def _by_instance(fields: list[bytes]) -> dict[str, Signature]:
    signatures = [Signature(field, "relaxed/relaxed") for field in fields]
    return {signature.tags.get("i", ""): signature for signature in signatures}
