"""Held mail: one row for each message and recipient, and the bytes as they arrived.

A row is "held", "releasing" (claimed by one releaser), "damaged", "deleted" or "released". A deleted row
can be brought back until it would have expired. A released one is remembered so that a second release
can be told apart from a wrong id. The bytes stay while any row needs them.
"""

import time
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.decision import Bands, Cause, Reasons
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.store.columns import row_encoder
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.people import owned_by
from hamgate.daemon.store.schema import bodies, held, history
from hamgate.daemon.store.search import matching, search_text
from hamgate.features import NO_FINDINGS, Findings

CLAIM_SECONDS = 30
"""A releaser that has not renewed its claim for this long is taken for dead."""
GRACE_SECONDS = 3 * 86400
"""The least time from when a message is first shown until it expires."""
BATCH = 500
State = Literal["held", "deleted", "released"]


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
    changed_by: str = ""
    """The person who released or deleted it, or "" for an admin."""


class DamagedMessage(HamgateError):
    """A held message's bytes are missing, or are not those that arrived."""


COLUMNS = [held.c[name] for name in Held._fields]
_encode = row_encoder(held, ("search", "cause_kind", "changed_at", *Held._fields))
WAITING = held.c.state.in_(["held", "releasing"])


class Quarantine:
    """The held rows and their bytes. An `owner` is a person, and covers every mailbox that they read."""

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
        state: State = "held",
        **fields: str,
    ) -> list[Held]:
        """Newest first, by arrival if held and else by when that ended. `fields` are as for `matching`."""
        where, order = (WAITING, held.c.at) if state == "held" else (held.c.state == state, held.c.changed_at)
        query = _rows(owner).where(where, *matching(held, text, **fields)).order_by(order.desc())
        with self._db.read() as connection:
            return [Held._make(row) for row in connection.execute(query.limit(limit).offset(offset))]

    def find(self, name: str, *, owner: str | None = None) -> list[Held]:
        """Rows in any state, by their own id or their message's."""
        name = one_line(name.strip().lower())
        query = _rows(owner).where((held.c.id == name) | (held.c.message == name))
        with self._db.read() as connection:
            return [Held._make(row) for row in connection.execute(query)]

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

    def claim(self, entry: Held, person: str = "") -> bool:
        """Return True to the one caller that may now release this row. It must `renew_claim` as it works."""
        self.recover()
        return self._move(entry, ["held"], state="releasing", changed_by=person)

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
        age = sa.func.abs(held.c.changed_at - time.time())  # The clock may since have been set back.
        abandoned = (held.c.state == "releasing", age > CLAIM_SECONDS)
        with self._db.read() as connection:
            ids = connection.scalars(sa.select(held.c.id).where(*abandoned)).all()
        if ids:
            with self._db.write() as connection:
                connection.execute(held.update().where(held.c.id.in_(ids), *abandoned).values(state="held"))

    def delete(self, entries: Sequence[Held], person: str = "") -> None:
        """Mark all of these rows as deleted or, if one is being released or is gone, none."""
        self.recover()
        problem = "is being released, or is no longer held"
        self._change_all(entries, ["held", "damaged"], problem, state="deleted", changed_by=person)

    def undelete(self, entries: Sequence[Held]) -> None:
        self._change_all(entries, ["deleted"], "is not deleted, or has expired", state="held", changed_by="")

    def _change_all(
        self, entries: Sequence[Held], before: Sequence[str], problem: str, **values: str
    ) -> None:
        change = held.update().where(held.c.id == sa.bindparam("name"), held.c.state.in_(before))
        change = change.values(changed_at=time.time(), **values)
        with self._db.write() as connection:
            for name in sorted({entry.id for entry in entries}):
                if not connection.execute(change, {"name": name}).rowcount:
                    raise HamgateError(f"{name} {problem}")
            _note_outcome(connection, entries, before[0], values["state"])

    def hand_over(self, mailboxes: Sequence[str], successor: str) -> int:
        """Make what is held for these mailboxes the successor's, to be shown to them and released to them."""
        theirs = (held.c.owner.in_(mailboxes), held.c.state.in_(["held", "deleted"]))
        messages = history.c.id.in_(sa.select(held.c.message).where(*theirs))
        values = {"rcpt_argument": f"<{successor}>".encode(), "refusal": "", "shown_at": None}
        with self._db.write() as connection:
            count = connection.execute(sa.select(sa.func.count()).where(*theirs, WAITING)).scalar_one()
            connection.execute(
                history.update().where(messages, history.c.owner.in_(mailboxes)).values(owner=successor)
            )
            connection.execute(held.update().where(*theirs).values(owner=successor, **values))
        return count

    def finish(
        self, entries: Sequence[Held], outcome: Literal["released", "expired"], detail: str = ""
    ) -> None:
        """End these rows, drop the bytes that no row needs any more, and say so in the history."""
        with self._db.write() as connection:
            _finish(connection, entries, outcome, detail)

    def expire(self, before: float) -> int:
        """Delete old mail that someone has been shown and has had time to ask for, or to undelete."""
        shown_by = time.time() - min(GRACE_SECONDS, time.time() - before)
        due = sa.or_(
            (held.c.state == "held") & (held.c.shown_at < shown_by),
            (held.c.state == "deleted") & (sa.func.coalesce(held.c.shown_at, held.c.changed_at) < shown_by),
            held.c.state.in_(["released", "damaged"]),
        )
        query, total = _rows(None).where(held.c.at < before, due).limit(BATCH).with_for_update(), 0
        while True:
            with self._db.write() as connection:
                entries = [Held._make(row) for row in connection.execute(query)]
                if not entries:
                    return total
                _finish(connection, entries, "expired")
            total += sum(entry.state == "held" for entry in entries)


def _rows(owner: str | None) -> sa.Select[Any]:
    return sa.select(*COLUMNS).where(sa.true() if owner is None else owned_by(held.c.owner, owner))


def _finish(connection: sa.Connection, entries: Sequence[Held], outcome: str, detail: str = "") -> None:
    chosen = held.c.id.in_([entry.id for entry in entries])
    keys = sorted({entry.body for entry in entries})
    needed = sa.exists().where(held.c.body == bodies.c.key, held.c.state != "released")
    connection.execute(sa.select(bodies.c.key).where(bodies.c.key.in_(keys)).with_for_update()).all()
    if outcome == "released":  # A row that was held anew meanwhile stays held.
        done = held.update().where(chosen, held.c.state == "releasing")
        connection.execute(done.values(state=outcome, changed_at=time.time(), refusal=""))
    else:
        connection.execute(held.delete().where(chosen, held.c.state != "releasing"))
    connection.execute(bodies.delete().where(bodies.c.key.in_(keys), ~needed))
    _note_outcome(connection, entries, "held", outcome, detail)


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
