"""Allow and block entries and thresholds that people set for themselves. CHANGES rises with each edit."""

from collections.abc import Mapping
from typing import Any

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_people import list_entries, own_thresholds
from hamgate.daemon.store.shared import SharedValues

CHANGES = "rules:changes"
MAX_ENTRIES = 5000


class Rules:
    def __init__(self, database: Database, shared: SharedValues) -> None:
        self._db, self._shared = database, shared

    def set_entry(self, scope: str, pattern: str, kind: str | None) -> str | None:
        """Make a pattern "allow", "block" or, with None, neither. Returns what it was."""
        mine = list_entries.c.scope == scope
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            entries = {row.pattern: row.kind for row in connection.execute(list_entries.select().where(mine))}
            if kind and pattern not in entries and len(entries) >= MAX_ENTRIES:
                raise HamgateError(f"a list holds at most {MAX_ENTRIES} entries")
            connection.execute(list_entries.delete().where(mine, list_entries.c.pattern == pattern))
            if kind:
                connection.execute(list_entries.insert().values(scope=scope, pattern=pattern, kind=kind))
        previous: str | None = entries.get(pattern)
        return previous

    def set_thresholds(self, scope: str, values: Mapping[str, float | None]) -> dict[str, float | None]:
        """Replace a scope's own thresholds; with none it inherits again. Returns what they were."""
        delete = own_thresholds.delete().where(own_thresholds.c.scope == scope).returning(*own_thresholds.c)
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            previous = {row.action: row.probability for row in connection.execute(delete)}
            for action, value in values.items():
                connection.execute(
                    own_thresholds.insert().values(scope=scope, action=action, probability=value)
                )
        return previous

    def snapshot(self) -> dict[str, Any]:
        """{"lists": {scope: {pattern: kind}}, "thresholds": {scope: {action: probability}}}"""
        result: dict[str, Any] = {"lists": {}, "thresholds": {}}
        with self._db.read() as connection:
            for name, table in ("lists", list_entries), ("thresholds", own_thresholds):
                for scope, key, value in connection.execute(table.select()):
                    result[name].setdefault(scope, {})[key] = value
        return result
