"""What each person's next digest has to list.

A held row is new to a reader until a digest has listed it for that reader, and once more if a refit would
deliver it. Who reads an address is taken from `address_owners`, which the caller brings up to date.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.decision import Cause, Reasons
from hamgate.daemon.store.bot_limits import CLOCK_SKEW
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.quarantine import COLUMNS, Held
from hamgate.daemon.store.schema import copies, held, history
from hamgate.daemon.store.schema_bot import listed, pages, rescored
from hamgate.daemon.store.schema_learning import labels
from hamgate.daemon.store.schema_people import address_owners as readers

ADMINS = ""
"""The reader of the admins' digest."""
BATCH = 500
UNSURE_FROM, UNSURE_TO = 0.05, 0.95


class Entry(NamedTuple):
    """One message in a digest."""

    kind: Literal["chance", "held", "question"]
    """A held message that a refit would deliver has a second "chance". A "question" was delivered."""
    rank: float
    """This is lowest for the likeliest mistake."""
    reader: str
    shared: bool
    state: str
    """held, delivered or tagged."""
    refusal: str
    probability: float | None
    id: str
    owner: str
    at: float
    sender: str
    from_name: str
    from_address: str
    recipient: str
    subject: str
    cause: Cause
    reasons: Reasons


def _is_new(table: sa.Table, kind: Any, reader: Any) -> sa.ColumnElement[bool]:
    """A row that was released and then held anew has its old id and a later time."""
    same = (listed.c.id == table.c.id, listed.c.kind == kind, listed.c.owner == reader)
    return ~sa.exists().where(*same, listed.c.at >= table.c.at)


def _select(table: sa.Table, **computed: Any) -> sa.Select[Any]:
    return sa.select(*((computed[f] if f in computed else table.c[f]).label(f) for f in Entry._fields))


_KIND = sa.case((rescored.c.id.is_(None), "held"), else_="chance")
_PROBABILITY = sa.func.coalesce(rescored.c.probability, held.c.probability)
_ORDER = sa.case((rescored.c.id.is_not(None), -2), (held.c.cause_kind != "thresholds", 2), else_=0)
_OF_HELD = {"kind": _KIND, "rank": sa.func.coalesce(_PROBABILITY, 0) + _ORDER, "probability": _PROBABILITY}
_HELD = held.outerjoin(rescored, rescored.c.id == held.c.id)
_HELD_FOR_READERS = _HELD.join(readers, readers.c.address == held.c.owner)
_NEW_TO_READER = (held.c.state == "held", readers.c.person != "", _is_new(held, _KIND, readers.c.person))


class DigestStore:
    """Finds what is new to each reader, and records what they have been sent."""

    def __init__(self, database: Database) -> None:
        self._db = database
        insert = database.insert(listed)
        self._add_listed = database.bulk(
            insert.on_conflict_do_update(index_elements=listed.primary_key, set_={"at": insert.excluded.at})
        )

    def counts(self, moment: float) -> dict[str, int]:
        """How many rows are new to each person who had any at that moment."""
        was_there = ~held.c.at.between(moment + 1e-6, time.time() + CLOCK_SKEW)  # or the clock was wrong
        query = sa.select(readers.c.person, sa.func.count()).select_from(_HELD_FOR_READERS)
        query = query.where(*_NEW_TO_READER).group_by(readers.c.person)
        with self._db.read() as connection:
            rows = connection.execute(query.having(sa.func.count().filter(was_there) > 0))
            return {row[0]: row[1] for row in rows}

    def served_since(self, moment: float) -> set[str]:
        query = sa.select(listed.c.owner).where(listed.c.at.between(moment, time.time() + CLOCK_SKEW))
        with self._db.read() as connection:
            return set(connection.scalars(query.distinct()))

    def entries(self, people: Sequence[str], most: int) -> dict[str, list[Entry]]:
        """Second chances come first, then mail by rising probability, then what lists and rules held."""
        query = _select(held, **_OF_HELD, reader=readers.c.person, shared=readers.c.shared)
        query = query.select_from(_HELD_FOR_READERS).where(readers.c.person.in_(people), *_NEW_TO_READER)
        return self._first_of_each(query, most)

    def for_admins(self, mailboxes: Sequence[str]) -> Iterator[Entry]:
        """What is new to the admins: mail for these mailboxes, refused releases, viruses and rules' mail."""
        is_refused = held.c.refusal != ""
        is_new = _is_new(held, _KIND, ADMINS) | (is_refused & held.c.shown_at.is_(None))
        query = _select(held, **_OF_HELD, reader=sa.literal(ADMINS), shared=sa.false())
        query = query.select_from(_HELD).where(held.c.state == "held", is_new)
        is_special = is_refused | held.c.cause_kind.in_(["virus", "rule"])
        groups = [mailboxes[start : start + BATCH] for start in range(0, len(mailboxes), BATCH)]
        for where in is_special, *(held.c.owner.in_(group) & ~is_special for group in groups):
            with self._db.read() as connection:
                yield from map(Entry._make, connection.execute(query.where(where)).all())

    def questions(self, people: Sequence[str], since: float, most: int) -> dict[str, list[Entry]]:
        """The delivered mail that the model was least sure of, if it has no label and its text is kept."""
        is_tagged = (history.c.action != "deliver") & ~history.c.shadow
        query = _select(
            history,
            kind=sa.literal("question"),
            rank=sa.func.abs(history.c.probability - 0.5),
            reader=readers.c.person,
            shared=readers.c.shared,
            state=sa.case((is_tagged, "tagged"), else_="delivered"),
            refusal=sa.literal(""),
        ).join_from(history, readers, readers.c.address == history.c.owner)
        query = query.where(
            readers.c.person.in_(people),
            history.c.at > since,
            history.c.outcome == "delivered",
            history.c.probability.between(UNSURE_FROM, UNSURE_TO),
            history.c.cause_kind == "thresholds",
            sa.exists().where(copies.c.id == history.c.id),
            ~sa.exists().where(labels.c.message == history.c.id),
            _is_new(history, "question", readers.c.person),
        )
        found = self._first_of_each(query, most)  # A message for two of one person's addresses has two rows.
        return {reader: list({entry.id: entry for entry in rows}.values()) for reader, rows in found.items()}

    def _first_of_each(self, query: sa.Select[Any], most: int) -> dict[str, list[Entry]]:
        rows = query.subquery()
        place = sa.func.row_number().over(partition_by=rows.c.reader, order_by=(rows.c.rank, rows.c.at))
        placed = sa.select(rows, place.label("place")).subquery()
        first = sa.select(placed).where(placed.c.place <= most).order_by(placed.c.place)
        found = defaultdict(list)
        with self._db.read() as connection:
            for row in connection.execute(first).all():
                found[row.reader].append(Entry._make(row[:-1]))
        return found

    def record_sent(self, page: str, entries: Sequence[Entry]) -> None:
        """The next hop has taken a digest. Its mail may now expire, unless the admins have yet to see it."""
        now = time.time()
        rows = [(entry.id, entry.kind, entry.reader, max(now, entry.at)) for entry in entries]
        rows += [(name, "held", reader, at) for name, kind, reader, at in rows if kind == "chance"]
        shown = [e.id for e in entries if e.kind != "question" and (e.reader == ADMINS or not e.refusal)]
        with self._db.write() as connection:
            self._add_listed(connection, rows)
            connection.execute(_MARK_SENT, {"page": page})
            connection.execute(_MARK_SHOWN, {"names": shown, "now": now})

    def all_held(self) -> Iterator[Held]:
        """Every held row, a few in memory at a time, with the rows of one message together."""
        query = sa.select(*COLUMNS).where(held.c.state == "held").order_by(held.c.body, held.c.id)
        body = name = ""
        while True:
            later = (held.c.body >= body, (held.c.body > body) | (held.c.id > name))
            with self._db.read() as connection:
                rows = [Held._make(row) for row in connection.execute(query.where(*later).limit(BATCH))]
            if not rows:
                return
            yield from rows
            body, name = rows[-1].body, rows[-1].id

    def set_rescored(self, found: Mapping[str, tuple[str, float]]) -> None:
        """Replace all the second chances. Each held id comes with its owner and its new probability."""
        add = self._db.bulk(self._db.insert(rescored).on_conflict_do_nothing())
        with self._db.write() as connection:
            connection.execute(rescored.delete())
            add(connection, [(name, *values) for name, values in found.items()])


_MARK_SENT = pages.update().where(pages.c.id == sa.bindparam("page")).values(is_sent=True)
_MARK_SHOWN = (
    held.update()
    .where(held.c.id.in_(sa.bindparam("names", expanding=True)), held.c.shown_at.is_(None))
    .values(shown_at=sa.bindparam("now"))
)
