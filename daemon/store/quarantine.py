"""Held mail: one row for each message and recipient, and the bytes as they arrived.

A row is "held", "releasing" (claimed by one releaser), "damaged", or "released", which is remembered
so that a second release can be told apart from a wrong id. Bytes stay while any row needs them.
"""

import time
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import bodies, held, history
from hamgate.daemon.store.search import matching, search_text

CLAIM_SECONDS = 600  # after this a releaser is taken for dead; a duplicate is better than a loss
GRACE_SECONDS = 3 * 86400  # between first being shown and expiry
BATCH = 500


class Held(NamedTuple):
    id: str
    message: str
    """The message's id in the history."""
    body: str
    at: float
    sender: str
    recipient: str
    mail_argument: bytes
    rcpt_argument: bytes
    owner: str
    from_address: str
    subject: str
    probability: float | None
    rule: str
    size: int
    state: str = "held"
    shown_at: float | None = None

    def record(self) -> dict[str, object]:
        """The fields that people and programs are shown, as JSON can hold them."""
        private = ("body", "mail_argument", "rcpt_argument")
        return {name: value for name, value in self._asdict().items() if name not in private}


class DamagedMessage(HamgateError):
    pass


COLUMNS = [held.c[name] for name in Held._fields]
_IN_TABLE_ORDER = itemgetter(*held.c.keys())
WAITING = held.c.state.in_(["held", "releasing"])


class Quarantine:
    def __init__(self, database: Database) -> None:
        self._db = database
        body, row = database.insert(bodies), database.insert(held)
        # Both updates lock their row, so a removal on another node cannot take the bytes from under us.
        again = {"raw": body.excluded.raw, "size": body.excluded.size}
        self._add_bodies = database.bulk(body.on_conflict_do_update(index_elements=["key"], set_=again))
        renewed = {column.name: row.excluded[column.name] for column in held.c if column.name != "id"}
        ended = held.c.state != sa.literal_column("'held'")
        self._add_rows = database.bulk(
            row.on_conflict_do_update(index_elements=["id"], set_=renewed, where=ended)
        )

    def hold(self, messages: Sequence[tuple[bytes, Sequence[Held]]]) -> None:
        """On disk when it returns. Holding what is already held makes no second copy."""
        raws = {rows[0].body: raw for raw, rows in messages}
        entries = {row.id: _row(row) for _, rows in messages for row in rows}
        with self._db.write() as connection:
            self._add_bodies(connection, [(key, len(raw), raw) for key, raw in sorted(raws.items())])
            self._add_rows(connection, list(entries.values()))

    def search(
        self,
        text: str = "",
        *,
        owner: str | None = None,
        limit: int | None = 50,
        offset: int = 0,
        **fields: str,
    ) -> list[Held]:
        """What is waiting, newest first. `fields` may be sender, recipient and subject."""
        query = sa.select(*COLUMNS).where(WAITING, *matching(held, text, **fields))
        if owner is not None:
            query = query.where(held.c.owner == owner)
        with self._db.read() as connection:
            rows = connection.execute(query.order_by(held.c.at.desc()).limit(limit).offset(offset))
            return [Held(*row) for row in rows]

    def find(self, name: str, *, owner: str | None = None) -> list[Held]:
        """Rows in any state, by their own id or their message's."""
        name = one_line(name.strip().lower())
        query = sa.select(*COLUMNS).where((held.c.id == name) | (held.c.message == name))
        with self._db.read() as connection:
            return [Held(*row) for row in connection.execute(query) if owner in (None, row.owner)]

    def raw(self, entry: Held) -> bytes:
        """The original bytes. A row whose bytes are missing or cut short is set aside."""
        with self._db.read() as connection:
            body = connection.execute(bodies.select().where(bodies.c.key == entry.body)).first()
        if body is not None and len(body.raw) == body.size:
            return bytes(body.raw)
        with self._db.write() as connection:
            connection.execute(
                held.update().where(held.c.body == entry.body, WAITING).values(state="damaged")
            )
        raise DamagedMessage(f"the stored copy of {entry.id} is missing or damaged")

    def set_aside_damaged(self) -> int:
        whole = sa.exists().where(bodies.c.key == held.c.body, sa.func.length(bodies.c.raw) == bodies.c.size)
        with self._db.read() as connection:
            ids = connection.scalars(sa.select(held.c.id).where(WAITING, ~whole)).all()
        for name in ids:
            with self._db.write() as connection:
                connection.execute(held.update().where(held.c.id == name, WAITING).values(state="damaged"))
        return len(ids)

    def counts(self) -> dict[str, int]:
        """Rows that are `held`, those of them that nobody has been shown (`unseen`), and `damaged` ones."""
        count = sa.func.count()
        query = sa.select(
            count.filter(WAITING).label("held"),
            count.filter(WAITING, held.c.shown_at.is_(None)).label("unseen"),
            count.filter(held.c.state == "damaged").label("damaged"),
        )
        with self._db.read() as connection:
            return dict(connection.execute(query).one()._asdict())

    def mark_shown(self, ids: Iterable[str]) -> None:
        """A person has seen these listed, so they may expire."""
        names = list(ids)
        for start in range(0, len(names), BATCH):
            unseen = (held.c.id.in_(names[start : start + BATCH]), held.c.shown_at.is_(None))
            with self._db.write() as connection:
                connection.execute(held.update().where(*unseen).values(shown_at=time.time()))

    def claim(self, entry: Held) -> bool:
        """True for the one caller that may now release this row."""
        now = time.time()
        abandoned = (held.c.state == "releasing") & (held.c.changed_at < now - CLAIM_SECONDS)
        update = held.update().where(held.c.id == entry.id, (held.c.state == "held") | abandoned)
        with self._db.write() as connection:
            return connection.execute(update.values(state="releasing", changed_at=now)).rowcount == 1

    def unclaim(self, entry: Held) -> None:
        update = held.update().where(held.c.id == entry.id, held.c.state == "releasing")
        with self._db.write() as connection:
            connection.execute(update.values(state="held"))

    def finish(self, entries: Sequence[Held], outcome: str) -> None:
        """End rows as "released", "deleted" or "expired", and say so in the history."""
        chosen = held.c.id.in_([entry.id for entry in entries])
        keys = sorted({entry.body for entry in entries})
        needed = sa.exists().where(held.c.body == bodies.c.key, held.c.state != "released")
        same = (history.c.id == sa.bindparam("message"), history.c.recipient == sa.bindparam("to"))
        with self._db.write() as connection:
            connection.execute(sa.select(bodies.c.key).where(bodies.c.key.in_(keys)).with_for_update()).all()
            if outcome == "released":  # unless it was held anew meanwhile
                done = held.update().where(chosen, held.c.state == "releasing")
                connection.execute(done.values(state=outcome, changed_at=time.time()))
            else:
                connection.execute(held.delete().where(chosen))
            connection.execute(bodies.delete().where(bodies.c.key.in_(keys), ~needed))
            connection.execute(
                history.update().where(*same, history.c.outcome == "held").values(outcome=outcome),
                [{"message": entry.message, "to": entry.recipient} for entry in entries],
            )

    def expire(self, before: float) -> int:
        """Delete old mail that someone has been shown and has had time to ask for."""
        grace = min(GRACE_SECONDS, time.time() - before)
        seen = (held.c.state == "held") & (held.c.shown_at < time.time() - grace)
        query = sa.select(*COLUMNS).where(
            held.c.at < before, seen | held.c.state.in_(["released", "damaged"])
        )
        total = 0
        while True:
            with self._db.read() as connection:
                entries = [Held(*row) for row in connection.execute(query.limit(BATCH))]
            if not entries:
                return total
            self.finish(entries, "expired")
            total += sum(entry.state == "held" for entry in entries)


def _row(entry: Held) -> tuple[object, ...]:
    text = search_text(
        entry.sender, entry.from_address, entry.recipient, entry.subject, entry.id, entry.message
    )
    return tuple(_IN_TABLE_ORDER({**entry._asdict(), "search": text, "changed_at": entry.at}))
