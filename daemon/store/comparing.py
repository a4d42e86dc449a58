"""Queries on the history that compare our decisions with the old filter's, or with a changed policy's."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.schema import bodies, copies, held, history
from hamgate.daemon.store.schema_people import judgements
from hamgate.features import Findings

_BATCH = 500
_EVENT = [history.c[name] for name in Event._fields]
_FINAL = history.c.outcome != "deferred"  # A deferred message comes again, and then has another row.
_findings = lru_cache(4096)(Findings.from_json)


class Scored(NamedTuple):
    """As much of a history row as the lists and thresholds look at."""

    row: int
    owner: str
    from_address: str
    sender: str
    probability: float
    findings: Findings


class Hits(NamedTuple):
    """How many messages a rule applied to, and when it last did."""

    messages: int = 0
    last: float | None = None


class Comparing:
    """Reads the history, and keeps the admin's judgements."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def scored_between(self, low: float, high: float, since: float) -> list[Scored]:
        """Rows that no rule or virus decided, with low <= probability < high, newest first."""
        columns = [history.c[name] for name in Scored._fields[:-1]]
        query = sa.select(*columns, sa.type_coerce(history.c.findings, sa.Text)).where(
            history.c.at >= since,
            history.c.probability >= low,
            history.c.probability < high,
            history.c.cause_kind.not_in(["rule", "virus"]),
            _FINAL,
        )
        with self._db.read() as connection:
            rows = connection.execute(query.order_by(history.c.at.desc()))
            return [Scored._make((*row[:-1], _findings(row[-1]))) for row in rows]

    def events(self, rows: Sequence[int]) -> list[Event]:
        """These rows of the history, in the order given."""
        found: dict[int, Event] = {}
        with self._db.read() as connection:
            for start in range(0, len(rows), _BATCH):
                query = sa.select(history.c.row, *_EVENT).where(
                    history.c.row.in_(rows[start : start + _BATCH])
                )
                found |= {row[0]: Event._make(row[1:]) for row in connection.execute(query)}
        return [found[row] for row in rows if row in found]

    def recent(self, since: float, limit: int) -> list[Event]:
        """Newest first."""
        query = sa.select(*_EVENT).where(history.c.at >= since, _FINAL).order_by(history.c.at.desc())
        with self._db.read() as connection:
            return list(map(Event._make, connection.execute(query.limit(limit))))

    def texts(self, messages: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        """Each message with what is kept of it: its excerpt, its held bytes, or None."""
        for start in range(0, len(messages), _BATCH):
            batch = messages[start : start + _BATCH]
            with self._db.read() as connection:
                rows = connection.execute(sa.select(copies.c.id, copies.c.raw).where(copies.c.id.in_(batch)))
                kept = {row.id: row.raw for row in rows}
                rows = connection.execute(
                    sa.select(held.c.message, held.c.body).where(held.c.message.in_(batch))
                )
                keys = {row.message: row.body for row in rows}
                for name in batch:  # Held messages can be large, so they are read one at a time.
                    if name in keys and name not in kept:
                        yield (
                            name,
                            connection.scalar(sa.select(bodies.c.raw).where(bodies.c.key == keys[name])),
                        )
                    else:
                        yield name, kept.get(name)

    def hits(self, since: float, prefix: str) -> dict[str, Hits]:
        """By rule's name. A rule that added log odds is among the reasons, with `prefix` before its name."""
        reasons = sa.type_coerce(history.c.reasons, sa.Text)
        added = reasons.contains(json.dumps(prefix)[:-1], autoescape=True)
        query = sa.select(history.c.id, history.c.at, history.c.cause, sa.case((added, reasons), else_="[]"))
        query = query.where(history.c.at >= since, _FINAL, (history.c.cause_kind == "rule") | added)
        times: dict[str, dict[str, float]] = {}
        with self._db.read() as connection:
            for message, at, cause, text in connection.execute(query):
                names = [name.removeprefix(prefix) for name, _ in json.loads(text) if name.startswith(prefix)]
                for name in [*names, cause.entry] if cause.kind == "rule" else names:
                    times.setdefault(name.lower(), {})[message] = at
        return {name: Hits(len(messages), max(messages.values())) for name, messages in times.items()}

    def verdicts(self, since: float, passed: Sequence[str]) -> tuple[Counter[tuple[str, bool]], list[int]]:
        """Shadow mode's messages, counted by the old filter's verdict and by whether we flagged them.

        With the counts come the rows of the disagreements, newest first. `passed` are the verdicts that
        mean "not spam". A message counts as flagged if it was for any of its recipients.
        """
        flagged_row = sa.func.min(history.c.row).filter(history.c.action != "deliver")
        each = sa.select(
            sa.func.max(history.c.old_verdict).label("old"),
            flagged_row.is_not(None).label("flagged"),
            sa.func.coalesce(flagged_row, sa.func.min(history.c.row)).label("row"),
        ).where(history.c.shadow, _FINAL, *([history.c.at >= since] if since else []))
        old, flagged, row = each.group_by(history.c.id).subquery().c
        disputed = sa.case((sa.case((flagged, old.in_(passed)), else_=old == "spam"), sa.cast(row, sa.Text)))
        query = sa.select(old, flagged, sa.func.count(), sa.func.aggregate_strings(disputed, " "))
        with self._db.read() as connection:
            groups = connection.execute(query.group_by(old, flagged)).all()
        rows = sorted((int(number) for group in groups for number in (group[3] or "").split()), reverse=True)
        return Counter({(group[0], group[1]): group[2] for group in groups}), rows

    def judged(self) -> dict[str, bool]:
        """Whether each judged message is spam."""
        with self._db.read() as connection:
            return {row.message: row.spam for row in connection.execute(judgements.select())}

    def judge(self, message: str, spam: bool) -> None:
        insert = self._db.insert(judgements).values(message=message, at=time.time(), spam=spam)
        with self._db.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["message"], set_={"spam": spam}))

    def expire(self, before: float) -> None:
        with self._db.write() as connection:
            connection.execute(judgements.delete().where(judgements.c.at < before))
