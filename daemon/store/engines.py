"""SQLAlchemy engines for SQLite and PostgreSQL, set up so that a commit is on disk when it returns.

Neither engine ever creates a database. `database.Database` decides when a new one may be made.
"""

import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hamgate.daemon.core.errors import HamgateError

WAIT_SECONDS = 10
"""How long to wait for a lock, or for a server that has stopped answering."""
OLDEST_SQLITE = (3, 35, 0)
"""The first version that has RETURNING."""


def sqlite_engine(path: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        address = f"{path.absolute().as_uri()}?mode=rw"
        return sqlite3.connect(
            address, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )

    engine = sa.create_engine(
        "sqlite://",
        creator=connect,
        poolclass=sa.QueuePool,
        hide_parameters=True,
        max_overflow=-1,
        pool_use_lifo=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864;"
        )
        _start_log(connection)
        record.info["files"] = sqlite_files(path)

    return engine


def sqlite_files(path: Path) -> tuple[int, int] | None:
    """The inodes of a database and of its write-ahead log, or None if either is gone or emptied."""
    try:
        database, log = path.stat(), Path(f"{path}-wal").stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return (database.st_ino, log.st_ino) if database.st_size else None


def _start_log(connection: sqlite3.Connection) -> None:
    """When two processes turn a file to WAL mode at once, SQLite fails one of them without waiting."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA schema_version")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def postgres_engine(url: str) -> sa.Engine:
    patience = {"connect_timeout": 5, "tcp_user_timeout": WAIT_SECONDS * 1000, "keepalives_idle": 10}
    try:
        engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={**patience, "client_encoding": "utf8"},
            hide_parameters=True,
            paramstyle="format",  # Parameters are positional, as SQLite's are.
            pool_pre_ping=True,
            pool_timeout=WAIT_SECONDS,
        )
    except ImportError:
        raise HamgateError("PostgreSQL needs the postgres extra: pip install '.[postgres]'") from None
    except (sa.exc.ArgumentError, ValueError):
        raise HamgateError("database: expected postgresql://USER:PASSWORD@HOST/NAME") from None

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("SET jit = off")  # Compiling a search takes longer than running it.
        if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
            connection.execute("SET synchronous_commit = on")  # Held mail must outlast a crash.
        connection.commit()

    return engine
