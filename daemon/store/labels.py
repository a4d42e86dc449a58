"""Labelled samples. A message is one sample, and each reporter's last label on it counts.

Two counters let a model catch up cheaply: LAST is the newest label's id, and REWRITES rises whenever
an earlier label stops counting, so that whatever learned from it must start again.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_learning import labels, samples
from hamgate.daemon.store.shared import SharedValues
from hamgate.features import NO_FINDINGS, Findings

LAST, REWRITES = "labels:last", "labels:rewrites"
BATCH = 200
_MAX_ID = 2**63 - 1


class StoredSample(NamedTuple):
    """The scored part of a labelled message, with what was known of it on arrival."""

    fingerprint: str
    sender: str | None
    owner: str
    arrived: float
    raw: bytes
    findings: Findings = NO_FINDINGS
    outgoing: bool = False


class Label(NamedTuple):
    """One person's word on one sample."""

    id: int
    fingerprint: str
    spam: bool
    reporter: str
    """Empty for an admin."""
    at: float
    message: str = ""
    """The id in the history of the message that was labelled, if that is known."""


class Verdict(NamedTuple):
    """A label that has yet to be stored."""

    fingerprint: str
    spam: bool
    message: str = ""


_later = labels.alias("later")
_superseded = sa.exists().where(_later.c.fingerprint == labels.c.fingerprint, _later.c.id > labels.c.id)
_LAST_OF_SAMPLE = ~_superseded
_LAST_OF_REPORTER = ~_superseded.where(_later.c.reporter == labels.c.reporter)
_WITH_SAMPLES = sa.select(labels, samples).join(samples, samples.c.fingerprint == labels.c.fingerprint)


class Labels:
    """The `labels` and `samples` tables."""

    def __init__(self, database: Database, shared: SharedValues) -> None:
        self._db, self._shared = database, shared

    def keep(self, batch: Sequence[StoredSample]) -> None:
        """Store samples, to be labelled next."""
        with self._db.write() as connection:
            connection.execute(
                self._db.insert(samples).on_conflict_do_nothing(), [s._asdict() for s in batch]
            )

    def add(self, verdicts: Sequence[Verdict], reporter: str) -> list[int]:
        """Label kept samples, in order. Returns the ids of the labels that are not repeats."""
        ids: list[int] = []
        for start in range(0, len(verdicts), BATCH * 10):
            with self._db.write() as connection:
                ids += self._add(connection, verdicts[start : start + BATCH * 10], reporter)
        return ids

    def _add(self, connection: sa.Connection, verdicts: Sequence[Verdict], reporter: str) -> list[int]:
        last = self._shared.add(connection, LAST, 0)
        known = labels.select().where(labels.c.fingerprint.in_([verdict.fingerprint for verdict in verdicts]))
        theirs, latest = {}, {}
        for row in connection.execute(known.order_by(labels.c.id)):
            latest[row.fingerprint] = row.spam
            if row.reporter == reporter:
                theirs[row.fingerprint] = row.spam
        new: list[Label] = []
        for name, spam, message in verdicts:
            if theirs.get(name) != spam or latest[name] != spam:
                new.append(Label(last + len(new) + 1, name, spam, reporter, time.time(), message))
        if new:
            connection.execute(labels.insert(), [label._asdict() for label in new])
            self._shared.add(connection, LAST, len(new))
            self._shared.add(connection, REWRITES, sum(label.fingerprint in theirs for label in new))
        return [label.id for label in new]

    def remove(self, ids: Collection[int]) -> list[int]:
        """Delete labels, and the samples that are left without one. Returns the ids of those that existed."""
        wanted = iter([each for each in ids if 0 < each <= _MAX_ID])
        gone: list[sa.Row[Any]] = []
        with self._db.write() as connection:
            self._shared.add(connection, LAST, 0)
            while batch := list(islice(wanted, BATCH * 10)):
                gone += connection.execute(
                    labels.delete().where(labels.c.id.in_(batch)).returning(*labels.c)
                ).all()
            if gone:
                self._shared.add(connection, REWRITES)
                labelled = sa.exists().where(labels.c.fingerprint == samples.c.fingerprint)
                orphan = samples.delete().where(samples.c.fingerprint == sa.bindparam("name"), ~labelled)
                connection.execute(orphan, [{"name": row.fingerprint} for row in gone])
        return [row.id for row in gone]

    def ids(
        self, *, reporter: str | None = None, fingerprint: str | None = None, before: float | None = None
    ) -> list[int]:
        """The ids of the labels that meet all the given conditions."""
        query = sa.select(labels.c.id)
        for column, value in (labels.c.reporter, reporter), (labels.c.fingerprint, fingerprint):
            query = query if value is None else query.where(column == value)
        with self._db.read() as connection:
            return list(connection.scalars(query if before is None else query.where(labels.c.at < before)))

    def current(self, after: int, through: int) -> Iterator[tuple[Label, StoredSample]]:
        """The labels that count, with ids in (after, through], oldest first, a few in memory at a time."""
        query = (
            _WITH_SAMPLES.where(_LAST_OF_REPORTER, labels.c.id <= through).order_by(labels.c.id).limit(BATCH)
        )
        while found := self._with_samples(query.where(labels.c.id > after)):
            yield from found
            after = found[-1][0].id

    def newest(
        self, limit: int, *, reporter: str | None = None, spam: bool | None = None
    ) -> list[tuple[Label, StoredSample]]:
        """Labels with their samples, newest first. With `spam`, only those of that class that still count."""
        query = _WITH_SAMPLES if reporter is None else _WITH_SAMPLES.where(labels.c.reporter == reporter)
        if spam is not None:
            query = query.where(labels.c.spam == spam, _LAST_OF_REPORTER)
        return self._with_samples(query.order_by(labels.c.id.desc()).limit(min(limit, _MAX_ID)))

    def get(self, label: int) -> tuple[Label, StoredSample] | None:
        found = self._with_samples(_WITH_SAMPLES.where(labels.c.id == label)) if 0 < label <= _MAX_ID else []
        return found[0] if found else None

    def _with_samples(self, query: sa.Executable) -> list[tuple[Label, StoredSample]]:
        width = len(Label._fields)
        with self._db.read() as connection:
            return [(Label(*row[:width]), StoredSample(*row[width:])) for row in connection.execute(query)]

    def recent(self, *, reporter: str | None = None, limit: int = 50) -> list[Label]:
        query = labels.select() if reporter is None else labels.select().where(labels.c.reporter == reporter)
        with self._db.read() as connection:
            return [
                Label(*row) for row in connection.execute(query.order_by(labels.c.id.desc()).limit(limit))
            ]

    def of_messages(self, messages: Collection[str]) -> list[Label]:
        """The labels that were given on these messages of the history, oldest first."""
        query = labels.select().where(labels.c.message.in_(messages)).order_by(labels.c.id)
        with self._db.read() as connection:
            return [Label(*row) for row in connection.execute(query)]

    def counts(self, *, after: int = 0) -> tuple[int, int]:
        """Ham and spam samples by their last labels, among labels with ids above `after`."""
        count = sa.func.count()
        query = sa.select(count.filter(~labels.c.spam), count.filter(labels.c.spam))
        with self._db.read() as connection:
            ham, spam = connection.execute(query.where(_LAST_OF_SAMPLE, labels.c.id > after)).one()
        return ham, spam

    def incoming_ham(self, most: int) -> int:
        """How many samples of incoming mail are labelled ham, counted up to `most`."""
        query = _WITH_SAMPLES.with_only_columns(labels.c.id).where(~labels.c.spam, _LAST_OF_SAMPLE)
        with self._db.read() as connection:
            return len(connection.scalars(query.where(~samples.c.outgoing).limit(most)).all())
