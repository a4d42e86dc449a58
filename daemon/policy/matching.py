"""Match one property of a message against every rule's patterns for it at once.

Each condition has a number, and a matcher returns the numbers of those that hold. Literals take one table
look-up and all expressions one pass of RE2, so the time hardly grows with the number of rules.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any, NamedTuple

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

Matcher = Callable[[Any], Iterable[int]]

_SET_SIZE = 500
_REMEMBERED = 2048


class Comparison(NamedTuple):
    """How one kind of value is compared with patterns."""

    keys: Callable[[str], Iterable[str]]
    """The literals that a value equals."""
    spellings: Callable[[str], Iterable[str]]
    """The forms of a value that expressions are tried on."""
    recurs: bool
    """Whether the same values come so often that the answers are worth remembering."""


def _address_keys(address: str) -> Iterable[str]:
    keys = patterns_for(address)
    return (*keys, f"@{domain_of(keys[0])}") if keys else (address.lower(),)


def _address_spellings(address: str) -> Iterable[str]:
    local, at, domain = (usual := plain(address)).rpartition("@")
    return {address, usual, local + at + unicode_domain(domain)}


def _domain_spellings(host: str) -> Iterable[str]:
    return {host := ascii_domain(host), unicode_domain(host)}


TEXT = Comparison(lambda text: (as_literal(composed(text)),), lambda text: (composed(text).strip(),), False)
NAME = TEXT._replace(recurs=True)
ADDRESS = Comparison(_address_keys, _address_spellings, True)
DOMAIN = Comparison(lambda host: with_parents(ascii_domain(host)), _domain_spellings, True)


def pattern_matcher(conditions: dict[int, Patterns], comparison: Comparison) -> Matcher:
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
    keys, spellings, recurs = comparison

    def match(value: str) -> list[int]:
        found: list[int] = []
        for key in keys(value) if literals else ():
            found += literals.get(key, ())
        for spelling in spellings(value) if searches else ():
            for search, numbers in searches:
                for index in search(spelling.encode("utf-8", "replace")) or ():
                    found += numbers[index]
        return found

    return lru_cache(_REMEMBERED)(match) if recurs else match


def _searches(expressions: list[tuple[str, list[int]]]) -> list[tuple[Matcher, list[list[int]]]]:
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
    return [(automaton.Match, [numbers for _, numbers in expressions])]


def size_matcher(conditions: dict[int, tuple[SizeLimit, ...]]) -> Matcher:
    """The answer is the same for all sizes from one bound to the next."""
    bounds = sorted({0, *(limit.size + limit.over for limits in conditions.values() for limit in limits)})
    answers = [
        frozenset(
            number for number, limits in conditions.items() if any(limit.holds(size) for limit in limits)
        )
        for size in bounds
    ]
    return lambda size: answers[bisect_right(bounds, size) - 1]


def network_matcher(conditions: dict[int, frozenset[IPv4Network | IPv6Network]]) -> Matcher:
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
            return frozenset()
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return frozenset(
            number
            for (version, shift), table in tables.items()
            if version == address.version
            for number in table.get(int(address) >> shift, ())
        )

    return match
