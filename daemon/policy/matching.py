"""Match one property of a message against every rule's patterns for it at once.

Each condition has a number, and a matcher returns the numbers of those that hold. Literals take one table
look-up and all expressions one pass of RE2, so the time hardly grows with the number of rules.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address

from hamgate.daemon.config.patterns import Patterns, as_literal, composed, re2_options
from hamgate.daemon.config.rules import SizeLimit
from hamgate.daemon.core.addresses import (
    ascii_domain,
    domain_of,
    patterns_for,
    plain,
    unicode_domain,
    with_parents,
)

Match = Callable[[str], frozenset[int]]
Forms = Callable[[str], tuple[Iterable[str], Iterable[str]]]
"""From a value to the literals that it equals, and the spellings of it that expressions are tried on."""

_NONE = frozenset[int]()
_SET_SIZE = 500
_REMEMBERED = 2048


def text_forms(text: str) -> tuple[Iterable[str], Iterable[str]]:
    text = composed(text).strip()
    return [as_literal(text)], [text]


def body_forms(text: str) -> tuple[Iterable[str], Iterable[str]]:
    return (), [composed(text)]


def address_forms(address: str) -> tuple[Iterable[str], Iterable[str]]:
    if "@" not in address:
        return [address.lower()], [address]
    local, _, domain = (usual := plain(address)).rpartition("@")
    return [*patterns_for(address), f"@{domain}"], {address, usual, f"{local}@{unicode_domain(domain)}"}


def domain_forms(host: str) -> tuple[Iterable[str], Iterable[str]]:
    host = ascii_domain(domain_of(host))
    return with_parents(host), {host, unicode_domain(host)}


def pattern_matcher(conditions: dict[int, Patterns], forms: Forms) -> Match:
    literals: dict[str, tuple[int, ...]] = {}
    expressions: dict[str, list[int]] = defaultdict(list)
    for number, patterns in conditions.items():
        for literal in patterns.literals:
            literals[literal] = (*literals.get(literal, ()), number)
        for expression in patterns.expressions:
            expressions[expression].append(number)
    items = list(expressions.items())
    batches = (items[start : start + _SET_SIZE] for start in range(0, len(items), _SET_SIZE))
    searches = [search for batch in batches for search in _searches(batch)]

    def match(value: str) -> frozenset[int]:
        keys, spellings = forms(value)
        found = [number for key in keys if key in literals for number in literals[key]]
        for search in searches:
            for spelling in spellings:
                found += search(spelling.encode(errors="replace"))
        return frozenset(found) if found else _NONE

    return match if forms is body_forms else lru_cache(_REMEMBERED)(match)


def _searches(expressions: list[tuple[str, list[int]]]) -> list[Callable[[bytes], list[int]]]:
    """RE2 keeps each automaton within 8 MB, so expressions that do not fit in one are split over several."""
    import re2

    automaton = re2.Set.SearchSet(re2_options())
    for expression, _ in expressions:
        automaton.Add(expression)
    try:
        automaton.Compile()
    except re2.error:
        if not (half := len(expressions) // 2):
            raise
        return _searches(expressions[:half]) + _searches(expressions[half:])
    return [
        lambda data: [number for index in automaton.Match(data) or () for number in expressions[index][1]]
    ]


def size_matcher(conditions: dict[int, tuple[SizeLimit, ...]]) -> Callable[[int], frozenset[int]]:
    """The answer is the same for all sizes from one bound to the next."""
    bounds = sorted({0, *(limit.size + limit.over for limits in conditions.values() for limit in limits)})
    answers = [
        frozenset(
            number for number, limits in conditions.items() if any(limit.holds(size) for limit in limits)
        )
        for size in bounds
    ]
    return lambda size: answers[bisect_right(bounds, size) - 1]


def network_matcher(conditions: dict[int, frozenset[IPv4Network | IPv6Network]]) -> Match:
    """There is one table for each length of prefix."""
    tables: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(dict)
    for number, networks in conditions.items():
        for network in networks:
            shift = network.max_prefixlen - network.prefixlen
            table = tables[network.version, shift]
            table.setdefault(int(network.network_address) >> shift, []).append(number)

    @lru_cache(_REMEMBERED)
    def match(client: str) -> frozenset[int]:
        try:
            address = ip_address(client)
        except ValueError:
            return _NONE
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return frozenset(
            number
            for (version, shift), table in tables.items()
            if version == address.version
            for number in table.get(int(address) >> shift, ())
        )

    return match
