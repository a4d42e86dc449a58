"""Every refit, with the reason it was promoted or refused, and the weights of the last few promoted."""

import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_learning import models
from hamgate.daemon.store.shared import SharedValues

CHANGES = "models:changes"
KEPT_WEIGHTS = 10


class Version(NamedTuple):
    id: int
    at: float
    status: str
    """promoted, refused, rolled back, damaged or outdated."""
    reason: str
    features: str
    last_label: int
    ham: int
    spam: int
    figures: dict[str, Any]
    """Held-out metrics under `candidate` and `live`, when there was mail to hold out."""


_COLUMNS = [models.c[name] for name in Version._fields]
_USABLE = (models.c.status == "promoted") & models.c.data.is_not(None)


class Models:
    def __init__(self, database: Database, shared: SharedValues) -> None:
        self._db, self._shared = database, shared

    def add(self, data: bytes | None, held_out: dict[str, Any], **fields: Any) -> Version:
        """`data` is the model, if it was promoted; `fields` are those of Version from `reason` on."""
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            last = connection.scalar(sa.select(sa.func.max(models.c.id))) or 0
            version = Version(last + 1, time.time(), "promoted" if data else "refused", **fields)
            connection.execute(models.insert().values(**version._asdict(), held_out=held_out, data=data))
            kept = sa.select(models.c.id).where(_USABLE).order_by(models.c.id.desc()).limit(KEPT_WEIGHTS)
            stale = models.update().where(models.c.data.is_not(None), models.c.id.not_in(kept))
            connection.execute(stale.values(data=None))
        return version

    def versions(self, limit: int = 50) -> list[Version]:
        with self._db.read() as connection:
            rows = connection.execute(sa.select(*_COLUMNS).order_by(models.c.id.desc()).limit(limit))
            return [Version(*row) for row in rows]

    def live(self, features: str) -> Version | None:
        """None while the starter is live."""
        query = sa.select(*_COLUMNS).where(_USABLE, models.c.features == features)
        with self._db.read() as connection:
            row = connection.execute(query.order_by(models.c.id.desc()).limit(1)).first()
        return Version(*row) if row else None

    def data(self, version: int) -> bytes:
        with self._db.read() as connection:
            return connection.scalar(sa.select(models.c.data).where(models.c.id == version)) or b""

    def held_out(self, version: int) -> dict[str, Any]:
        """`labels`, and the probabilities from the `candidate` and the `live` model; or nothing."""
        with self._db.read() as connection:
            return connection.scalar(sa.select(models.c.held_out).where(models.c.id == version)) or {}

    def retire(self, version: int, status: str) -> None:
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            connection.execute(models.update().where(models.c.id == version).values(status=status))

    def retire_from(self, label: int) -> int:
        """Drop every refit that may have learned from this label. Returns how many were usable."""
        learned = models.update().where(models.c.last_label >= label)
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            count = connection.execute(learned.where(_USABLE).values(status="outdated")).rowcount
            connection.execute(learned.where(models.c.data.is_not(None)).values(data=None))
        return count
