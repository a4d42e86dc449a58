"""Copy a whole store into another of either kind, as it stood at one moment."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hamgate.daemon.store.database import Database, StoreError
from hamgate.daemon.store.schema import alerts, marks, metadata
from hamgate.daemon.store.schema_people import address_owners

BATCH_ROWS, BATCH_BYTES = 2000, 16 << 20
_BOOKKEEPING = (marks, alerts, address_owners)  # A daemon writes to these merely by starting.


def is_empty(database: Database) -> bool:
    with database.read() as connection:
        return _table_in_use(connection) is None


def _table_in_use(connection: sa.Connection) -> str | None:
    for table in metadata.sorted_tables:
        if table not in _BOOKKEEPING and connection.execute(table.select().limit(1)).first():
            return table.name
    return None


def count_rows(database: Database) -> dict[str, int]:
    with database.read() as connection:
        return {
            name: connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
            for name, table in metadata.tables.items()
        }


def problem_with_backup(path: Path) -> str | None:
    """Say why a file is not a whole SQLite store of any release, or return None if it is one."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("SELECT 1 FROM alembic_version, held, samples LIMIT 1")
            [problem] = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        problem = str(error)
    return None if problem == "ok" else problem


def make_single_file(database: Database) -> None:
    """Fold a SQLite store's write-ahead log into its file and close it, so that the file can be moved."""
    database.close()
    with database.read() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = DELETE")
    database.close()


def copy_store(source: Database, target: Database, *, replace: bool = False) -> dict[str, int]:
    """Copy all or nothing, and return the rows in each table. Without `replace` the target must be empty."""
    counts = dict.fromkeys(metadata.tables, 0)
    with source.snapshot() as old, target.write() as new:
        if not replace and (used := _table_in_use(new)):
            raise StoreError(f"the store at {target.name} is not empty (it has rows in {used})")
        for table in reversed(metadata.sorted_tables):
            new.execute(table.delete())
        for table in metadata.sorted_tables:
            for batch in _batches(old, table):
                new.execute(table.insert(), batch)
                counts[table.name] += len(batch)
            if not target.is_sqlite and (serial := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
                new.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
    return counts


def _batches(connection: sa.Connection, table: sa.Table) -> Iterator[list[dict[str, Any]]]:
    has_bytes = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
    query = table.select().execution_options(yield_per=8 if has_bytes else BATCH_ROWS)
    batch: list[dict[str, Any]] = []
    size = 0
    for row in connection.execute(query):
        batch.append(row._asdict())
        size += sum(len(value) for value in row if isinstance(value, bytes)) if has_bytes else 0
        if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
