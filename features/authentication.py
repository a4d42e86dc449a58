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

_MAX_FIELD, _MAX_NAME = 8000, 500
_MAX_FIELDS = 20
_ANY_RESULTS = re.compile(r"\n(?:received-spf|authentication-results)[ \t]*+:", re.I | re.A)
_TRACE = re.compile(r"^(received|authentication-results)[ \t]*+:(.*)", re.I | re.M | re.A)
# The name and address that the server saw. The word after "from" is only what the client claimed to be.
_CLIENT = re.compile(r" ?from ([^ ]++) \((?:([\w.-]++) )?\[(?:ipv6:)?([\da-f.:]++)\](?::\d++)?\)")
_EXIM_CLIENT = re.compile(r" ?from (?:\[([\da-f.:]++)\] \(|[\w.-]++ \(\[([\da-f.:]++)\] )helo=([^ )]*+)\)")
_SERVER = re.compile(r"\s*+([\w./-]++)\s*+;")
_TOKEN = re.compile(r'"(?>[^"\\]|\\.)*+"?|\\.|[();=]|[^\s"();=\\]++|\s++')
_IDENTITIES = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


class Result(NamedTuple):
    """One clause of an Authentication-Results field."""

    method: str
    result: str
    domain: str
    """The domain that the method checked, or "" if the clause names none."""


class Trace(NamedTuple):
    """The top of a header, down to the Received field at the site's border."""

    fields: list[str]
    """The values of the Authentication-Results fields above the border."""
    border: str | None
    """The value of that Received field, or None if there is none."""
    gateways: int
    """How many hops between the site's own servers came after it."""

    has_outside_results: bool = False
    """Whether results stand below the border. OpenDMARC takes those at their word."""

    def client(self) -> tuple[str, str, str]:
        """The HELO name, the verified name and the address of the client at the border, or empty strings."""
        return _client_of(self.border or "")


def read_trace(
    header: str, trusted: frozenset[str], is_gateway: Callable[[str], bool] = lambda _: False
) -> Trace:
    """Read an unfolded header. A gateway is known by its IP address, or by a verified, trusted name."""
    fields: list[str] = []
    gateways = 0
    for match, _ in zip(_TRACE.finditer(header), range(_MAX_FIELDS), strict=False):
        if match[1].lower() != "received":
            fields.append(match[2])
            continue
        _helo, name, address = _client_of(match[2])
        # A hosts file often gives the loopback address the server's own name, and any local user has that.
        if not (is_gateway(address) or (name in trusted and not address.startswith(("127.", "::1")))):
            return Trace(fields, match[2], gateways, bool(_ANY_RESULTS.search(header, match.end())))
        gateways += 1
    return Trace(fields, None, gateways)


def with_trusted_results(
    findings: Findings, header: str, trusted: frozenset[str], from_domain: str
) -> Findings:
    """Add what the trusted servers report in an unfolded header, unless the findings are already settled."""
    if findings.checked or not trusted:
        return findings
    return with_trace(findings, read_trace(header, trusted), trusted, from_domain)


def with_trace(findings: Findings, trace: Trace, trusted: frozenset[str], from_domain: str) -> Findings:
    """Add what the trusted servers report. `from_domain` is the organisational domain in From."""
    results: list[Result] = []
    for server, reported in map(read_results, trace.fields):
        if server in trusted:
            # Each method is taken from the topmost field that has it. DMARC is checked last, so without a
            # Received field to mark the border, a DMARC result under another field came with the message.
            taken = {result.method for result in results}
            if results and trace.border is None:
                taken.add("dmarc")
            results += [result for result in reported if result.method not in taken]
    summary = _summed_up(findings, results, from_domain)
    if (
        summary.dmarc == "pass"
        and summary.aligned
        and (trace.has_outside_results or findings.aligned is False)
    ):
        is_backed = from_domain in map(organisation_of, summary.domains)
        return summary if is_backed else findings
    return summary


def read_results(value: str) -> tuple[str, list[Result]]:
    """The server's name and the clauses of one field. A field that is too long has none."""
    clauses = _clauses(value.lower()) if len(value) <= _MAX_FIELD else [[]]
    return _server(clauses[0]), list(_results(clauses[1:]))


def server_of(value: str) -> str | None:
    """The server's name alone, or None if it does not end near the start of the field."""
    if plain := _SERVER.match(value):
        return _server([plain[1].lower()])
    clauses = _clauses(value[:_MAX_NAME].lower())
    return _server(clauses[0]) if len(clauses) > 1 or len(value) <= _MAX_NAME else None


def _server(words: list[str]) -> str:
    """OpenDKIM may add a slash and a queue id to the name."""
    return words[0].strip('"').partition("/")[0].removesuffix(".") if words else ""


def _client_of(received: str) -> tuple[str, str, str]:
    received = received[:_MAX_FIELD].lower()
    if exim := _EXIM_CLIENT.match(received):
        return exim[3], "", exim[1] or exim[2]
    if postfix := _CLIENT.match(received):
        return postfix[1], "" if postfix[2] in (None, "unknown") else postfix[2], postfix[3]
    return "", "", ""


def _summed_up(findings: Findings, results: list[Result], from_domain: str) -> Findings:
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
        reported=True,
        aligned=aligned,
        signers=tuple(domain for method, domain in passed if method == "dkim"),
        spf_domain=next((domain for method, domain in passed if method == "spf"), ""),
        spf=words.get("spf", ""),
        dkim=words.get("dkim", ""),
        dmarc=words.get("dmarc", ""),
        dmarc_policy="",
        arc=words.get("arc", ""),
        forwarded=words.get("arc") == "pass",
    )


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
