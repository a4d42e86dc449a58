"""What each person's next digest has to say.

A held row is news until a digest has listed it, whoever else has seen it, and once more if a refit
would deliver it.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.decision import Cause
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.quarantine import COLUMNS, Held
from hamgate.daemon.store.schema import copies, held, history
from hamgate.daemon.store.schema_bot import chances, told

BATCH = 500
UNSURE_FROM, UNSURE_TO = 0.05, 0.95


class Story(NamedTuple):
    kind: Literal["chance", "held", "question"]
    rank: float
    """Lowest for the likeliest mistake."""
    id: str
    owner: str
    at: float
    sender: str
    from_address: str
    recipient: str
    subject: str
    probability: float | None
    cause: Cause


def _untold(table: sa.Table, kind: Any) -> sa.ColumnElement[bool]:
    """A row that was released and then held anew has its old id and a later time."""
    same = (told.c.id == table.c.id, told.c.kind == kind, told.c.owner == table.c.owner)
    return ~sa.exists().where(*same, told.c.at >= table.c.at)


def _story(table: sa.Table, kind: Any, rank: Any, probability: Any) -> list[Any]:
    computed = {"kind": kind, "rank": rank, "probability": probability}
    return [(computed[name] if name in computed else table.c[name]).label(name) for name in Story._fields]


_KIND = sa.case((chances.c.id.is_(None), "held"), else_="chance")
_WITH_CHANCES = held.outerjoin(chances, chances.c.id == held.c.id)
_IS_NEWS = (held.c.state == "held", _untold(held, _KIND))


class News:
    def __init__(self, database: Database) -> None:
        self._db = database
        insert = database.insert(told)
        self._tell = database.bulk(
            insert.on_conflict_do_update(index_elements=told.primary_key, set_={"at": insert.excluded.at})
        )

    def owners(self, moment: float) -> dict[str, int]:
        """How many rows are news, for each owner who had any at that moment."""
        query = sa.select(held.c.owner, sa.func.count()).select_from(_WITH_CHANCES).where(*_IS_NEWS)
        query = query.group_by(held.c.owner).having(sa.func.min(held.c.at) <= moment)
        with self._db.read() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}

    def told_since(self, moment: float) -> set[str]:
        with self._db.read() as connection:
            return set(connection.scalars(sa.select(told.c.owner).where(told.c.at >= moment).distinct()))

    def stories(self, owners: Sequence[str], most: int) -> dict[str, list[Story]]:
        """Each owner's news: second chances, then by rising probability, then mail from blocked senders."""
        probability = sa.func.coalesce(chances.c.probability, held.c.probability)
        shift = sa.case((chances.c.id.is_not(None), -2), (held.c.cause_kind == "block", 2), else_=0)
        columns = _story(held, _KIND, sa.func.coalesce(probability, 0) + shift, probability)
        query = sa.select(*columns).select_from(_WITH_CHANCES).where(held.c.owner.in_(owners), *_IS_NEWS)
        return self._first(query, most)

    def questions(self, owners: Sequence[str], since: float, most: int) -> dict[str, list[Story]]:
        """Delivered mail that the model was least sure of, and whose text is still there to learn from."""
        probability = history.c.probability
        columns = _story(history, sa.literal("question"), sa.func.abs(probability - 0.5), probability)
        query = sa.select(*columns).where(
            history.c.owner.in_(owners),
            history.c.at > since,
            history.c.outcome == "delivered",
            probability.between(UNSURE_FROM, UNSURE_TO),
            history.c.cause_kind != "allow",
            sa.exists().where(copies.c.id == history.c.id),
            _untold(history, "question"),
        )
        found = self._first(query, most)  # a message for two of one person's addresses has two rows
        return {owner: list({story.id: story for story in rows}.values()) for owner, rows in found.items()}

    def _first(self, query: sa.Select[Any], most: int) -> dict[str, list[Story]]:
        rows = query.subquery()
        place = sa.func.row_number().over(partition_by=rows.c.owner, order_by=(rows.c.rank, rows.c.at))
        placed = sa.select(rows, place.label("place")).subquery()
        found = defaultdict(list)
        with self._db.read() as connection:
            first = sa.select(placed).where(placed.c.place <= most).order_by(placed.c.place)
            for row in connection.execute(first).all():
                story = Story(*row[:-1])
                found[story.owner].append(story)
        return found

    def tell(self, stories: Sequence[Story]) -> None:
        """These are news no longer. The time is never before the message's, whatever a node's clock says."""
        now = time.time()
        rows = [(s.id, s.kind, s.owner, max(now, s.at)) for s in stories]
        rows += [(name, "held", owner, at) for name, kind, owner, at in rows if kind == "chance"]
        for start in range(0, len(rows), BATCH):  # holding mail waits for each of these
            with self._db.write() as connection:
                self._tell(connection, rows[start : start + BATCH])

    def waiting(self) -> Iterator[Held]:
        """Every held row, a few in memory at a time, with the rows of one message together."""
        query = sa.select(*COLUMNS).where(held.c.state == "held").order_by(held.c.body, held.c.id)
        body = name = ""
        while True:
            later = (held.c.body >= body, (held.c.body > body) | (held.c.id > name))
            with self._db.read() as connection:
                rows = [Held(*row) for row in connection.execute(query.where(*later).limit(BATCH))]
            if not rows:
                return
            yield from rows
            body, name = rows[-1].body, rows[-1].id

    def set_chances(self, found: Mapping[str, tuple[str, float]]) -> None:
        """Replace them all. Each held id comes with its owner and its new probability."""
        add = self._db.bulk(self._db.insert(chances).on_conflict_do_nothing())
        with self._db.write() as connection:
            connection.execute(chances.delete())
            add(connection, [(name, *values) for name, values in found.items()])
