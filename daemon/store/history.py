"""What happened to each message, for each recipient; and short-lived copies of what was scored."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.decision import Bands, Cause, Reasons
from hamgate.daemon.core.text import one_line
from hamgate.daemon.store.bloom import Blooms
from hamgate.daemon.store.columns import row_encoder
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import copies, history
from hamgate.daemon.store.schema_console import tallies
from hamgate.daemon.store.search import matching, search_text, words_of
from hamgate.features import NO_FINDINGS, Findings

BATCH = 2000


class Event(NamedTuple):
    """One attempt to deliver one message to one recipient."""

    id: str
    """The message's id, as in its X-Hamgate header."""
    at: float
    sender: str
    recipient: str
    owner: str
    from_address: str
    subject: str
    message_id: str
    probability: float | None
    action: str
    """The verdict: deliver, tag, quarantine or reject."""
    cause: Cause
    outcome: str
    """delivered, held, rejected, deferred, refused or scored; later released, deleted or expired."""
    detail: str
    model: str
    size: int
    from_name: str = ""
    bands: Bands | None = None
    """The thresholds in force. Rows from 0.1.0 have none, and no reasons either."""
    reasons: Reasons = ()
    findings: Findings = NO_FINDINGS
    client: str = ""
    """The IP address that the message came from, if it is known."""
    old_verdict: str = ""
    """What the site's earlier filter said, "spam" or "ham", if shadow mode found its headers."""


class Copy(NamedTuple):
    id: str
    at: float
    raw: bytes


_COLUMNS = [history.c[name] for name in Event._fields]
_encode = row_encoder(history, ("search", "cause_kind", *Event._fields))


class History:
    def __init__(self, database: Database) -> None:
        self._db = database
        self.blooms = Blooms(database)
        tally = database.insert(tallies)
        summed = {"messages": tallies.c.messages + tally.excluded.messages}
        self._tally = database.bulk(
            tally.on_conflict_do_update(index_elements=tallies.primary_key, set_=summed)
        )
        self._add = database.bulk(history.insert())
        self._keep = database.bulk(database.insert(copies).on_conflict_do_nothing())

    def record(self, events: Sequence[Event], kept: Sequence[Copy] = ()) -> None:
        counts = Counter(
            (int(e.at // 3600), e.action, -1 if e.probability is None else min(int(e.probability * 100), 99))
            for e in events
            if e.outcome != "deferred"  # it will come again
        )
        rows = [_encode((_search_text(event), event.cause.kind, *event)) for event in events]
        with self._db.write() as connection:
            self._add(connection, rows)
            self._keep(connection, kept)
            self._tally(connection, [(*key, count) for key, count in sorted(counts.items())])

    def search(
        self,
        text: str = "",
        *,
        owner: str | None = None,
        limit: int | None = 50,
        offset: int = 0,
        **fields: str,
    ) -> list[Event]:
        """Newest first. `fields` may be sender, recipient and subject; `text` may be any, or an id."""
        query = sa.select(*_COLUMNS).order_by(history.c.row.desc())
        if owner is not None:
            query = query.where(history.c.owner == owner)
        by_id = query.where(history.c.id == one_line(text.strip()), *matching(history, "", **fields))
        query, words = query.where(*matching(history, text, **fields)), words_of(text, *fields.values())
        with self._db.read() as connection:
            # With a LIMIT, PostgreSQL may hope for an early match and read the table instead of the index.
            if text and (rows := connection.execute(by_id).all()):
                return [Event(*row) for row in rows[offset:][:limit]]
            if owner is not None or not words:
                return [Event(*row) for row in connection.execute(query.limit(limit).offset(offset))]
            found: list[Event] = []
            end = None if limit is None else offset + limit
            for part in self.blooms.narrowed(connection, query, words):
                found += map(Event._make, connection.execute(part.limit(end and end - len(found))))
                if len(found) == end:
                    break
            return found[offset:]

    def get(self, message: str, *, owner: str | None = None) -> list[Event]:
        """A message's rows, one for each recipient."""
        query = sa.select(*_COLUMNS).where(history.c.id == one_line(message)).order_by(history.c.row)
        with self._db.read() as connection:
            return [Event(*row) for row in connection.execute(query) if owner in (None, row.owner)]

    def copy(self, message: str) -> bytes | None:
        with self._db.read() as connection:
            raw: bytes | None = connection.scalar(sa.select(copies.c.raw).where(copies.c.id == message))
        return raw

    def between(self, low: float, high: float, since: float, limit: int) -> tuple[int, list[Event]]:
        """How many messages the site's thresholds decided with low <= probability < high, and the newest."""
        band = (history.c.at >= since, history.c.probability >= low, history.c.probability < high)
        where = (*band, history.c.cause == Cause(), history.c.outcome != "deferred")
        newest = sa.select(*_COLUMNS).where(*where).order_by(history.c.at.desc()).limit(limit)
        with self._db.read() as connection:
            count = connection.execute(sa.select(sa.func.count()).where(*where)).scalar_one()
            return count, [Event(*row) for row in connection.execute(newest)] if count else []

    def totals(self, since: float, *by: str) -> list[tuple[Any, ...]]:
        """Messages from the hour of `since` on, grouped by any of hour, action and percent; count last."""
        keys = [tallies.c[name] for name in by]
        total = sa.cast(sa.func.sum(tallies.c.messages), sa.BigInteger)
        query = sa.select(*keys, total).where(tallies.c.hour >= since // 3600).group_by(*keys).order_by(*keys)
        with self._db.read() as connection:
            return [tuple(row) for row in connection.execute(query)]

    def expire(self, events_before: float, copies_before: float) -> None:
        """In small transactions, so that holding mail never waits long."""
        for key, at, before in (
            (history.c.row, history.c.at, events_before),
            (copies.c.id, copies.c.at, copies_before),
        ):
            batch = key.table.delete().where(key.in_(sa.select(key).where(at < before).limit(BATCH)))
            while True:
                with self._db.write() as connection:
                    if connection.execute(batch).rowcount < BATCH:
                        break


def _search_text(event: Event) -> str:
    sender = "" if event.sender == event.from_address else event.sender
    return search_text(
        sender, event.from_name, event.from_address, event.recipient, event.subject, event.message_id
    )
