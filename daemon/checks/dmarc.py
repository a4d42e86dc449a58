"""DMARC (RFC 9989): whether SPF or DKIM passed for the domain in From, and what its owner wants otherwise.

Organisational domains are found by walking up the DNS tree. No reports are sent.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.resolver import NO_SUCH_NAME
from hamgate.features import organisational_domain

_POLICIES = ("none", "quarantine", "reject")
_MAX_LABELS = 7

_Tags = dict[str, str]


class Policy(NamedTuple):
    """What the record that applies to a domain asks for."""

    action: str = ""
    """none, quarantine or reject. It is empty if no record applies."""
    strict_spf: bool = False
    strict_dkim: bool = False


class _LookupFailed(Exception):
    """The walk could not be finished."""


def find_policy(dns: Lookups, domain: str) -> Policy | None:
    """None if a look-up failed."""
    try:
        if tags := _record(dns, domain):
            return _policy(tags, "p")
        if not (records := _walk(dns, domain)):
            return Policy()
    except _LookupFailed:
        return None
    tags = records.get(_organisation(domain, records)) or records[min(records, key=len)]
    if "np" not in tags:
        return _policy(tags, "sp", "p")
    if (addresses := dns.get(domain, "A")) is None:
        return None
    return _policy(tags, "np", "sp", "p") if addresses is NO_SUCH_NAME else _policy(tags, "sp", "p")


def evaluate(
    dns: Lookups, domain: str, policy: Policy | None, identities: Iterable[tuple[str, str, str]]
) -> str:
    """The result. An identity is a method (spf or dkim), its result and the domain that it checked."""
    if policy is None:
        return "temperror"
    if not policy.action:
        return "none"
    outcome = "fail"
    # An exact match needs no look-up, so it is tried first.
    for method, result, other in sorted(identities, key=lambda identity: identity[2] != domain):
        strict = policy.strict_spf if method == "spf" else policy.strict_dkim
        try:
            if result in ("pass", "temperror") and _is_aligned(dns, domain, other, strict):
                if result == "pass":
                    return "pass"
                outcome = "temperror"
        except _LookupFailed:  # A forger can use up the deadline, so this must not help a stranger.
            if organisational_domain(other) == organisational_domain(domain):
                outcome = "temperror"
    return outcome


def _is_aligned(dns: Lookups, domain: str, other: str, strict: bool) -> bool:
    if strict or other == domain:
        return other == domain
    organisation = _organisation(domain, _walk(dns, domain))
    # A stranger's name is never looked up, or its broken DNS would turn a failure into an error.
    return (
        f".{other}".endswith(f".{organisation}") and _organisation(other, _walk(dns, other)) == organisation
    )


def _walk(dns: Lookups, domain: str) -> dict[str, _Tags]:
    """The records at a domain and above it, up to the first that says whether it is a public suffix."""
    labels = domain.split(".")
    names = [
        domain,
        *(".".join(labels[-count:]) for count in range(min(len(labels) - 1, _MAX_LABELS), 0, -1)),
    ]
    dns.get_all([f"_dmarc.{name}" for name in names], "TXT")
    records = {}
    for name in names:
        if tags := _record(dns, name):
            records[name] = tags
            if tags.get("psd") in ("y", "n"):
                break
    return records


def _organisation(domain: str, records: dict[str, _Tags]) -> str:
    top = min(records, key=len, default=domain)
    if top != domain and records[top].get("psd") == "y":
        return ".".join(domain.split(".")[-top.count(".") - 2 :])
    return top


def _record(dns: Lookups, domain: str) -> _Tags | None:
    if (answer := dns.get(f"_dmarc.{domain}", "TXT")) is None:
        raise _LookupFailed
    records = list(filter(None, map(_tags, answer)))
    return records[0] if len(records) == 1 else None


@lru_cache(maxsize=1024)
def _tags(text: str) -> _Tags | None:
    """Unlike DKIM, DMARC ignores the malformed parts of a record."""
    pairs = [
        (name.strip().lower(), value.strip())
        for name, _, value in (item.partition("=") for item in text.split(";"))
    ]
    return {name: value.lower() for name, value in reversed(pairs)} if pairs[0] == ("v", "DMARC1") else None


def _policy(tags: _Tags, *preferred: str) -> Policy:
    if "p" in tags and all(tags.get(name, "none") in _POLICIES for name in ("p", "sp", "np")):
        action = next(tags[name] for name in preferred if name in tags)
    elif "mailto:" in tags.get("rua", ""):
        action = "none"
    else:
        return Policy()
    if tags.get("t") == "y":
        action = _POLICIES[max(_POLICIES.index(action) - 1, 0)]
    return Policy(action, tags.get("aspf") == "s", tags.get("adkim") == "s")
