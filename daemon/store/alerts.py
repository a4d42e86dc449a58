"""What an admin should hear about. Alerts go to chat, so they never quote mail."""

import logging
import time
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import alerts

log = logging.getLogger(__name__)
QUIET_SECONDS = 3600
_CLOCK_SKEW = 300  # An alert that is dated further ahead than this was written under a wrong clock.


class Alert(NamedTuple):
    """One thing that went wrong, in words for the admin."""

    id: int
    at: float
    kind: str
    text: str

    @property
    def when(self) -> str:
        return time.strftime("%a %H:%M", time.localtime(self.at))


class Alerts:
    """The stored alerts. One of each kind an hour is kept, so that a lasting fault does not flood."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, kind: str, text: str, *, quiet_seconds: float = QUIET_SECONDS) -> None:
        """Log and keep an alert, unless one of its kind is recent."""
        now = time.time()
        recent = sa.exists().where(alerts.c.kind == kind, _dated_after(now - quiet_seconds))
        with self._db.write() as connection:
            if not connection.scalar(sa.select(recent)):
                log.warning("alert: %s", text)
                connection.execute(alerts.insert().values(at=now, kind=kind, text=text))

    def since(self, moment: float) -> list[Alert]:
        with self._db.read() as connection:
            rows = connection.execute(alerts.select().where(_dated_after(moment)).order_by(alerts.c.id))
            return [Alert(*row) for row in rows]

    def latest(self, since: float) -> list[Alert]:
        """Return the newest alert of each kind."""
        return list({alert.kind: alert for alert in self.since(since)}.values())

    def expire(self, before: float) -> None:
        with self._db.write() as connection:
            connection.execute(alerts.delete().where(~_dated_after(before)))


def _dated_after(moment: float) -> sa.ColumnElement[bool]:
    return (alerts.c.at > moment) & (alerts.c.at < time.time() + _CLOCK_SKEW)
