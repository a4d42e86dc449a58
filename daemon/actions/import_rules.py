"""Take over the lists and simple rules of SpamAssassin, Rspamd and Postfix.

Senders become list entries, and all else becomes stored rules, named after their source. Everything is
saved together or not at all, and importing the same files again changes nothing.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from hamgate.daemon.actions import lists
from hamgate.daemon.config.rules import Rule, rule_text
from hamgate.daemon.config.senders import sender_entry
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.sync import sync_rules
from hamgate.daemon.policy.migration import Item, Options, read_files

_THEN = {"allow": "deliver", "block": "quarantine"}
_PATTERNS_IN_A_RULE = 5000
_WHOLE_DOMAIN = re.compile(r"^\*@\*?\.")


class Line(NamedTuple):
    """What became of one line, or of one of several entries on it."""

    file: Path
    number: int
    text: str
    taken: str = ""
    """The list entry or the rule that it became."""
    problem: str = ""


def import_files(
    installation: Installation,
    paths: Sequence[Path],
    options: Options,
    scope: str = SITE,
    *,
    dry_run: bool = False,
    confirmed: bool = False,
) -> list[Line]:
    """An entry that `lists.question` would ask about is taken only if it is `confirmed`."""
    try:
        items = read_files(paths, options)
    except ValueError as error:
        raise HamgateError(str(error)) from None
    plan = _Plan(lists.scope_of(installation, scope), None if confirmed else installation.settings.domains)
    lines = plan.take(items)
    if not dry_run:
        installation.store.rules.add_all(plan.rules, {plan.scope: plan.entries})
        sync_rules(installation.settings, installation.store)
    files = {file: place for place, file in enumerate(dict.fromkeys(item.file for item in items))}
    return sorted(lines, key=lambda line: (files[line.file], line.number))


def _line(item: Item, taken: str = "", problem: str = "") -> Line:
    return Line(item.file, item.number, item.text.strip(), taken, problem)


def _rule_key(item: Item) -> tuple[str, str, str, bool]:
    return (
        item.name or f"{item.file.name} {item.condition.rstrip(':')}",
        item.condition,
        item.meaning,
        item.negated,
    )


class _Plan:
    """The entries and rules that an import would save."""

    def __init__(self, scope: str, domains: Sequence[str] | None) -> None:
        """With the site's `domains`, entries that cover very many senders are left out."""
        self.scope, self._domains = scope, domains
        self.entries: dict[str, str] = {}
        self.rules: list[tuple[str, str]] = []
        self._names: Counter[str] = Counter()

    def take(self, items: list[Item]) -> list[Line]:
        lines, for_rules = [], []
        for item in items:
            try:
                if item.problem:
                    raise ValueError(item.problem)
                if item.meaning and (entry := self._add_entry(item)):
                    lines.append(_line(item, entry))
                elif item.meaning:
                    self._check(item)
                    for_rules.append(item)
            except ValueError as error:
                lines.append(_line(item, problem=str(error)))
        for _, run in groupby(for_rules, _rule_key):  # Only neighbours are merged, since order matters.
            alike = list(run)
            for start in range(0, len(alike), _PATTERNS_IN_A_RULE):
                lines += self._add_rule(alike[start : start + _PATTERNS_IN_A_RULE])
        names = {item.name for item in for_rules}
        for item in items:
            if not (item.meaning or item.problem):
                is_taken = item.name in names
                lines.append(
                    _line(item, f"with rule {item.name}")
                    if is_taken
                    else _line(item, "", "its rule is not taken")
                )
        return lines

    def _add_entry(self, item: Item) -> str | None:
        """Returns None for what only a rule can say."""
        pattern = _WHOLE_DOMAIN.sub("", item.pattern)
        needs_rule = re.search(r"[*?/]|^<>$", re.sub(r"^\*[@.]", "", pattern))
        if item.condition != "sender" or item.meaning not in _THEN or needs_rule:
            return None
        entry = sender_entry(pattern)
        if self._domains is not None and (question := lists.question_about(entry, self._domains)):
            raise ValueError(f"{question} Add --yes to take it all the same")
        if self.entries.setdefault(entry, item.meaning) != item.meaning:
            raise ValueError(f"an earlier line puts it on the {self.entries[entry]} list")
        return f"{item.meaning} {entry}"

    def _tree(self, name: str, items: list[Item]) -> dict[str, Any]:
        first, patterns = items[0], list(dict.fromkeys(item.pattern for item in items))
        given = patterns if len(patterns) > 1 else patterns[0]
        test = (
            {"header": {first.condition[:-1]: given}}
            if first.condition.endswith(":")
            else {first.condition: given}
        )
        tree: dict[str, Any] = (
            {"if": {"direction": "incoming"}, "unless": test} if first.negated else {"if": test}
        )
        if self.scope != SITE and "recipient" not in tree["if"]:
            tree["if"]["recipient"] = self.scope
        return {"name": name, **tree, "then": _THEN.get(first.meaning, first.meaning)}

    def _check(self, item: Item) -> None:
        try:
            Rule.model_validate(self._tree("trial", [item]))
        except ValidationError as error:
            problem = error.errors()[0]
            unknown = problem["type"] == "extra_forbidden" and f"there is no condition {item.condition}"
            raise ValueError(unknown or problem["msg"].removeprefix("Value error, ")) from None

    def _add_rule(self, items: list[Item]) -> list[Line]:
        name = one_line(
            _rule_key(items[0])[0] + ("" if self.scope == SITE else f" for {self.scope}"), 72
        ).strip()
        self._names[name.lower()] += 1
        name += f" {count}" if (count := self._names[name.lower()]) > 1 else ""
        tree = self._tree(name, items)
        self.rules.append((name, rule_text(tree)))
        return [
            _line(one, f"rule {name}: {one.condition} {one.pattern}, then {tree['then']}") for one in items
        ]
