"""The connection to SQLite or PostgreSQL, and all that differs between them.

A commit is on disk when it returns. Any failure of the database is a StoreError.
"""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self, cast

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import make_state_dir, open_private

WAIT_SECONDS = 10
_BULK_SIZES = (128, 64, 32, 16, 8, 4, 3, 2, 1)  # few, so that the statements stay prepared
_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x68616D67
_MIGRATING = threading.Lock()  # Alembic keeps its context in a global


class StoreError(HamgateError):
    pass


class Database:
    def __init__(self, engine: sa.Engine, name: str) -> None:
        self.engine, self.name = engine, name
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._ready = False

    @classmethod
    def of(cls, settings: Settings) -> Self:
        make_state_dir(settings.state_dir)
        if not settings.database:
            return cls.at(settings.sqlite_file)
        engine = _postgres_engine(settings.database)
        return cls(engine, engine.url.set(drivername="postgresql", query={}).render_as_string())

    @classmethod
    def at(cls, path: Path) -> Self:
        """A SQLite store, which is made if it is not there."""
        return cls(_sqlite_engine(path), str(path))

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            if not self._ready:
                self._migrate()
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            raise StoreError(f"the store at {self.name} failed: {cause}") from error

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every query sees the store as it was at the first. Writers are not held up."""
        with self._connect() as connection:
            start = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql(start)
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            self._begin(connection)
            yield connection
            connection.commit()

    def _begin(self, connection: sa.Connection) -> None:
        if self.is_sqlite:  # take the lock first: a reader that turns writer cannot wait for it
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    def insert(self, table: sa.Table) -> sqlite.Insert:
        """An INSERT that takes ON CONFLICT, which both dialects spell alike."""
        if self.is_sqlite:
            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)  # type: ignore[return-value]

    def bulk(self, statement: sa.Insert) -> Callable[[sa.Connection, Sequence[Sequence[Any]]], None]:
        """Prepare an INSERT for rows of plain values in the table's order, less any serial column.

        On the mail path, SQLAlchemy's own work on each value would cost more than the database's. Rows go
        many to a statement, because a thread waits for the interpreter after each, with the store locked.
        """
        table = cast(sa.Table, statement.table)
        names = [column.name for column in table.c if column is not table.autoincrement_column]
        text = str(statement.inline().compile(dialect=self.engine.dialect, column_keys=names))
        start, values, end = re.split(r"(?<= VALUES )(\([^)]*\))", text, maxsplit=1)

        def run(connection: sa.Connection, rows: Sequence[Sequence[Any]]) -> None:
            done = 0
            while left := len(rows) - done:
                count = next(size for size in _BULK_SIZES if size <= left)
                flat = tuple(chain.from_iterable(rows[done : done + count]))
                connection.exec_driver_sql(start + ",".join([values] * count) + end, flat)
                done += count

        return run

    def _migrate(self) -> None:
        known = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
        with _MIGRATING, self.engine.connect() as connection:
            if _revision(connection) != known[-1]:
                if not self.is_sqlite:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                self._begin(connection)
                if (found := _revision(connection)) and found not in known:
                    raise StoreError(f"the store at {self.name} is from a newer hamgate (format {found})")
                _upgrade(connection)
                connection.commit()
        self._ready = True


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return found


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(options, "head")


def _sqlite_engine(path: Path) -> sa.Engine:
    if not path.exists():  # closing any descriptor of an open database would drop SQLite's locks
        os.close(open_private(path))
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
        hide_parameters=True,
        max_overflow=-1,
        pool_use_lifo=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864;"
        )
        deadline = time.monotonic() + WAIT_SECONDS
        while True:  # when two processes turn a new file to WAL at once, SQLite fails one without waiting
            try:
                connection.executescript("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    return engine


def _postgres_engine(url: str) -> sa.Engine:
    patience = {"connect_timeout": 5, "tcp_user_timeout": WAIT_SECONDS * 1000, "keepalives_idle": 10}
    try:
        engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={**patience, "client_encoding": "utf8"},
            hide_parameters=True,
            paramstyle="format",  # positional, as SQLite's is
            pool_pre_ping=True,
            pool_timeout=WAIT_SECONDS,
        )
    except ImportError:
        raise StoreError("PostgreSQL needs the postgres extra: pip install '.[postgres]'") from None
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError("database: expected postgresql://USER:PASSWORD@HOST/NAME") from None

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("SET jit = off")  # compiling a search takes longer than running it
        connection.commit()

    return engine
