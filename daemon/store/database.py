"""The connection to SQLite or PostgreSQL, and all that differs between them.

A commit is on disk, in the store that the settings name, when it returns. Any failure is a StoreError. The
first use creates or migrates the store. A store that has vanished is never replaced by an empty one.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Self, cast

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core import files
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.store.engines import OLDEST_SQLITE, postgres_engine, sqlite_engine, sqlite_files

_BULK_SIZES = (128, 64, 32, 16, 8, 4, 3, 2, 1)  # There are few, so that the statements stay prepared.
_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x68616D67
_MIGRATING = threading.RLock()  # Alembic keeps its context in a global.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_RESTORE = "bring it back with `hamgate restore FILE --replace`, or move the state folder away to start anew"


class StoreError(HamgateError):
    """The store failed. Unless it is of a kind below, trying again later may work."""


class BadValue(StoreError):
    """The store works, but it cannot take one of the values that it was given."""


class UnusableStore(StoreError):
    """The store is missing, damaged or of the wrong kind, and stays so until an admin acts."""


class Database:
    """One store's connections and transactions."""

    def __init__(self, source: Path | str, marker: Path | None = None) -> None:
        """`source` is a SQLite file or a PostgreSQL URL. `marker` is a file that names the store in use."""
        self._file, self._marker, self._ready = source if isinstance(source, Path) else None, marker, False
        self.is_sqlite = self._file is not None
        self.engine = sqlite_engine(source) if isinstance(source, Path) else postgres_engine(source)
        url = self.engine.url.set(drivername="postgresql", query={})
        self.name = str(self._file or url.render_as_string())

    @classmethod
    def of(cls, settings: Settings) -> Self:
        files.make_state_dir(settings.state_dir)
        return cls(settings.database or settings.sqlite_file, settings.state_dir / files.STORE_MARKER)

    def close(self) -> None:
        """Close the connections. A later use opens the store again."""
        self.engine.dispose()
        self._ready = False

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            if not self._ready:
                self._open()
            with self.engine.connect() as connection:
                self._check_in_place(connection)
                yield connection
        except (sa.exc.SQLAlchemyError, UnicodeEncodeError, OverflowError) as error:
            cause = getattr(error, "orig", None) or error
            text = str(cause).strip().partition("\n")[0]
            raise _kind_of(error, cause)(f"the store at {self.name} failed: {text}") from error

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every query sees the store as it was at the first. Writers are not held up."""
        with self.read() as connection:
            start = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql(start)
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.read() as connection:
            self._begin(connection)
            yield connection
            connection.commit()
            self._check_in_place(connection)

    def _begin(self, connection: sa.Connection) -> None:
        if self.is_sqlite:  # Take the lock first: a reader that becomes a writer cannot wait for it.
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _check_in_place(self, connection: sa.Connection) -> None:
        """SQLite goes on writing to a file that has been deleted, and reports success."""
        if self._file and ((now := sqlite_files(self._file)) is None or now != connection.info["files"]):
            raise UnusableStore(f"the store at {self.name} was removed or replaced while it was in use")

    def insert(self, table: sa.Table) -> sqlite.Insert:
        """Return an INSERT that takes ON CONFLICT, which both dialects spell alike."""
        if self.is_sqlite:
            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)  # type: ignore[return-value]

    def bulk(self, statement: sa.Insert) -> Callable[[sa.Connection, Sequence[Sequence[Any]]], None]:
        """Prepare an INSERT for rows of plain values in the table's order, less any serial column.

        Many rows go into each statement. With executemany, the thread would wait for the interpreter lock
        after every row, while it holds the store's lock.
        """
        table = cast(sa.Table, statement.table)
        placeholder = sa.bindparam("value", type_=sa.types.NullType())
        row = {column: placeholder for column in table.c if column is not table.autoincrement_column}

        @cache
        def sql_for(count: int) -> str:
            return str(statement.values([row] * count).inline().compile(dialect=self.engine.dialect))

        def run(connection: sa.Connection, rows: Sequence[Sequence[Any]]) -> None:
            done = 0
            while left := len(rows) - done:
                count = next(size for size in _BULK_SIZES if size <= left)
                connection.exec_driver_sql(sql_for(count), tuple(chain(*rows[done : done + count])))
                done += count

        return run

    def check_encoding(self) -> None:
        """Raise UnusableStore if the database cannot hold all text. Such a store can still be backed up."""
        with self.read() as connection:
            encoding = "UTF8" if self.is_sqlite else connection.scalar(sa.text("SHOW server_encoding"))
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise UnusableStore(
                f"the store at {self.name} has the encoding {encoding}, and mail needs UTF8: run `hamgate "
                "backup`, make a database with `createdb -E UTF8 -T template0`, and restore into that"
            )

    def _open(self) -> None:
        last_used = self._marker.read_text() if self._marker and self._marker.exists() else ""
        if self._file:
            self._find_file(self._file, expected=bool(last_used))
        self._migrate(may_be_empty=not self._file and last_used != self.name)
        if self._marker and last_used != self.name:
            with suppress(OSError):  # A full disk must not keep the store from being read.
                files.write_whole(self._marker, self.name.encode())
        self._ready = True

    def _find_file(self, path: Path, *, expected: bool) -> None:
        """A new file appears with all its tables, so an empty one is always a damaged one."""
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise UnusableStore(
                f"this Python has SQLite {sqlite3.sqlite_version}, and the store needs 3.35 or later: "
                "install a newer one, or set `database` to use PostgreSQL"
            )
        if files.state_was_removed() or (expected and not path.exists()):
            raise UnusableStore(f"the store at {path} was removed, or a restore was interrupted: {_RESTORE}")
        if not path.exists():
            with files.locked(path.with_suffix(".lock")), files.scratch_folder(path.parent) as scratch:
                if not path.exists():
                    os.close(files.open_private(scratch / path.name))
                    (new := Database(scratch / path.name))._migrate(may_be_empty=True)
                    new.close()
                    (scratch / path.name).replace(path)
                    files.sync_folder(path.parent)
        if not path.stat().st_size:  # Opening it would also delete its log.
            raise UnusableStore(f"the store at {path} has been cut to 0 bytes: {_RESTORE}")

    def _migrate(self, *, may_be_empty: bool) -> None:
        known = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
        with _MIGRATING, self.engine.connect() as connection:
            if _revision(connection) == known[-1]:
                return
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            self._begin(connection)
            if (found := _revision(connection)) is None and not may_be_empty:
                raise UnusableStore(f"the store at {self.name} has lost its tables: {_RESTORE}")
            if found and found not in known:
                raise UnusableStore(f"the store at {self.name} is from a newer hamgate (format {found})")
            _upgrade(connection)
            connection.commit()


def _kind_of(error: Exception, cause: Exception) -> type[StoreError]:
    if getattr(cause, "sqlite_errorcode", None) in _DAMAGE:
        return UnusableStore
    bad_value = isinstance(error, sa.exc.DataError | sa.exc.IntegrityError)
    return BadValue if bad_value or isinstance(cause, ValueError | OverflowError) else StoreError


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return found


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config  # It is slow to import, and seldom needed.

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(options, "head")
