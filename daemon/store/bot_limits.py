"""Things that the bot may do only once, or only so often, counted over all nodes.

A time that lies in the future was stored while the clock was wrong, and limits nothing.
"""

import secrets
import time

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_bot import limits

CLOCK_SKEW = 300
"""How many seconds another node's clock may be ahead of this one's."""


class Limits:
    """Claims on names, and counts of recent events."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def claim(self, name: str, *, again_after: float | None = None) -> bool:
        """Return True to the first caller, and again whenever the claim is `again_after` seconds old."""
        now = time.time()
        lapsed: sa.ColumnElement[bool] = sa.false()
        if again_after is not None:
            lapsed = (limits.c.at <= now - again_after) | (limits.c.at > now + CLOCK_SKEW)
        insert = self._db.insert(limits).values(id=name, owner="", kind="", at=now)
        update = insert.on_conflict_do_update(index_elements=["id"], set_={"at": now}, where=lapsed)
        with self._db.write() as connection:
            return connection.execute(update.returning(limits.c.id)).first() is not None

    def claimed(self, *names: str) -> set[str]:
        with self._db.read() as connection:
            return set(connection.scalars(sa.select(limits.c.id).where(limits.c.id.in_(names))))

    def give_up(self, name: str) -> None:
        with self._db.write() as connection:
            connection.execute(limits.delete().where(limits.c.id == name))

    def add(self, kind: str, owner: str) -> None:
        row = {"id": secrets.token_hex(12), "owner": owner, "kind": kind, "at": time.time()}
        with self._db.write() as connection:
            connection.execute(limits.insert().values(row))

    def count(self, kind: str, owner: str | None, seconds: float) -> int:
        """How many events were added lately, for one owner or for all."""
        lately = limits.c.at.between(time.time() - seconds, time.time() + CLOCK_SKEW)
        query = sa.select(sa.func.count()).where(limits.c.kind == kind, lately)
        with self._db.read() as connection:
            return connection.scalar(query if owner is None else query.where(limits.c.owner == owner)) or 0
