"""Write our Authentication-Results field (RFC 8601), and find the incoming ones that pose as ours.

The field holds only fixed words and valid domain names, so a sender cannot put a clause of their own in it.
"""

import re
from itertools import islice

from hamgate.daemon.checks.arc import Chain
from hamgate.daemon.checks.dkim import Verdict
from hamgate.daemon.checks.names import server_names
from hamgate.daemon.checks.sender import Authentication
from hamgate.daemon.checks.signing import find_keys, key_folder, signature_fields
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import ascii_domain, domain_of
from hamgate.daemon.core.stamp import MAX_RESULTS, header_end
from hamgate.features import Findings
from hamgate.features.authentication import server_of

_DOMAIN = re.compile(r"[a-z\d_][a-z\d_.-]{0,252}", re.A)
_FIELD = re.compile(rb"(?im)^authentication-results[ \t]*+:([^\n]*+(?>\n[ \t][^\n]*+)*+)")
_MAX_READ = 8000


def results_field(hostname: str, found: Authentication, *, is_bounce: bool) -> str:
    clauses = [hostname]
    if found.spf:
        clauses.append(
            f"spf={found.spf}{_property('smtp.helo' if is_bounce else 'smtp.mailfrom', found.spf_domain)}"
        )
    clauses += [
        f"dkim={result}{_property('header.d', domain)}{_property('header.s', selector)}"
        for result, domain, selector in found.signatures
    ] or ["dkim=none"]
    policy = f" policy.dmarc={found.policy}" if found.policy else ""
    clauses.append(f"dmarc={found.dmarc}{_property('header.from', found.author_domain)}{policy}")
    if found.chain.result != "none":
        clauses.append(f"arc={found.chain.result}")
    return "Authentication-Results: " + ";\r\n\t".join(clauses) + "\r\n"


def virus_field(findings: Findings) -> str:
    """A field that says that the scanner has not seen the whole message. Nothing ever says "clean"."""
    is_unscanned = findings.virus_scan in ("failed", "too-large") and not findings.outgoing
    return f"X-Hamgate-Virus: not scanned ({findings.virus_scan})\r\n" if is_unscanned else ""


def forged_fields(raw: bytes, names: frozenset[str], findings: Findings) -> tuple[int, ...]:
    """The Authentication-Results fields that came from outside under one of the names of our servers.

    They are numbered from 1, as a milter numbers them. A field too odd to be read counts as forged, and
    `stamp` renames all that come after the first MAX_RESULTS.
    """
    if findings.outgoing:
        return ()
    values = islice(_FIELD.finditer(raw, 0, header_end(raw)), MAX_RESULTS)
    return tuple(
        number
        for number, value in enumerate(values, 1)
        if number > findings.genuine_results
        and _poses_as(raw[value.start(1) : min(value.end(), value.start() + _MAX_READ)], names)
    )


def for_release(
    findings: Findings, raw: bytes, sender: str | None, author: str, settings: Settings
) -> tuple[str, tuple[int, ...]]:
    """The fields to put on top of a held message and the ones to rename, from its findings of arrival.

    Findings keep only the signatures that passed, so the field has less detail than it would have had.
    """
    fields = ""
    if findings.outgoing:
        fields = signature_fields(raw, find_keys(key_folder(settings))) if findings.logged_in else ""
    elif findings.dmarc and not findings.reported:
        signatures = [Verdict("pass", domain, "") for domain in findings.signers] or [
            Verdict(findings.dkim, "", "")
        ]
        spf_domain = findings.spf_domain or ascii_domain(domain_of(sender or ""))
        found = Authentication(
            ascii_domain(domain_of(author)), findings.spf, spf_domain, signatures,
            findings.dmarc, findings.dmarc_policy, Chain(findings.arc),
        )  # fmt: skip
        fields = results_field(settings.name, found, is_bounce=not sender)
    return fields + virus_field(findings), forged_fields(raw, server_names(settings), findings)


def _poses_as(value: bytes, names: frozenset[str]) -> bool:
    server = server_of(value.decode(errors="replace"))
    return server is None or server in names


def _property(name: str, domain: str) -> str:
    return f" {name}={domain}" if _DOMAIN.fullmatch(domain) else ""
