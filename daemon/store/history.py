"""What happened to each message, for each recipient; and short-lived copies of what was scored.

`record` is called for all mail, so it only appends. Indexing for search is done later, by `bloom`.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.decision import Bands, Cause, Reasons
from hamgate.daemon.core.text import one_line
from hamgate.daemon.store.bloom import Blooms
from hamgate.daemon.store.columns import row_encoder
from hamgate.daemon.store.console_tallies import HOUR, Tallies, kind_of
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.people import owned_by
from hamgate.daemon.store.schema import copies, history
from hamgate.daemon.store.search import matching, search_text, terms_of
from hamgate.features import NO_FINDINGS, Findings

BATCH = 2000
_AFTER_HOLDING = ("released", "deleted", "expired")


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
    shadow: bool = False
    """Whether shadow mode was on, so that the action was not carried out."""

    @property
    def fate(self) -> str:
        """What really became of the message, in one word.

        This is the outcome, except that "delivered" is "tagged" if we marked the message as spam, and that
        "scored" is "flagged" or "passed", by what we told the mail server that asked.
        """
        return _fate(self.action, self.outcome, self.shadow)


def _fate(action: str, outcome: str, shadow: bool) -> str:
    marked = action != "deliver" and not shadow
    if outcome == "scored":
        return "flagged" if marked else "passed"
    return "tagged" if marked and outcome == "delivered" else outcome


class Copy(NamedTuple):
    """The part of a message that was scored, kept so that it can be explained and labelled."""

    id: str
    at: float
    raw: bytes


_COLUMNS = [history.c[name] for name in Event._fields]
_OUTCOMES_OF = sa.select(*history.c["id", "recipient", "outcome"]).where(
    history.c.id.in_(sa.bindparam("ids"))
)
_encode = row_encoder(history, ("search", "cause_kind", *Event._fields))


class History:
    """The events, their counts and the copies."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self.blooms = Blooms(database)
        self._tallies = Tallies(database)
        self._add = database.bulk(history.insert())
        self._keep = database.bulk(database.insert(copies).on_conflict_do_nothing())

    def record(self, events: Sequence[Event], kept: Sequence[Copy] = ()) -> None:
        with self._db.write() as connection:
            events = _without_repeats(connection, events)
            self._add(connection, [_encode((_search_text(e), e.cause.kind, *e)) for e in events])
            self._keep(connection, kept)
            counted = (event for event in events if event.outcome != "deferred")
            self._tallies.add(connection, (kind_of(e.at, e.action, e.fate, e.probability) for e in counted))

    def search(
        self,
        text: str = "",
        *,
        owner: str | None = None,
        action: str = "",
        since: float | None = None,
        limit: int | None = 50,
        offset: int = 0,
        sender: str = "",
        recipient: str = "",
        subject: str = "",
    ) -> list[Event]:
        """Newest first. `text` is a search as `store.search` describes it, or a message's id."""
        fields = {"sender": sender, "recipient": recipient, "subject": subject}
        query = sa.select(*_COLUMNS).where(*_owned_by(owner)).order_by(history.c.row.desc())
        if action:
            query = query.where(history.c.action == action)
        if since is not None:
            query = query.where(history.c.at >= since)
        by_id = query.where(history.c.id == one_line(text.strip()), *matching(history, "", **fields))
        query = query.where(*matching(history, text, **fields))
        words = [term.text for term in terms_of(text, **fields)]
        with self._db.read() as connection:
            # With a LIMIT, PostgreSQL may hope for an early match and read the table instead of the index.
            if text and (rows := connection.execute(by_id).all()):
                return [Event._make(row) for row in rows[offset:][:limit]]
            if owner is not None or not words:
                return [Event._make(row) for row in connection.execute(query.limit(limit).offset(offset))]
            found: list[Event] = []
            end = None if limit is None else offset + limit
            for part in self.blooms.narrowed(connection, query, words):
                found += (
                    Event._make(row) for row in connection.execute(part.limit(end and end - len(found)))
                )
                if len(found) == end:
                    break
            return found[offset:]

    def get(self, message: str, *, owner: str | None = None) -> list[Event]:
        """A message's rows, oldest first: one for each recipient and attempt."""
        return self.of_messages([message], owner=owner)

    def of_messages(self, messages: Collection[str], *, owner: str | None = None) -> list[Event]:
        """The rows of up to a few thousand messages, oldest first."""
        chosen = history.c.id.in_([one_line(message) for message in messages])
        query = sa.select(*_COLUMNS).where(chosen, *_owned_by(owner)).order_by(history.c.row)
        with self._db.read() as connection:
            return [Event._make(row) for row in connection.execute(query)]

    def copy(self, message: str) -> bytes | None:
        with self._db.read() as connection:
            raw: bytes | None = connection.scalar(sa.select(copies.c.raw).where(copies.c.id == message))
        return raw

    def totals(self, since: float, *by: str) -> list[tuple[Any, ...]]:
        """Count the mail since that moment by any of hour, action, fate and percent. The count comes last.

        Whole hours come from the tallies, and the part of an hour before them from the rows. Deferred
        attempts are left out, since the message will come again.
        """
        first_hour = math.ceil(since / HOUR)
        columns = history.c["at", "action", "outcome", "probability", "shadow"]
        early = sa.select(*columns).where(
            history.c.at >= since, history.c.at < first_hour * HOUR, history.c.outcome != "deferred"
        )
        with self._db.read() as connection:
            counts = self._tallies.sum(connection, first_hour, by)
            for at, action, outcome, probability, shadow in map(tuple, connection.execute(early)):
                fate = "held" if outcome in _AFTER_HOLDING else _fate(action, outcome, shadow)
                kind = kind_of(at, action, fate, probability)
                counts[tuple(getattr(kind, name) for name in by)] += 1
        return sorted((*key, count) for key, count in counts.items() if count)

    def expire(self, events_before: float, copies_before: float) -> None:
        """Delete old rows in small transactions, so that holding mail never waits long."""
        for key, at, before in (
            (history.c.row, history.c.at, events_before),
            (copies.c.id, copies.c.at, copies_before),
        ):
            batch = key.table.delete().where(key.in_(sa.select(key).where(at < before).limit(BATCH)))
            while True:
                with self._db.write() as connection:
                    if connection.execute(batch).rowcount < BATCH:
                        break


def _owned_by(person: str | None) -> list[sa.ColumnElement[bool]]:
    return [] if person is None else [owned_by(history.c.owner, person)]


def _without_repeats(connection: sa.Connection, events: Sequence[Event]) -> Sequence[Event]:
    """Leave out mail that was sent again while it is held, of which the quarantine makes no second copy."""
    ids = sorted({event.id for event in events if event.outcome == "held"})
    held: set[tuple[str, str]] = set()
    for start in range(0, len(ids), BATCH):
        rows = connection.execute(_OUTCOMES_OF, {"ids": ids[start : start + BATCH]})
        held.update((message, recipient) for message, recipient, outcome in rows if outcome == "held")
    new = []
    for event in events:
        if event.outcome == "held":
            if (event.id, event.recipient) in held:
                continue
            held.add((event.id, event.recipient))
        new.append(event)
    return new


def _search_text(event: Event) -> str:
    sender = "" if event.sender == event.from_address else event.sender
    return search_text(
        sender, event.from_name, event.from_address, event.recipient, event.subject, event.message_id
    )
