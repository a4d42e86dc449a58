"""Mail to the bot, kept from the 250 until the bot has dealt with it."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import inbox

CLAIM_SECONDS = 120


class Letter(NamedTuple):
    """A message to one of the bot's addresses, with its envelope."""

    id: str
    at: float
    sender: str
    recipient: str
    raw: bytes
    login: str = ""
    """The name under which the sender logged in to the mail server, if they did."""


class Inbox:
    """The queue of letters. Each goes to one caller on one node at a time."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, letter: Letter) -> None:
        """The letter is on disk when this returns. A retry that finds it still waiting adds nothing."""
        insert = self._db.insert(inbox).values(**letter._asdict(), claimed_at=0)
        with self._db.write() as connection:
            connection.execute(insert.on_conflict_do_nothing())

    def take(self) -> Letter | None:
        """Claim the oldest letter. Unless it is `done` in time, it is handed out again."""
        free = sa.func.abs(inbox.c.claimed_at - time.time()) > CLAIM_SECONDS  # The clock may be set back.
        with self._db.read() as connection:
            name = connection.scalar(sa.select(inbox.c.id).where(free).order_by(inbox.c.at).limit(1))
        if name is None:
            return None
        claim = inbox.update().where(inbox.c.id == name, free).values(claimed_at=time.time())
        with self._db.write() as connection:
            row = connection.execute(claim.returning(*(inbox.c[field] for field in Letter._fields))).first()
        return Letter(*row) if row else None

    def done(self, letter: Letter) -> None:
        with self._db.write() as connection:
            connection.execute(inbox.delete().where(inbox.c.id == letter.id))
