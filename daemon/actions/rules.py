"""List, try out, save and remove the admin's rules. A rule is given as YAML, as it would be in the config.

Saved rules are stored, so they hold on every node. They come after the config's rules, except that one
with the name of a config rule takes that rule's place. The config file itself is never rewritten.
"""

import time
from typing import NamedTuple

from hamgate.daemon.actions import NotFound
from hamgate.daemon.actions.previews import Preview, compare_policies
from hamgate.daemon.actions.thresholds import WEEK
from hamgate.daemon.config.loader import parse_rule
from hamgate.daemon.config.rules import Rule
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.sync import sync_rules
from hamgate.daemon.policy.decide import Policy
from hamgate.daemon.policy.rules import REASON_PREFIX
from hamgate.daemon.store.comparing import Hits
from hamgate.daemon.store.rules import placed


class Listed(NamedTuple):
    """A rule in force, where it comes from, and how many of last week's messages it applied to."""

    rule: Rule
    stored: bool
    in_config: bool
    hits: int
    last_hit: float | None


def parse(text: str) -> Rule:
    """Raises an error that names the line and the cause."""
    return parse_rule(text)


def _in_config(installation: Installation, name: str) -> bool:
    return any(rule.name.lower() == name.lower() for rule in installation.settings.rules)


def listing(installation: Installation) -> list[Listed]:
    """The rules in the order in which they are tried."""
    stored, rules = installation.store.rules.rules(), installation.policy.rules
    hits = installation.store.comparing.hits(time.time() - WEEK, REASON_PREFIX) if rules else {}
    return [
        Listed(rule, name in stored, _in_config(installation, name), *hits.get(name, Hits()))
        for rule in rules
        for name in [rule.name.lower()]
    ]


def preview(installation: Installation, text: str, before: str | None = None) -> Preview:
    """What `save` would have changed in last week's mail."""
    rule = parse(text)
    return _preview(installation, rule.name, rule.text, before)


def preview_removal(installation: Installation, name: str) -> Preview:
    """What `remove` would have changed in last week's mail."""
    _stored_text(installation, name)
    return _preview(installation, name, None, None)


def _preview(installation: Installation, name: str, text: str | None, before: str | None) -> Preview:
    old, rules = installation.policy, placed(installation.store.rules.rules(), name, text, before)
    new = Policy(installation.settings, {**old.stored, "rules": list(rules.values())})
    return compare_policies(installation, old, new, name)


def save(installation: Installation, text: str, before: str | None = None) -> str | None:
    """Add a rule, in front of the stored rule `before` or else last, or replace the one of its name.

    Returns the text that was stored under that name.
    """
    rule = parse(text)
    return _store(installation, rule.name, rule.text, before)


def remove(installation: Installation, name: str) -> str:
    """Returns the rule's text. A config rule that it had replaced applies again."""
    text = _stored_text(installation, name)
    _store(installation, name, None, None)
    return text


def move(installation: Installation, name: str, before: str | None) -> None:
    """Put a stored rule in front of another, or with None last."""
    if _in_config(installation, name):
        raise HamgateError(f"the rule {name} has its place in {installation.config.path}; move it there")
    _store(installation, name, _stored_text(installation, name), before or "")


def _store(installation: Installation, name: str, text: str | None, before: str | None) -> str | None:
    previous = installation.store.rules.set_rule(name, text, before)
    sync_rules(installation.settings, installation.store)
    return previous


def _stored_text(installation: Installation, name: str) -> str:
    if text := installation.store.rules.rules().get(name.lower()):
        return text
    if _in_config(installation, name):
        raise HamgateError(f"the rule {name} is in {installation.config.path}; remove it there")
    raise NotFound(f"no rule is named {one_line(name, 80)}")
