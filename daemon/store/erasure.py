"""Find and delete the rows that belong to one person or name them.

Every table is searched, by the names of its columns and for the address in its contents, so a new table is
covered without a change here. What belongs to other people is only counted: their held mail, their mail to
the bot, their allow and block entries, and the site's rules.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote

import sqlalchemy as sa

from hamgate.daemon.store import rules
from hamgate.daemon.store.database import Database, StoreError
from hamgate.daemon.store.schema import bodies, copies, held, history, marks, metadata
from hamgate.daemon.store.schema_learning import labels, samples
from hamgate.daemon.store.shared import SharedValues

ADDRESS_COLUMNS = ("owner", "person", "scope", "reporter", "recipient", "sender", "from_address", "address")
BATCH = 2000
_OF_OTHERS = ("bodies", "inbox", "list_entries", "site_rules")
_WITHOUT_TEXT = ("models", "bloom_spans", "bloom_cells", "tallies", "correspondents", "reputation")
_NEEDS_BODY = held.c.state != "released"
Key = tuple[Any, ...]


class Person(Protocol):
    """How to recognise the person."""

    def has(self, address: str | None) -> bool: ...

    def is_named_in(self, value: bytes | str) -> bool: ...


class Traces(NamedTuple):
    """Where a person appears in the store. Both fields go by the table's name."""

    keys: dict[str, list[Key]]
    """The primary keys of the rows to delete."""
    kept: dict[str, int]
    """The number of other people's rows that name the person."""


def find(database: Database, person: Person) -> Traces:
    with database.snapshot() as connection:

        def keys_of(table: sa.Table, *where: sa.ColumnElement[bool]) -> set[Key]:
            return {tuple(row) for row in connection.execute(sa.select(*table.primary_key).where(*where))}

        theirs = {
            table: _is_theirs(connection, person, *(c for c in table.c if c.name in ADDRESS_COLUMNS))
            for table in metadata.sorted_tables
        }
        to_them = _is_theirs(connection, person, held.c.owner)  # Mail that was handed over has a new owner.
        theirs[held] &= to_them | held.c.state.in_(["released", "deleted"])
        theirs[bodies] = bodies.c.key.not_in(sa.select(held.c.body).where(~theirs[held], _NEEDS_BODY))
        doomed, kept = {table: keys_of(table, where) for table, where in theirs.items()}, {}
        for table in doomed:
            if table.name in _OF_OTHERS:
                kept[table.name] = set(_mentions(connection, person, table, ~theirs[table]))
            elif table is held:
                doomed[table].update(_mentions(connection, person, table, ~_NEEDS_BODY))
            elif table is marks:  # The checkpoint of an import names the account in a URL.
                doomed[table] = {key for key in keys_of(marks) if person.is_named_in(unquote(key[0]))}
            elif table.name not in _WITHOUT_TEXT:
                doomed[table].update(_mentions(connection, person, table))
        named = _is_theirs(connection, person, held.c.sender, held.c.from_address, held.c.recipient)
        waiting = sa.select(held.c.body).where(named, ~theirs[held])
        kept["bodies"] |= keys_of(bodies, bodies.c.key.in_(waiting))
        doomed[copies] |= keys_of(copies, copies.c.id.in_(sa.select(history.c.id).where(theirs[history])))
        given = connection.execute(sa.select(labels.c.id, labels.c.fingerprint))
        doomed[labels] |= {(row.id,) for row in given if (row.fingerprint,) in doomed[samples]}
    return Traces(
        {table.name: sorted(keys) for table, keys in doomed.items() if keys},
        {name: len(keys) for name, keys in kept.items() if keys},
    )


def _is_theirs(connection: sa.Connection, person: Person, *columns: sa.Column[Any]) -> sa.ColumnElement[bool]:
    def spellings(column: sa.Column[Any]) -> list[str]:
        return list(filter(person.has, connection.scalars(sa.select(column).distinct())))

    return sa.or_(sa.false(), *(column.in_(spellings(column)) for column in columns))


def _mentions(
    connection: sa.Connection, person: Person, table: sa.Table, *where: sa.ColumnElement[bool]
) -> Iterator[Key]:
    """The keys of the rows that have the address anywhere in them."""
    texts = [
        sa.type_coerce(column, sa.Text) if isinstance(column.type, sa.TypeDecorator) else column.label(None)
        for column in table.c
        if isinstance(column.type, sa.Text | sa.JSON | sa.LargeBinary | sa.TypeDecorator)
    ]
    width, query = len(table.primary_key), sa.select(*table.primary_key, *texts).where(*where)
    for row in connection.execute(query.execution_options(yield_per=8 if table is bodies else 200)):
        text = " ".join(str(value) for value in row[width:] if not isinstance(value, bytes))
        messages = (value for value in row[width:] if isinstance(value, bytes))
        if person.is_named_in(text) or any(map(person.is_named_in, messages)):
            yield tuple(row[:width])


def delete(database: Database, keys: dict[str, list[Key]]) -> None:
    """Copies go before the history that leads to them, so a second run finds all that a first one left."""
    for name in sorted(keys, key=lambda name: (name != copies.name, name == bodies.name)):
        table = metadata.tables[name]
        parameters = [f"key_{column.name}" for column in table.primary_key]
        statement = table.delete().where(*(c == sa.bindparam(f"key_{c.name}") for c in table.primary_key))
        if table is bodies:  # It may have been held for someone else meanwhile.
            statement = statement.where(~sa.exists().where(held.c.body == bodies.c.key, _NEEDS_BODY))
        for start in range(0, len(keys[name]), BATCH):
            batch = [dict(zip(parameters, key, strict=True)) for key in keys[name][start : start + BATCH]]
            with database.write() as connection:
                connection.execute(statement, batch)
    with database.write() as connection:
        SharedValues(database).add(connection, rules.CHANGES)


def empty_log(database: Database) -> None:
    """SQLite's write-ahead log still holds the pages as they were before the deletion."""
    if database.is_sqlite:
        with database.read() as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError("the rows are gone, but a reader keeps them in SQLite's log; run this again")
