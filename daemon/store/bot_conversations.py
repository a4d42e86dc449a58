"""What the bot remembers of its conversations. Whatever is taken here goes to one caller on one node."""

import secrets
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.bot_limits import CLOCK_SKEW
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import held, history
from hamgate.daemon.store.schema_bot import pages, undo_log

PENDING_SECONDS = 3 * 86400


class Page(NamedTuple):
    """One digest or answer, as far as it is needed to understand a reply to it."""

    id: str
    owner: str
    at: float
    site_wide: bool
    ids: list[str]
    """The ids of message 1, message 2 and so on."""
    pending: str | None = None
    """The commands that wait for a `yes`."""
    focus: str = ""
    """The numbers that the answer was about, with spaces between them."""
    is_sent: bool = True
    """False until the next hop has taken a digest, so that one that was never sent is never the latest."""

    @classmethod
    def new(cls, owner: str, ids: Sequence[str] = (), *, site_wide: bool = False) -> "Page":
        return cls(secrets.token_hex(8), owner, time.time(), site_wide, list(ids))


class Heading(NamedTuple):
    """What a person sees of a message on a list."""

    subject: str = ""
    from_name: str = ""
    from_address: str = ""
    state: str = ""


class Pages:
    """The digests and answers that can be replied to."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, new: Sequence[Page]) -> None:
        if new:
            with self._db.write() as connection:
                connection.execute(pages.insert(), [page._asdict() for page in new])

    def get(self, owner: str, name: str) -> Page | None:
        return self._newest(pages.c.owner == owner, pages.c.id == name)

    def latest(self, owner: str, *, site_wide: bool = False) -> Page | None:
        is_past = pages.c.at <= time.time() + CLOCK_SKEW
        return self._newest(pages.c.owner == owner, pages.c.site_wide == site_wide, pages.c.is_sent, is_past)

    def _newest(self, *where: sa.ColumnElement[bool]) -> Page | None:
        query = pages.select().where(*where).order_by(pages.c.at.desc()).limit(1)
        with self._db.read() as connection:
            row = connection.execute(query).first()
        return Page._make(row) if row else None

    def headings(self, page: Page) -> list[Heading]:
        """One for each of the page's messages. That of a message which has expired is empty."""
        found: dict[str, Heading] = {}
        with self._db.read() as connection:
            for table, state in (held, held.c.state), (history, history.c.outcome):
                if missing := [name for name in page.ids if name not in found]:
                    query = sa.select(*table.c["id", "subject", "from_name", "from_address"], state)
                    rows = connection.execute(query.where(table.c.id.in_(missing)))
                    found |= {row[0]: Heading._make(row[1:]) for row in rows}
        return [found.get(name, Heading()) for name in page.ids]

    def take_pending(self, page: Page) -> str | None:
        if page.pending is None or page.at < time.time() - PENDING_SECONDS:
            return None
        update = pages.update().where(pages.c.id == page.id, pages.c.pending.is_not(None))
        with self._db.write() as connection:
            return page.pending if connection.execute(update.values(pending=None)).rowcount else None


class UndoLog:
    """The steps that reverse each speaker's commands, newest last."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, owner: str, steps: list[Any]) -> None:
        with self._db.write() as connection:
            connection.execute(undo_log.insert().values(owner=owner, at=time.time(), steps=steps))

    def take_last(self, owner: str) -> list[Any]:
        last = sa.select(sa.func.max(undo_log.c.id)).where(undo_log.c.owner == owner).scalar_subquery()
        delete = undo_log.delete().where(undo_log.c.id == last).returning(undo_log.c.steps)
        with self._db.write() as connection:
            return connection.scalar(delete) or []
