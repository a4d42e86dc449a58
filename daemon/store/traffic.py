"""A rolling sample of incoming mail, kept as hashed features. `learning.traffic` encodes and decodes them."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_learning import traffic


class Seen(NamedTuple):
    """One message of the sample."""

    id: str
    """The id in the history, or the fingerprint of an imported message."""
    at: float
    """When it joined the sample."""
    arrived: float
    imported: bool
    flagged: bool
    """Whether the model tagged or held it. The rest is presumed to be ham."""
    refit: int
    """The id of the refit that judged it; 0 is the starter."""
    sender: str
    from_address: str
    owners: str
    """The recipients, joined by spaces, so that each can be erased."""
    layout: str
    """The set and the version of the features."""
    signals: str
    features: bytes


class Traffic:
    """The `traffic` table."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._add = database.bulk(database.insert(traffic).on_conflict_do_nothing())

    def add(self, seen: Sequence[Seen]) -> None:
        with self._db.write() as connection:
            self._add(connection, seen)

    def newest(self, layout: str, limit: int, *, imported: bool, refit: int | None = None) -> list[Seen]:
        """The messages that arrived last, oldest first. With `refit`, only those that it judged."""
        where = [traffic.c.layout == layout, traffic.c.imported == imported]
        where += [] if refit is None else [traffic.c.refit == refit]
        chosen = sa.select(traffic.c.id).where(*where).order_by(traffic.c.arrived.desc()).limit(limit)
        query = traffic.select().where(traffic.c.id.in_(chosen)).order_by(traffic.c.arrived, traffic.c.id)
        with self._db.read() as connection:
            return [Seen._make(row) for row in connection.execute(query)]

    def count(self, *, since: float = 0.0) -> int:
        """How many messages of the sample are presumed to be ham."""
        query = sa.select(sa.func.count()).where(~traffic.c.flagged, traffic.c.at > since)
        with self._db.read() as connection:
            return connection.execute(query).scalar_one()

    def judged_by(self, refit: int, since: float) -> tuple[int, int]:
        """How many messages this refit has judged, and how many of them it flagged."""
        count = sa.func.count()
        where = traffic.c.at > since, traffic.c.refit == refit, ~traffic.c.imported
        with self._db.read() as connection:
            judged, flagged = connection.execute(
                sa.select(count, count.filter(traffic.c.flagged)).where(*where)
            ).one()
        return judged, flagged

    def expire(self, before: float, limit: int) -> None:
        """Delete what joined before that time. Keep at most `limit` messages, and as many imported ones."""
        with self._db.write() as connection:
            connection.execute(traffic.delete().where(traffic.c.at < before))
            for kind in traffic.c.imported, ~traffic.c.imported:
                surplus = sa.select(traffic.c.id).where(kind).order_by(traffic.c.arrived.desc()).offset(limit)
                connection.execute(traffic.delete().where(traffic.c.id.in_(surplus)))
