"""The rules, list entries and thresholds that people have saved. CHANGES rises with each edit.

Raising that counter locks its row, so edits take turns and each one sees the one before it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.people import CHANGES as CHANGES
from hamgate.daemon.store.people import readers
from hamgate.daemon.store.schema_people import list_entries, own_thresholds, site_rules
from hamgate.daemon.store.shared import SharedValues

MAX_PERSONAL_ENTRIES = 5000
MAX_ENTRIES = 500_000
MAX_RULES = 4000
_RULES = sa.select(site_rules.c.name, site_rules.c.text).order_by(site_rules.c.position)


class Rules:
    """The stored part of the policy."""

    def __init__(self, database: Database, shared: SharedValues) -> None:
        self._db, self._shared = database, shared
        insert = database.insert(list_entries)
        self._put = database.bulk(
            insert.on_conflict_do_update(
                index_elements=list_entries.primary_key, set_={"kind": insert.excluded.kind}
            )
        )

    def set_entry(self, scope: str, pattern: str, kind: str | None) -> str | None:
        """Make a pattern "allow", "block" or, with None, neither. Returns what it was."""
        same = (list_entries.c.scope == scope, list_entries.c.pattern == pattern)
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            previous: str | None = connection.scalar(sa.select(list_entries.c.kind).where(*same))
            if kind:
                self._add_entries(connection, scope, {pattern: kind})
            else:
                connection.execute(list_entries.delete().where(*same))
        return previous

    def _add_entries(self, connection: sa.Connection, scope: str, entries: Mapping[str, str]) -> None:
        self._put(connection, [(scope, pattern, kind) for pattern, kind in entries.items()])
        count = connection.execute(
            sa.select(sa.func.count()).where(list_entries.c.scope == scope)
        ).scalar_one()
        if count > (most := MAX_PERSONAL_ENTRIES if "@" in scope else MAX_ENTRIES):
            raise HamgateError(
                f"the lists of {'the site' if scope == '*' else scope} hold at most {most:,} entries"
            )

    def move_entries(self, source: str, target: str, entries: Mapping[str, str]) -> None:
        """Give `target` these entries, and empty the lists of `source`."""
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            connection.execute(list_entries.delete().where(list_entries.c.scope == source))
            self._add_entries(connection, target, entries)

    def set_thresholds(self, scope: str, values: Mapping[str, float | None]) -> dict[str, float | None]:
        """Replace a scope's own thresholds; with none it inherits again. Returns what they were."""
        theirs = own_thresholds.c.scope == scope
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            previous = {
                row.action: row.probability
                for row in connection.execute(own_thresholds.select().where(theirs))
            }
            connection.execute(own_thresholds.delete().where(theirs))
            for action, value in values.items():
                connection.execute(
                    own_thresholds.insert().values(scope=scope, action=action, probability=value)
                )
        return previous

    def set_rule(self, name: str, text: str | None, before: str | None = None) -> str | None:
        """Save a rule or, with None, remove it. Returns the text that it had.

        It goes in front of the rule named `before`, or last if that is "". With None it keeps its place.
        """
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            rules = {row.name: row.text for row in connection.execute(_RULES)}
            self._write_rules(connection, placed(rules, name, text, before))
        previous: str | None = rules.get(name.lower())
        return previous

    def add_all(self, rules: Sequence[tuple[str, str]], lists: Mapping[str, Mapping[str, str]]) -> None:
        """Save rules, each as its name and text, and entries by scope: either all of them or none."""
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            stored = {row.name: row.text for row in connection.execute(_RULES)}
            self._write_rules(connection, stored | {name.lower(): text for name, text in rules})
            for scope, entries in lists.items():
                self._add_entries(connection, scope, entries)

    def _write_rules(self, connection: sa.Connection, rules: Mapping[str, str]) -> None:
        if len(rules) > MAX_RULES:
            raise HamgateError(f"at most {MAX_RULES:,} rules can be stored; give one rule a list of patterns")
        connection.execute(site_rules.delete())
        rows = [{"name": name, "position": place, "text": rules[name]} for place, name in enumerate(rules)]
        if rows:
            connection.execute(site_rules.insert(), rows)

    def rules(self) -> dict[str, str]:
        """The stored rules' texts in order, by name in lower case."""
        with self._db.read() as connection:
            return {row.name: row.text for row in connection.execute(_RULES)}

    def snapshot(self) -> dict[str, Any]:
        """All that `Policy` needs from the store.

        "lists" is {scope: {pattern: kind}}, "thresholds" is {scope: {action: probability}}, "rules" is a
        list of texts, and "readers" is {address: person}.
        """
        result: dict[str, Any] = {"lists": {}, "thresholds": {}}
        with self._db.read() as connection:
            for name, table in ("lists", list_entries), ("thresholds", own_thresholds):
                for scope, key, value in connection.execute(table.select()):
                    result[name].setdefault(scope, {})[key] = value
            rules = [row.text for row in connection.execute(_RULES)]
            return {**result, "rules": rules, "readers": readers(connection)}


def placed(rules: Mapping[str, str], name: str, text: str | None, before: str | None) -> dict[str, str]:
    """The stored rules as `Rules.set_rule` would leave them."""
    name = name.lower()
    if text is not None and (before is None or before.lower() == name):
        return {**rules, name: text}
    others = [(key, value) for key, value in rules.items() if key != name]
    if text is not None:
        if before and before.lower() not in rules:
            raise HamgateError(f"no stored rule is named {before}; those in the config always come first")
        place = [key for key, _ in others].index(before.lower()) if before else len(others)
        others.insert(place, (name, text))
    return dict(others)
