"""Small shared values: counters, checkpoints, and claims that make a job run on one node only."""

import secrets

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import marks


class SharedValues:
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
        """True for the first caller only, of all that bring this slot or an earlier one."""
        insert = self._db.insert(marks).values(key=key, number=slot, text="")
        update = insert.on_conflict_do_update(
            index_elements=["key"], set_={"number": slot}, where=marks.c.number < slot
        )
        with self._db.write() as connection:
            return connection.execute(update.returning(marks.c.key)).first() is not None

    def texts(self, prefix: str) -> dict[str, str]:
        """By key, without the prefix."""
        with self._db.read() as connection:
            rows = connection.execute(marks.select().where(marks.c.key.startswith(prefix, autoescape=True)))
            return {row.key.removeprefix(prefix): row.text for row in rows}

    def set_text(self, key: str, text: str) -> None:
        insert = self._db.insert(marks).values(key=key, number=0, text=text)
        with self._db.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_={"text": text}))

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
