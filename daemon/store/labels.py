"""Labelled samples. A message is one sample however often it is labelled, and its last label wins.

Two counters let a model catch up cheaply: LAST is the newest label's id, and REWRITES rises whenever
an earlier label stops counting, so that whatever learned from it must start again.
"""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_learning import labels, samples
from hamgate.daemon.store.shared import SharedValues

LAST, REWRITES = "labels:last", "labels:rewrites"
BATCH = 200


class StoredSample(NamedTuple):
    fingerprint: str
    sender: str | None
    owner: str
    arrived: float
    raw: bytes


class Label(NamedTuple):
    id: int
    fingerprint: str
    spam: bool
    reporter: str
    at: float


_later = labels.alias("later")
_IS_LAST = ~sa.exists().where(_later.c.fingerprint == labels.c.fingerprint, _later.c.id > labels.c.id)


class Labels:
    def __init__(self, database: Database, shared: SharedValues) -> None:
        self._db, self._shared = database, shared

    def keep(self, batch: Sequence[StoredSample]) -> None:
        """Store samples, to be labelled next."""
        with self._db.write() as connection:
            connection.execute(
                self._db.insert(samples).on_conflict_do_nothing(), [s._asdict() for s in batch]
            )

    def add(self, verdicts: Sequence[tuple[str, bool]], reporter: str) -> list[int]:
        """Label kept samples, by fingerprint, in order. Returns the ids of the labels that are news."""
        ids: list[int] = []
        for start in range(0, len(verdicts), BATCH * 10):
            with self._db.write() as connection:
                ids += self._add(connection, verdicts[start : start + BATCH * 10], reporter)
        return ids

    def _add(
        self, connection: sa.Connection, verdicts: Sequence[tuple[str, bool]], reporter: str
    ) -> list[int]:
        last = self._shared.add(connection, LAST, 0)
        known = labels.select().where(labels.c.fingerprint.in_([name for name, _ in verdicts]), _IS_LAST)
        current = {row.fingerprint: (row.spam, row.reporter) for row in connection.execute(known)}
        new: list[Label] = []
        rewrites = 0
        for fingerprint, spam in verdicts:
            if current.get(fingerprint) != (spam, reporter):
                rewrites += fingerprint in current
                current[fingerprint] = spam, reporter
                new.append(Label(last + len(new) + 1, fingerprint, spam, reporter, time.time()))
        if new:
            connection.execute(labels.insert(), [label._asdict() for label in new])
            self._shared.add(connection, LAST, len(new))
            self._shared.add(connection, REWRITES, rewrites)
        return [label.id for label in new]

    def remove(self, *where: sa.ColumnElement[bool]) -> list[int]:
        """Delete labels, and the samples that are left without one. Returns their ids."""
        with self._db.write() as connection:
            self._shared.add(connection, LAST, 0)
            gone = connection.execute(labels.delete().where(*where).returning(*labels.c)).all()
            if gone:
                self._shared.add(connection, REWRITES)
                labelled = sa.exists().where(labels.c.fingerprint == samples.c.fingerprint)
                orphan = samples.delete().where(samples.c.fingerprint == sa.bindparam("name"), ~labelled)
                connection.execute(orphan, [{"name": row.fingerprint} for row in gone])
        return [row.id for row in gone]

    def sweep(self) -> None:
        """Delete samples that an interrupted import left without a label."""
        with self._db.write() as connection:
            labelled = sa.exists().where(labels.c.fingerprint == samples.c.fingerprint)
            connection.execute(samples.delete().where(~labelled))

    def current(self, after: int, through: int) -> Iterator[tuple[Label, StoredSample]]:
        """The labels that count, with ids in (after, through], oldest first, a few in memory at a time."""
        joined = sa.select(labels, samples).join(samples, samples.c.fingerprint == labels.c.fingerprint)
        query = joined.where(_IS_LAST, labels.c.id <= through).order_by(labels.c.id).limit(BATCH)
        while True:
            with self._db.read() as connection:
                rows = connection.execute(query.where(labels.c.id > after)).all()
            if not rows:
                return
            width = len(Label._fields)
            yield from ((Label(*row[:width]), StoredSample(*row[width:])) for row in rows)
            after = rows[-1][0]

    def recent(self, *, reporter: str | None = None, limit: int = 50) -> list[Label]:
        query = labels.select().order_by(labels.c.id.desc()).limit(limit)
        if reporter is not None:
            query = query.where(labels.c.reporter == reporter)
        with self._db.read() as connection:
            return [Label(*row) for row in connection.execute(query)]

    def counts(self, *, after: int = 0) -> tuple[int, int]:
        """Ham and spam samples, among labels with ids above `after`."""
        count = sa.func.count()
        query = sa.select(count.filter(~labels.c.spam), count.filter(labels.c.spam))
        with self._db.read() as connection:
            ham, spam = connection.execute(query.where(_IS_LAST, labels.c.id > after)).one()
        return ham, spam
