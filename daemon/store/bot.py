"""What the bot remembers of its conversations. Whatever is taken here goes to one caller on one node."""

import secrets
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.bot_digests import News
from hamgate.daemon.store.bot_preferences import PreferenceStore
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import held
from hamgate.daemon.store.schema_bot import chances, deeds, pages, told, turns, unsent

DAY = 86400
PENDING_SECONDS = UNSENT_SECONDS = 3 * DAY
ONCE_SECONDS = 14 * DAY
SENDING_SECONDS = 300
BATCH = 2000


class Page(NamedTuple):
    """One thing that the bot has said."""

    id: str
    owner: str
    at: float
    site_wide: bool
    ids: list[str]
    """Of message 1, message 2 and so on."""
    pending: str | None

    @classmethod
    def new(
        cls, owner: str, ids: Sequence[str] = (), *, site_wide: bool = False, pending: str | None = None
    ) -> "Page":
        return cls(secrets.token_hex(8), owner, time.time(), site_wide, list(ids), pending)


class Pages:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, new: Sequence[Page]) -> None:
        if new:
            with self._db.write() as connection:
                connection.execute(pages.insert(), [page._asdict() for page in new])

    def remove(self, names: Sequence[str]) -> None:
        if names:
            with self._db.write() as connection:
                connection.execute(pages.delete().where(pages.c.id.in_(names)))

    def get(self, owner: str, name: str) -> Page | None:
        return self._newest(pages.c.owner == owner, pages.c.id == name)

    def latest(self, owner: str, *, site_wide: bool = False) -> Page | None:
        return self._newest(pages.c.owner == owner, pages.c.site_wide == site_wide)

    def _newest(self, *where: sa.ColumnElement[bool]) -> Page | None:
        with self._db.read() as connection:
            row = connection.execute(
                pages.select().where(*where).order_by(pages.c.at.desc()).limit(1)
            ).first()
        return Page(*row) if row else None

    def take_pending(self, page: Page) -> str | None:
        if page.pending is None or page.at < time.time() - PENDING_SECONDS:
            return None
        update = pages.update().where(pages.c.id == page.id, pages.c.pending.is_not(None))
        with self._db.write() as connection:
            return page.pending if connection.execute(update.values(pending=None)).rowcount else None


class Deeds:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, owner: str, steps: list[Any]) -> None:
        with self._db.write() as connection:
            connection.execute(deeds.insert().values(owner=owner, at=time.time(), steps=steps))

    def take_last(self, owner: str) -> list[Any]:
        last = sa.select(sa.func.max(deeds.c.id)).where(deeds.c.owner == owner).scalar_subquery()
        with self._db.write() as connection:
            return connection.scalar(deeds.delete().where(deeds.c.id == last).returning(deeds.c.steps)) or []


class Turns:
    def __init__(self, database: Database) -> None:
        self._db = database

    def take(self, name: str, *, again_after: float | None = None) -> bool:
        """True for the first caller; and once more whenever the turn is older than `again_after`."""
        now = time.time()
        lapsed = sa.false() if again_after is None else turns.c.at <= now - again_after
        insert = self._db.insert(turns).values(id=name, owner="", kind="", at=now)
        update = insert.on_conflict_do_update(index_elements=["id"], set_={"at": now}, where=lapsed)
        with self._db.write() as connection:
            return connection.execute(update.returning(turns.c.id)).first() is not None

    def taken(self, *names: str) -> set[str]:
        with self._db.read() as connection:
            return set(connection.scalars(sa.select(turns.c.id).where(turns.c.id.in_(names))))

    def give_back(self, name: str) -> None:
        with self._db.write() as connection:
            connection.execute(turns.delete().where(turns.c.id == name))

    def add(self, kind: str, owner: str) -> None:
        row = {"id": secrets.token_hex(12), "owner": owner, "kind": kind, "at": time.time()}
        with self._db.write() as connection:
            connection.execute(turns.insert().values(row))

    def count(self, kind: str, owner: str | None, seconds: float) -> int:
        """How many were added lately, for one owner or for all."""
        query = sa.select(sa.func.count()).where(turns.c.kind == kind, turns.c.at > time.time() - seconds)
        with self._db.read() as connection:
            return connection.scalar(query if owner is None else query.where(turns.c.owner == owner)) or 0


class Parcel(NamedTuple):
    id: int
    owner: str
    channel: str
    at: float
    due: float
    body: bytes


class Unsent:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, channel: str, owner: str, body: bytes) -> None:
        row = {"channel": channel, "owner": owner, "at": time.time(), "due": 0, "body": body}
        with self._db.write() as connection:
            connection.execute(unsent.insert().values(row))

    def take(self) -> Parcel | None:
        """The oldest that is due. Unless it is `done` or put off, it is handed out again later."""
        due = unsent.c.due <= time.time()
        with self._db.read() as connection:
            first = connection.scalar(sa.select(sa.func.min(unsent.c.id)).where(due))
        if first is None:
            return None
        claim = unsent.update().where(unsent.c.id == first, due).values(due=time.time() + SENDING_SECONDS)
        with self._db.write() as connection:
            row = connection.execute(claim.returning(*unsent.c)).first()
        return Parcel(*row) if row else None

    def put_off(self, parcel: Parcel, seconds: float) -> None:
        with self._db.write() as connection:
            connection.execute(
                unsent.update().where(unsent.c.id == parcel.id).values(due=time.time() + seconds)
            )

    def done(self, parcel: Parcel) -> None:
        with self._db.write() as connection:
            connection.execute(unsent.delete().where(unsent.c.id == parcel.id))


class Bot:
    def __init__(self, database: Database) -> None:
        self._db = database
        self.pages = Pages(database)
        self.deeds = Deeds(database)
        self.turns = Turns(database)
        self.unsent = Unsent(database)
        self.news = News(database)
        self.preferences = PreferenceStore(database)

    def expire(self, before: float) -> None:
        """Forget conversations from before that moment, and whatever else has served its purpose."""
        now = time.time()
        gone = ~sa.exists().where(held.c.id == told.c.id)
        for table, old in (
            (pages, pages.c.at < before),
            (deeds, deeds.c.at < before),
            (turns, turns.c.at < sa.case((turns.c.kind == "", now - ONCE_SECONDS), else_=now - DAY)),
            (unsent, unsent.c.at < now - UNSENT_SECONDS),
            (told, gone & ((told.c.kind != "question") | (told.c.at < before))),
            (chances, ~sa.exists().where(held.c.id == chances.c.id)),
        ):
            self._delete(table, old)
        unconfirmed = (pages.c.pending.is_not(None), pages.c.at < now - PENDING_SECONDS)
        for names in self._batches(pages, *unconfirmed):
            with self._db.write() as connection:
                connection.execute(pages.update().where(pages.c.id.in_(names)).values(pending=None))

    def _delete(self, table: sa.Table, old: sa.ColumnElement[bool]) -> None:
        for names in self._batches(table, old):
            with self._db.write() as connection:
                connection.execute(table.delete().where(table.c.id.in_(names), old))

    def _batches(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> list[Sequence[Any]]:
        """Ids, found without a lock and in small groups, so that holding mail never waits long."""
        with self._db.read() as connection:
            return list(connection.scalars(sa.select(table.c.id).where(*where)).partitions(BATCH))
