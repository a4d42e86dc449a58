"""Copy a whole store into an empty one, of either kind, as it stood at one moment."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from hamgate.daemon.store.database import Database, StoreError
from hamgate.daemon.store.schema import alerts, marks, metadata

BATCH_ROWS, BATCH_BYTES = 2000, 16 << 20
_BOOKKEEPING = (marks, alerts)  # a daemon writes these by merely starting


def table_in_use(connection: sa.Connection) -> str | None:
    """The name of a table that has rows, or None if the store counts as empty."""
    for table in metadata.sorted_tables:
        if table not in _BOOKKEEPING and connection.execute(table.select().limit(1)).first():
            return table.name
    return None


def copy_store(source: Database, target: Database) -> dict[str, int]:
    """All or nothing. Returns the number of rows in each table."""
    counts = dict.fromkeys(metadata.tables, 0)
    with source.snapshot() as old, target.write() as new:
        if used := table_in_use(new):
            raise StoreError(f"the store at {target.name} is not empty (it has rows in {used})")
        for table in _BOOKKEEPING:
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
