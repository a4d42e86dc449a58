"""Write our Authentication-Results field (RFC 8601), and find the incoming ones that pose as ours.

The field holds only fixed words and valid domain names, so a sender cannot put a clause of their own in it.
"""

import re

from hamgate.daemon.checks.sender import Authentication
from hamgate.features.authentication import server_of

_DOMAIN = re.compile(r"[a-z\d_][a-z\d_.-]{0,252}", re.A)
_FIELD = re.compile(rb"(?i)\nauthentication-results[ \t]*+:([^\n]*+(?>\n[ \t][^\n]*+)*+)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_MAX_FIELDS = 200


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


def forged_fields(raw: bytes, names: frozenset[str], genuine: int) -> tuple[int, ...]:
    """The Authentication-Results fields that bear one of the names and are not among the first `genuine`.

    They are numbered from 1, as a milter numbers them. A field too odd to be read counts as forged.
    """
    blank = _BLANK_LINE.search(raw)
    values = _FIELD.finditer(b"\n" + raw[: blank.start() if blank else len(raw)])
    return tuple(
        number
        for number, value in enumerate(values, 1)
        if number > genuine
        and (number > _MAX_FIELDS or server_of(value[1].decode(errors="replace")) in {*names, None})
    )


def _property(name: str, domain: str) -> str:
    return f" {name}={domain}" if _DOMAIN.fullmatch(domain) else ""
