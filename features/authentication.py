"""What one of the site's own servers found out about the sender (RFC 8601).

Anyone can write an Authentication-Results field under a trusted name, and few servers remove such fields.
So a field counts only by its position. A server puts its Received field on top of all that came from
outside, and only what stands above that field was written inside the site.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hamgate.features.domains import organisation_of
from hamgate.features.findings import Findings

_MAX_FIELD = 8000
_MAX_FIELDS = 20
_TRACE = re.compile(r"^(received|authentication-results)[ \t]*+:(.*)", re.I | re.M | re.A)
# The name and address that the server saw. The word after "from" is only what the client claimed to be.
_CLIENT = re.compile(r" ?from [^ ]++ \((?:([\w.-]++) )?\[(?:ipv6:)?([\da-f.:]++)\](?::\d++)?(?:\)| helo=)")
_TOKEN = re.compile(r'"(?>[^"\\]|\\.)*+"?|\\.|[();=]|[^\s"();=\\]++|\s++')
_IDENTITIES = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


class Result(NamedTuple):
    """One clause of an Authentication-Results field."""

    method: str
    result: str
    domain: str
    """The domain that the method checked, or "" if the clause names none."""


def with_trusted_results(
    findings: Findings,
    header: str,
    trusted: frozenset[str],
    from_domain: str,
    is_relay: Callable[[str], bool] = lambda address: False,
) -> Findings:
    """Add what the trusted servers report in an unfolded header, unless the findings are already settled.

    `is_relay` tells whether an IP address is one of the site's own gateways.
    """
    if findings.checked or not trusted:
        return findings
    fields, traced = _written_inside(header, trusted, is_relay)
    reported: dict[str, list[Result]] = {}
    for field in fields:
        server, results = read_results(field)
        if server in trusted:
            # Each method is taken from the topmost field that has it. DMARC is checked last, so without a
            # Received field to mark the border, a DMARC result under another field came with the message.
            taken = {*reported, "dmarc"} if reported and not traced else set(reported)
            for result in results:
                if result.method not in taken:
                    reported.setdefault(result.method, []).append(result)
    return with_results(findings, [each for group in reported.values() for each in group], from_domain)


def with_results(findings: Findings, results: list[Result], from_domain: str) -> Findings:
    """Sum up the clauses of a report. `from_domain` is the organisational domain in From."""
    words: dict[str, str] = {}
    for method, result, _ in results:
        if method not in words or result == "pass":
            words[method] = result
    if words.keys().isdisjoint(_IDENTITIES):
        return findings
    passed = [(method, domain) for method, result, domain in results if result == "pass" and domain]
    aligned: bool | None = words.get("dmarc") != "fail" and any(
        organisation_of(domain) == from_domain for _, domain in passed
    )
    if not aligned and words.get("dmarc") != "fail" and "temperror" in words.values():
        aligned = None
    return findings._replace(
        aligned=aligned,
        signers=tuple(domain for method, domain in passed if method == "dkim"),
        spf_domain=next((domain for method, domain in passed if method == "spf"), ""),
        spf=words.get("spf", ""),
        dkim=words.get("dkim", ""),
        dmarc=words.get("dmarc", ""),
        arc=words.get("arc", ""),
        forwarded=words.get("arc") == "pass",
    )


def read_results(value: str) -> tuple[str, list[Result]]:
    """The server's name and the clauses of one field. OpenDKIM may add a slash and a queue id to the name."""
    server, *clauses = _clauses(value.lower()) if len(value) <= _MAX_FIELD else [[]]
    return server[0].strip('"').partition("/")[0] if server else "", list(_results(clauses))


def _written_inside(
    header: str, trusted: frozenset[str], is_relay: Callable[[str], bool]
) -> tuple[list[str], bool]:
    """The fields above the Received field at the site's border, and whether there is such a field."""
    fields = []
    for match, _ in zip(_TRACE.finditer(header), range(_MAX_FIELDS), strict=False):
        if match[1].lower() != "received":
            fields.append(match[2])
        elif not _from_gateway(match[2].lower(), trusted, is_relay):
            return fields, True
    return fields, False


def _from_gateway(received: str, trusted: frozenset[str], is_relay: Callable[[str], bool]) -> bool:
    if not (client := _CLIENT.match(received)):
        return False
    name, address = client.groups()
    # A hosts file often gives the loopback address the server's own name, and any local user has that.
    return is_relay(address) or (name in trusted and not address.startswith(("127.", "::1")))


def _results(clauses: list[list[str]]) -> Iterator[Result]:
    for words in clauses:
        pairs = [(key, value) for key, equals, value in (word.partition("=") for word in words) if equals]
        if pairs:
            method, properties = pairs[0][0].partition("/")[0], dict(reversed(pairs))
            identity = next((properties[key] for key in _IDENTITIES.get(method, ()) if key in properties), "")
            yield Result(method, pairs[0][1], identity.strip('"<>').rpartition("@")[2])


def _clauses(header: str) -> list[list[str]]:
    """The words of each clause. Comments and quoted strings hold the sender's text, so they end nothing."""
    clauses: list[list[str]] = [[]]
    depth, joined = 0, False
    for token in _TOKEN.findall(header):
        words = clauses[-1]
        if token == "(" or depth:
            depth += (token == "(") - (token == ")")
            joined = False
        elif token == ";":
            clauses.append([])
        elif token.isspace():
            joined = False
        elif words and (joined or token == "=" or (len(words) == 1 and words[0].endswith("="))):
            words[-1] += token
            joined = True
        else:
            words.append(token)
            joined = True
    return clauses


class Results(NamedTuple):
    outcomes: frozenset[tuple[str, str]]
    """Each method with its result, such as ("spf", "pass")."""
    aligned: bool
    """Whether a method passed for the organisation in From (RFC 7489 section 3.1, relaxed)."""


def trusted_results(headers: list[str], trusted: frozenset[str], from_domain: str) -> Results | None:
    header = "".join(f"Authentication-Results: {value}\n" for value in headers)
    found = with_trusted_results(Findings(), header, trusted, from_domain)
    outcomes = frozenset((method, getattr(found, method)) for method in _IDENTITIES)
    return None if found.aligned is None else Results(outcomes, found.aligned)
