"""Find the admin's rules that apply to a message.

Rules are tried in order. Each one that adds log odds counts, up to the first that names an action, which is
final. A rule without a `direction` is for incoming mail. Where a sender's name would earn milder treatment,
only an authenticated From counts, as for allow entries.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from hamgate.daemon.config.loader import ConfigError, parse_rule
from hamgate.daemon.config.rules import Conditions, Rule
from hamgate.daemon.core.decision import Action, Reasons
from hamgate.daemon.policy.case import Case, reader_of
from hamgate.daemon.policy.matching import ADDRESS, Matcher, network_matcher, pattern_matcher, size_matcher

log = logging.getLogger(__name__)

REASON_PREFIX = "rule "
"""What stands before a rule's name among the reasons for a score."""
_OFTEN_TRUE = ("direction", "authentication", "size", "signal")
_Property = tuple[Callable[[Case], Iterable[Any]], Matcher]


class Ruling(NamedTuple):
    """What the rules say for one recipient."""

    action: Action | None = None
    rule: str = ""
    """The name of the rule that gave the action."""
    log_odds: Reasons = ()
    ignored: str = ""
    """The name of a rule that would have been milder if the sender had been authenticated."""
    at_least: bool = False
    """Whether a stricter list or threshold still counts, as when a rule tags an unproved name."""


NO_RULING = Ruling()


class _Test(NamedTuple):
    """A rule's `if` or `unless`, with the numbers that the matchers give to its conditions."""

    numbers: tuple[int, ...]
    needs_proof: bool


def _property(name: str, conditions: dict[int, Any]) -> _Property:
    if name == "size":
        return lambda case: [case.size or len(case.raw)], size_matcher(conditions)
    if name == "client":
        return lambda case: [case.envelope.client], network_matcher(conditions)
    read, comparison = reader_of(name)
    return read, pattern_matcher(conditions, comparison)


def _matched(properties: list[_Property], case: Case) -> set[int]:
    return {number for read, match in properties for value in read(case) for number in match(value)}


class RuleSet:
    """Rules, compiled for matching. Threads may share it."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._conditions: dict[str, dict[int, Any]] = defaultdict(dict)
        self._count = 0
        self._rules: list[tuple[Rule, _Test, _Test | None]] = []
        self._led_by: dict[int, int] = {}  # A rule is looked at only if its first condition holds.
        for place, rule in enumerate(rules):
            mild = rule.then < 0 if isinstance(rule.then, float) else rule.then == "deliver"
            test = self._test(rule.conditions, mild)
            self._rules.append((rule, test, self._test(rule.unless, not mild) if rule.unless else None))
            self._led_by[test.numbers[0]] = place
        self._recipient = pattern_matcher(self._conditions.pop("recipient", {}), ADDRESS)
        self._leading: list[_Property] = []
        self._following: list[_Property] = []  # These are read only once some rule's first condition holds.
        for name, conditions in self._conditions.items():
            leads = not self._led_by.keys().isdisjoint(conditions)
            (self._leading if leads else self._following).append(_property(name, conditions))

    def _test(self, conditions: Conditions, mild: bool) -> _Test:
        needs_proof = mild and conditions.trusts_name
        given = {name: getattr(conditions, name) for name in conditions.model_fields_set - {"header"}}
        given |= {f"{name}:": patterns for name, patterns in conditions.header}
        if needs_proof and "sender" in given:
            given["author"] = given.pop("sender")
        first = self._count
        for name in sorted(given, key=lambda name: (name in _OFTEN_TRUE, name)):
            self._conditions[name][self._count] = given[name]
            self._count += 1
        return _Test(tuple(range(first, self._count)), needs_proof)

    def rulings(self, case: Case, recipients: Iterable[Iterable[str]]) -> list[Ruling]:
        """Each recipient is given by the addresses that they are known by."""
        common, is_complete, rulings = _matched(self._leading, case), False, []
        for names in recipients:
            matched = common.union(*map(self._recipient, names))
            if self._led_by.keys().isdisjoint(matched):
                rulings.append(NO_RULING)
                continue
            if not is_complete:
                common, is_complete = common | _matched(self._following, case), True
            rulings.append(self._ruling(case, matched | common))
        return rulings

    def _ruling(self, case: Case, matched: set[int]) -> Ruling:
        proved, ruling = case.mail.authenticated, NO_RULING
        for place in sorted(self._led_by[number] for number in self._led_by.keys() & matched):
            rule, test, unless = self._rules[place]
            if not matched.issuperset(test.numbers) or (
                case.envelope.outgoing and not rule.conditions.direction
            ):
                continue
            excepted = unless is not None and matched.issuperset(unless.numbers)
            if unless and excepted and (proved or not unless.needs_proof):
                continue
            if excepted or (test.needs_proof and not proved):
                ruling = ruling._replace(ignored=ruling.ignored or rule.name)
                if not excepted:
                    continue
            if not isinstance(rule.then, float):
                at_least = rule.then == "tag" and not proved and rule.conditions.trusts_name
                return ruling._replace(action=rule.then, rule=rule.name, at_least=at_least)
            ruling = ruling._replace(log_odds=(*ruling.log_odds, (REASON_PREFIX + rule.name, rule.then)))
        return ruling


@lru_cache(maxsize=4)
def compiled(rules: tuple[Rule, ...]) -> RuleSet:
    """A new policy is made whenever anyone edits a list, and the rules are then still the same."""
    return RuleSet(rules)


@lru_cache(maxsize=4096)
def stored_rule(text: str) -> Rule | None:
    """None for a rule that this release cannot read, such as one on a signal that is gone."""
    try:
        return parse_rule(text)
    except ConfigError as error:
        log.error("a stored rule is not in use: %s: %s", text[:200], error)
        return None


def in_order(configured: Sequence[Rule], stored: Iterable[str]) -> tuple[Rule, ...]:
    """The config's rules come first. A stored rule with the name of one of them takes its place."""
    rules = (*configured, *filter(None, map(stored_rule, stored)))
    return tuple({rule.name.lower(): rule for rule in rules}.values())
