"""How much good mail and spam each authenticated sender has sent, under a keyed hash of its name.

A sender is an organisational domain, or an address where the domain is free mail. Counts are halved as
they grow, so recent mail weighs most.
"""

import time
from collections.abc import Mapping

import sqlalchemy as sa

from hamgate.daemon.core.addresses import plain
from hamgate.daemon.store.correspondents import Correspondents
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_correspondents import reputation

MIN_MESSAGES = 10
"""A sender with fewer messages has no reputation."""
_HALVE_ABOVE = 200


class Reputation:
    """The `reputation` table."""

    def __init__(self, database: Database, correspondents: Correspondents) -> None:
        self._db, self._hasher = database, correspondents.hasher

    def add(self, counts: Mapping[str, tuple[int, int]]) -> None:
        """Add each sender's new good messages and new spam."""
        key_of, now, old = self._hasher(), time.time(), reputation.c
        rows = sorted((key_of("sender", sender), *pair, now) for sender, pair in counts.items())
        insert = self._db.insert(reputation)
        divisor = sa.case((old.good + old.spam > _HALVE_ABOVE, 2), else_=1)
        summed = {name: old[name] // divisor + insert.excluded[name] for name in ("good", "spam")}
        upsert = insert.on_conflict_do_update(
            index_elements=["key"], set_={**summed, "at": insert.excluded.at}
        )
        with self._db.write() as connection:
            connection.execute(upsert, [dict(zip(old.keys(), row, strict=True)) for row in rows])

    def counts(self, since: float = 0) -> list[tuple[int, int, int]]:
        """The key, good messages and spam of each sender that changed since then, or else that has enough."""
        row = reputation.c
        wanted = row.at >= since if since else row.good + row.spam >= MIN_MESSAGES
        with self._db.read() as connection:
            rows = connection.execute(sa.select(row.key, row.good, row.spam).where(wanted))
            return [(key, good, spam) for key, good, spam in rows]

    def contradict(self, sender: str, *, spam: bool) -> None:
        """A label wipes out the count that speaks against it. It builds no reputation by itself."""
        update = reputation.update().where(reputation.c.key == self._hasher()("sender", sender))
        with self._db.write() as connection:
            connection.execute(update.values({"good" if spam else "spam": 0, "at": time.time()}))

    def erase(self, address: str) -> int:
        """Returns the number of rows removed."""
        return self._remove(reputation.c.key == self._hasher()("sender", plain(address)))

    def expire(self, before: float) -> int:
        """Forget the senders that have been silent since then."""
        return self._remove(reputation.c.at < before)

    def _remove(self, condition: sa.ColumnElement[bool]) -> int:
        with self._db.write() as connection:
            return connection.execute(reputation.delete().where(condition)).rowcount
