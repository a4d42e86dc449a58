"""What an admin should hear about. Alerts go to chat, so they never quote mail."""

import logging
import time
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import alerts

log = logging.getLogger(__name__)
QUIET_SECONDS = 3600


class Alert(NamedTuple):
    id: int
    at: float
    kind: str
    text: str

    @property
    def when(self) -> str:
        return time.strftime("%a %H:%M", time.localtime(self.at))


class Alerts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, kind: str, text: str, *, quiet_seconds: float = QUIET_SECONDS) -> None:
        """Log and keep an alert, unless one of its kind is recent."""
        now = time.time()
        recent = sa.exists().where(alerts.c.kind == kind, alerts.c.at > now - quiet_seconds)
        with self._db.write() as connection:
            if not connection.scalar(sa.select(recent)):
                log.warning("alert: %s", text)
                connection.execute(alerts.insert().values(at=now, kind=kind, text=text))

    def since(self, moment: float) -> list[Alert]:
        with self._db.read() as connection:
            rows = connection.execute(alerts.select().where(alerts.c.at > moment).order_by(alerts.c.id))
            return [Alert(*row) for row in rows]

    def latest(self, since: float) -> list[Alert]:
        """The newest of each kind."""
        return list({alert.kind: alert for alert in self.since(since)}.values())

    def expire(self, before: float) -> None:
        with self._db.write() as connection:
            connection.execute(alerts.delete().where(alerts.c.at < before))
