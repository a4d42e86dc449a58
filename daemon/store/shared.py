"""Small values that all nodes share: counters, checkpoints, secrets, and when each job was last due."""

import json
import secrets
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import marks

_JOB, _JOB_ERROR = "schedule:", "schedule-error:"


class JobState(NamedTuple):
    """The latest turn of a scheduled job that some node has taken."""

    schedule: str
    due: int
    next_due: int
    error: str = ""
    """Why the last run failed, if it did."""


class SharedValues:
    """Numbers and texts by key. A key that was never set has the number 0."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._secrets: dict[str, str] = {}

    def add(self, connection: sa.Connection, key: str, amount: int = 1) -> int:
        """Raise a counter. Its row stays locked until the commit, which puts writers in order."""
        insert = self._db.insert(marks).values(key=key, number=amount, text="")
        update = insert.on_conflict_do_update(
            index_elements=["key"], set_={"number": marks.c.number + amount}
        )
        total: int = connection.execute(update.returning(marks.c.number)).scalar_one()
        return total

    def numbers(self, *keys: str) -> list[int]:
        with self._db.read() as connection:
            rows = connection.execute(sa.select(marks.c.key, marks.c.number).where(marks.c.key.in_(keys)))
            found = {row.key: row.number for row in rows}
        return [found.get(key, 0) for key in keys]

    def claim(self, key: str, slot: int) -> bool:
        """Return True to the first caller that brings this slot, unless a later one has been claimed."""
        insert = self._db.insert(marks).values(key=key, number=slot, text="")
        update = insert.on_conflict_do_update(
            index_elements=["key"], set_={"number": slot}, where=marks.c.number < slot
        )
        with self._db.write() as connection:
            return connection.execute(update.returning(marks.c.key)).first() is not None

    def texts(self, prefix: str) -> dict[str, str]:
        """The texts whose keys start with the prefix, by the rest of the key."""
        with self._db.read() as connection:
            rows = connection.execute(marks.select().where(marks.c.key.startswith(prefix, autoescape=True)))
            return {row.key.removeprefix(prefix): row.text for row in rows}

    def set_text(self, key: str, text: str) -> None:
        insert = self._db.insert(marks).values(key=key, number=0, text=text)
        with self._db.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_={"text": text}))

    def remove(self, *keys: str) -> None:
        with self._db.write() as connection:
            connection.execute(marks.delete().where(marks.c.key.in_(keys)))

    def test_writing(self) -> None:
        """Commit a change that means nothing. Raises StoreError if the store cannot be written."""
        with self._db.write() as connection:
            self.add(connection, "health")

    def claim_job(self, name: str, turn: JobState, *, latest_credible: int) -> JobState | None:
        """Record a job's turn. If it is now the caller's to run, return the state before it.

        A stored turn after `latest_credible` came from a wrong clock, and is replaced. A job that has no
        stored turn is new, and is not run until its next one.
        """
        with self._db.write() as connection:
            self.add(connection, _JOB + name, 0)
            before = _job_states(connection).get(name)
            if before and before.schedule == turn.schedule and turn.due <= before.due <= latest_credible:
                return None
            row = marks.update().where(marks.c.key == _JOB + name)
            connection.execute(row.values(text=json.dumps([turn.schedule, turn.due, turn.next_due])))
        return before if before and before.due < turn.due else None

    def set_job_error(self, name: str, error: str) -> None:
        self.set_text(_JOB_ERROR + name, error)

    def jobs(self) -> dict[str, JobState]:
        with self._db.read() as connection:
            return _job_states(connection)

    def keep_jobs(self, names: Collection[str]) -> None:
        """Forget all other jobs, so that one that was turned off is not reported as overdue."""
        if others := self.jobs().keys() - names:
            self.remove(*(prefix + name for name in others for prefix in (_JOB, _JOB_ERROR)))

    def secret(self, name: str) -> str:
        """A random value, made at first use and the same on every node."""
        key = f"secret:{name}"
        if name not in self._secrets:
            if "" not in self.texts(key):
                insert = self._db.insert(marks).values(key=key, number=0, text=secrets.token_urlsafe(32))
                with self._db.write() as connection:
                    connection.execute(insert.on_conflict_do_nothing())
            self._secrets[name] = self.texts(key)[""]
        return self._secrets[name]


def _job_states(connection: sa.Connection) -> dict[str, JobState]:
    rows = connection.execute(marks.select().where(marks.c.key.startswith("schedule"), marks.c.text != ""))
    texts = {row.key: row.text for row in rows}
    names = [key.removeprefix(_JOB) for key in texts if key.startswith(_JOB)]
    return {
        name: JobState._make([*json.loads(texts[_JOB + name]), texts.get(_JOB_ERROR + name, "")])
        for name in names
    }
