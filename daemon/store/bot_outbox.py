"""The bot's answers and alerts, kept until the next hop or a webhook has taken them."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_bot import outbox

SENDING_SECONDS = 300
_LONGEST_WAIT = 3600
"""Nothing is put off for this long, so a later time was stored while the clock was wrong."""


class Outgoing(NamedTuple):
    """A message for one person, or for the webhook that `channel` names."""

    id: int
    owner: str
    channel: str
    at: float
    due: float
    body: bytes


class OutboxStore:
    """The queue of outgoing messages."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, channel: str, owner: str, body: bytes) -> None:
        row = {"channel": channel, "owner": owner, "at": time.time(), "due": 0, "body": body}
        with self._db.write() as connection:
            connection.execute(outbox.insert().values(row))

    def take(self) -> Outgoing | None:
        """Claim the oldest that is due. Unless it is `done` or put off, it is handed out again later."""
        now = time.time()
        due = ~outbox.c.due.between(now, now + _LONGEST_WAIT)
        with self._db.read() as connection:
            first = connection.scalar(sa.select(sa.func.min(outbox.c.id)).where(due))
        if first is None:
            return None
        claim = outbox.update().where(outbox.c.id == first, due).values(due=now + SENDING_SECONDS)
        with self._db.write() as connection:
            row = connection.execute(claim.returning(*outbox.c)).first()
        return Outgoing._make(row) if row else None

    def put_off(self, message: Outgoing, seconds: float) -> None:
        update = outbox.update().where(outbox.c.id == message.id)
        with self._db.write() as connection:
            connection.execute(update.values(due=time.time() + seconds))

    def done(self, message: Outgoing) -> None:
        with self._db.write() as connection:
            connection.execute(outbox.delete().where(outbox.c.id == message.id))
