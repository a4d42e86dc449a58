"""Whom the site has written to, and the Message-IDs of its mail.

Only keyed hashes are stored, and no row says who wrote. The table can answer "have we written to this
address?", but cannot be listed. Workers keep a copy, and reload it hourly or when `RELOADS` changes.
"""

import hashlib
import time
from array import array
from collections.abc import Callable, Iterable
from typing import Literal

import sqlalchemy as sa

from hamgate.daemon.config.checks import OutgoingSettings
from hamgate.daemon.core.addresses import plain
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_correspondents import correspondents
from hamgate.daemon.store.shared import SharedValues

Kind = Literal["address", "domain", "skeleton", "message", "automatic", "sender"]
"""An automatic message is one that no person wrote. A sender is a key of the reputation table."""
Entry = tuple[Kind, str]
Hasher = Callable[[Kind, str], int]

RELOADS = "correspondents-reloads"
_WATCHED_SINCE = "outgoing-since"
_MESSAGE_KINDS = ("message", "automatic")


class Correspondents:
    """The `correspondents` table."""

    def __init__(self, database: Database, shared: SharedValues) -> None:
        self._db, self._shared = database, shared

    def hasher(self) -> Hasher:
        """The site's keyed hash. The function that is returned does not touch the database."""
        keyed = hashlib.blake2b(key=self._shared.secret("correspondents").encode(), digest_size=8)

        def key_of(kind: Kind, text: str) -> int:
            digest = keyed.copy()
            digest.update(f"{kind}:{text}".encode(errors="replace"))
            return int.from_bytes(digest.digest(), signed=True)

        return key_of

    def add(self, entries: Iterable[Entry]) -> None:
        """Store what mail that is leaving now has named."""
        now = time.time()
        if self.watched_since() is None:
            self._shared.set_text(_WATCHED_SINCE, str(now))
        self._upsert((entry, now) for entry in entries)

    def add_past(self, entries: Iterable[tuple[Entry, float]]) -> None:
        """Store what earlier mail named, each with its time."""
        self._upsert(entries)
        self._ask_for_reload()

    def watched_since(self) -> float | None:
        """When the daemon first saw outgoing mail."""
        text = self._shared.texts(_WATCHED_SINCE).get("")
        return float(text) if text else None

    def keys(self, since: float = 0) -> "array[int]":
        """In ascending order."""
        query = sa.select(correspondents.c.key)
        if since:
            with self._db.read() as connection:  # With ORDER BY, SQLite would not use the index of times.
                return array("q", sorted(connection.scalars(query.where(correspondents.c.at >= since))))
        with self._db.read() as connection:
            return array("q", connection.scalars(query.order_by("key").execution_options(yield_per=10_000)))

    def count(self) -> int:
        """How many addresses are known."""
        query = sa.select(sa.func.count()).where(correspondents.c.kind == "address")
        with self._db.read() as connection:
            return connection.execute(query).scalar_one()

    def erase(self, address: str) -> int:
        """Forget that anyone wrote to this address. Returns the number of rows removed."""
        removed = self._remove(correspondents.c.key == self.hasher()("address", plain(address)))
        self._ask_for_reload()
        return removed

    def expire(self, keep: OutgoingSettings) -> int:
        now, is_message = time.time(), correspondents.c.kind.in_(_MESSAGE_KINDS)
        return self._remove(
            (is_message & (correspondents.c.at < now - keep.seconds_to_keep(is_message=True)))
            | (~is_message & (correspondents.c.at < now - keep.seconds_to_keep(is_message=False)))
        )

    def _upsert(self, entries: Iterable[tuple[Entry, float]]) -> None:
        key_of = self.hasher()
        rows = {key_of(*entry): (entry[0], at) for entry, at in sorted(entries, key=lambda pair: pair[1])}
        insert = self._db.insert(correspondents)
        newer = insert.excluded.at > correspondents.c.at
        upsert = insert.on_conflict_do_update(
            index_elements=["key"], set_={"at": insert.excluded.at}, where=newer
        )
        if rows:
            with self._db.write() as connection:  # In order, so that two nodes cannot deadlock.
                connection.execute(
                    upsert, [{"key": key, "kind": kind, "at": at} for key, (kind, at) in sorted(rows.items())]
                )

    def _remove(self, condition: sa.ColumnElement[bool]) -> int:
        with self._db.write() as connection:
            return connection.execute(correspondents.delete().where(condition)).rowcount

    def _ask_for_reload(self) -> None:
        with self._db.write() as connection:
            self._shared.add(connection, RELOADS)
