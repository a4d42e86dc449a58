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
    """One refit."""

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
    """The `models` table."""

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

    def live(self, features: str, *, before: int | None = None) -> Version | None:
        """The newest promoted refit, or None while the starter is live. `before` looks only at lower ids."""
        query = sa.select(*_COLUMNS).where(_USABLE, models.c.features == features)
        query = query if before is None else query.where(models.c.id < before)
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

    def retire(self, version: int, status: str, why: str = "") -> bool:
        """Take a promoted refit out of use, and add to its reason. False if that has been done already."""
        values = {"status": status, "reason": models.c.reason + (why and f" {why}")}
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            chosen = models.update().where(models.c.id == version, models.c.status == "promoted")
            return bool(connection.execute(chosen.values(values)).rowcount)

    def mark_withdrawn(self, label: int) -> bool:
        """Note that refits from this label on have learned what was taken back. False if none is usable."""
        learned = models.update().where(models.c.last_label >= label, _USABLE)
        with self._db.write() as connection:
            return bool(connection.execute(learned.values(withdrawn=True)).rowcount)

    def is_withdrawn(self, version: int) -> bool:
        with self._db.read() as connection:
            return bool(connection.scalar(sa.select(models.c.withdrawn).where(models.c.id == version)))

    def drop_withdrawn(self) -> None:
        """Delete the weights of the refits so marked, and of all others that can no longer go live."""
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES)
            connection.execute(models.update().where(models.c.withdrawn, _USABLE).values(status="outdated"))
            connection.execute(models.update().where(models.c.data.is_not(None), ~_USABLE).values(data=None))
