"""What a trusted server found out about the sender (RFC 8601).

Only the topmost header of a trusted server counts: any below it may have come with the message.
"""

import re
from typing import NamedTuple

from hamgate.features.domains import organisation_of

_TOKEN = re.compile(r'"(?>[^"\\]|\\.)*+"?|\\.|[();=]|[^\s"();=\\]++|\s++')


class Results(NamedTuple):
    outcomes: frozenset[tuple[str, str]]
    """Each method with its result, such as ("spf", "pass")."""
    aligned: bool
    """Whether a method passed for the organisation in From (RFC 7489 section 3.1, relaxed)."""


_IDENTITIES = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


def trusted_results(headers: list[str], trusted: frozenset[str], from_domain: str) -> Results | None:
    names = {name.lower() for name in trusted}
    for header in headers:
        server, *clauses = _clauses(header.lower())
        if server and server[0].strip('"') in names:
            return _results(clauses, from_domain)
    return None


def _results(clauses: list[list[str]], from_domain: str) -> Results:
    outcomes, aligned = set(), False
    for words in clauses:
        pairs = [(key, value) for key, equals, value in (word.partition("=") for word in words) if equals]
        if not pairs:
            continue
        method, result = pairs[0][0].partition("/")[0], pairs[0][1]
        outcomes.add((method, result))
        properties = dict(reversed(pairs))
        identity = next((properties[key] for key in _IDENTITIES.get(method, ()) if key in properties), "")
        if result == "pass" and from_domain and organisation_of(identity.strip('"<>')) == from_domain:
            aligned = True
    return Results(frozenset(outcomes), aligned)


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
