"""Held mail: one row for each message and recipient, and the bytes as they arrived.

A row is "held", "releasing" (claimed by one releaser), "damaged", "deleted" or "released". A deleted row
can be brought back until it would have expired. A released one is remembered so that a second release
can be told apart from a wrong id. The bytes stay while any row needs them.
"""

import time
import zlib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.decision import Bands, Cause, Reasons
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.store.columns import row_encoder
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import bodies, held, history
from hamgate.daemon.store.search import matching, search_text
from hamgate.features import NO_FINDINGS, Findings

CLAIM_SECONDS = 30
"""A releaser that has not renewed its claim for this long is taken for dead."""
GRACE_SECONDS = 3 * 86400  # between first being shown and expiry
BATCH = 500


class Held(NamedTuple):
    """One held message, for one recipient."""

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
    cause: Cause
    size: int
    state: str = "held"
    shown_at: float | None = None
    from_name: str = ""
    bands: Bands | None = None
    """The thresholds in force. Rows from 0.1.0 have none, and no reasons either."""
    reasons: Reasons = ()
    findings: Findings = NO_FINDINGS
    model: str = ""
    refusal: str = ""
    """The reply with which the next hop refused to take it for good. It is then for an admin to see to."""


class DamagedMessage(HamgateError):
    pass


COLUMNS = [held.c[name] for name in Held._fields]
_encode = row_encoder(held, ("search", "cause_kind", "changed_at", *Held._fields))
WAITING = held.c.state.in_(["held", "releasing"])


class Quarantine:
    def __init__(self, database: Database) -> None:
        self._db = database
        body, row = database.insert(bodies), database.insert(held)
        # Both updates lock their row, so a removal on another node cannot take the bytes from under us.
        again = {name: body.excluded[name] for name in ("raw", "size", "checksum")}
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
            self._add_bodies(
                connection, [(key, len(raw), zlib.crc32(raw), raw) for key, raw in sorted(raws.items())]
            )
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
        """The original bytes. A row whose bytes are missing or altered is set aside."""
        with self._db.read() as connection:
            body = connection.execute(bodies.select().where(bodies.c.key == entry.body)).first()
        if body is not None and zlib.crc32(body.raw) == body.checksum and len(body.raw) == body.size:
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
        """Return True to the one caller that may now release this row. It must `renew_claim` as it works."""
        self.recover()
        return self._move(entry, ["held"], state="releasing")

    def renew_claim(self, entry: Held) -> None:
        self._move(entry, ["releasing"])

    def unclaim(self, entry: Held, refusal: str = "") -> None:
        """A refused row counts as unseen again, so that it cannot expire before an admin has seen it."""
        self._move(
            entry, ["releasing"], state="held", **({"refusal": refusal, "shown_at": None} if refusal else {})
        )

    def _move(self, entry: Held, states: Sequence[str], **values: object) -> bool:
        update = held.update().where(held.c.id == entry.id, held.c.state.in_(states))
        with self._db.write() as connection:
            return connection.execute(update.values(changed_at=time.time(), **values)).rowcount == 1

    def recover(self) -> None:
        """Hold again what a killed releaser had claimed. A duplicate is better than a loss."""
        abandoned = (held.c.state == "releasing", held.c.changed_at < time.time() - CLAIM_SECONDS)
        with self._db.read() as connection:
            ids = connection.scalars(sa.select(held.c.id).where(*abandoned)).all()
        if ids:
            with self._db.write() as connection:
                connection.execute(held.update().where(held.c.id.in_(ids), *abandoned).values(state="held"))

    def delete(self, entries: Sequence[Held]) -> None:
        """Mark all of these rows as deleted or, if one is being released or is gone, none."""
        self.recover()
        self._change_all(entries, ["held", "damaged"], "deleted", "is being released, or is no longer held")

    def undelete(self, entries: Sequence[Held]) -> None:
        self._change_all(entries, ["deleted"], "held", "is not deleted, or has expired")

    def _change_all(self, entries: Sequence[Held], before: Sequence[str], after: str, problem: str) -> None:
        change = held.update().where(held.c.id == sa.bindparam("name"), held.c.state.in_(before))
        with self._db.write() as connection:
            for name in sorted({entry.id for entry in entries}):
                if not connection.execute(
                    change.values(state=after, changed_at=time.time()), {"name": name}
                ).rowcount:
                    raise HamgateError(f"{name} {problem}")
            _note_outcome(connection, entries, before[0], after)

    def finish(
        self, entries: Sequence[Held], outcome: Literal["released", "expired"], detail: str = ""
    ) -> None:
        """End these rows, drop the bytes that no row needs any more, and say so in the history."""
        chosen = held.c.id.in_([entry.id for entry in entries])
        keys = sorted({entry.body for entry in entries})
        needed = sa.exists().where(held.c.body == bodies.c.key, held.c.state != "released")
        with self._db.write() as connection:
            connection.execute(sa.select(bodies.c.key).where(bodies.c.key.in_(keys)).with_for_update()).all()
            if outcome == "released":  # A row that was held anew meanwhile stays held.
                done = held.update().where(chosen, held.c.state == "releasing")
                connection.execute(done.values(state=outcome, changed_at=time.time()))
            else:
                connection.execute(held.delete().where(chosen, held.c.state != "releasing"))
            connection.execute(bodies.delete().where(bodies.c.key.in_(keys), ~needed))
            _note_outcome(connection, entries, "held", outcome, detail)

    def expire(self, before: float) -> int:
        """Delete old mail that someone has been shown and has had time to ask for."""
        grace = min(GRACE_SECONDS, time.time() - before)
        seen = (held.c.state == "held") & (held.c.shown_at < time.time() - grace)
        query = sa.select(*COLUMNS).where(
            held.c.at < before, seen | held.c.state.in_(["released", "damaged", "deleted"])
        )
        total = 0
        while True:
            with self._db.read() as connection:
                entries = [Held(*row) for row in connection.execute(query.limit(BATCH))]
            if not entries:
                return total
            self.finish(entries, "expired")
            total += sum(entry.state == "held" for entry in entries)


def _note_outcome(
    connection: sa.Connection, entries: Sequence[Held], before: str, after: str, detail: str = ""
) -> None:
    same = (history.c.id == sa.bindparam("message"), history.c.recipient == sa.bindparam("to"))
    values = {"outcome": after, "detail": detail} if detail else {"outcome": after}
    connection.execute(
        history.update().where(*same, history.c.outcome == before).values(values),
        [{"message": entry.message, "to": entry.recipient} for entry in entries],
    )


def _row(entry: Held) -> list[object]:
    people = entry.sender, entry.from_name, entry.from_address, entry.recipient
    text = search_text(*people, entry.subject, entry.id, entry.message)
    return _encode((text, entry.cause.kind, entry.at, *entry))
