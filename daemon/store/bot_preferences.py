"""Each person's language and digest schedule. A person who has chosen nothing has no row."""

from collections.abc import Sequence
from typing import NamedTuple

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_bot import preferences


class Preferences(NamedTuple):
    """One person's choices. An empty text stands for the site's setting."""

    language: str = ""
    digest_schedule: str = ""
    """A cron expression."""
    paused_until: float = 0.0
    last_due: float = 0.0
    """When the person's own schedule was set, or last fell due."""


class PreferenceStore:
    """Reads and changes people's preferences."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, owner: str) -> Preferences:
        return self.of([owner]).get(owner, Preferences())

    def of(self, owners: Sequence[str] | None = None) -> dict[str, Preferences]:
        """Return the rows of these people, or of everyone."""
        query = preferences.select()
        if owners is not None:
            query = query.where(preferences.c.owner.in_(owners))
        with self._db.read() as connection:
            return {row.owner: Preferences(*row[1:]) for row in connection.execute(query)}

    def change(self, owner: str, **values: str | float) -> None:
        insert = self._db.insert(preferences).values(owner=owner, **(Preferences()._asdict() | values))
        with self._db.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["owner"], set_=values))
