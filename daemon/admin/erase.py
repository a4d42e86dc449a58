"""Remove one person from the store: what is theirs, what they sent, and what was learned from it.

A person is an address with its aliases and plus tags. Every table is searched, by the names of its
columns and for the address itself, so a new one is covered. Three things stay, and are reported: mail
that is waiting for someone else, other people's allow and block entries, and the config file.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

import sqlalchemy as sa

from hamgate.daemon.actions.labels import unlearn
from hamgate.daemon.config.values import sender_pattern
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store import rules
from hamgate.daemon.store.schema import bodies, copies, held, history, inbox, marks, metadata
from hamgate.daemon.store.schema_learning import labels, models, samples
from hamgate.daemon.store.schema_people import list_entries

ADDRESS_COLUMNS = ("owner", "scope", "reporter", "recipient", "sender", "from_address", "address")
BATCH = 2000
_NOT_BY_MENTION = (held, bodies, inbox, list_entries, models, marks)  # others' mail and lists, or no text
Keys = dict[sa.Table, list[tuple[Any, ...]]]


class Erasure(NamedTuple):
    person: str
    rows: dict[str, int]
    """By table."""
    kept: list[str]
    """Where the address remains."""


class _Person:
    def __init__(self, installation: Installation, address: str) -> None:
        self._owner_of = installation.policy.owner
        self.address = self._owner_of(address)
        local, aliases = self.address.rpartition("@")[0], installation.settings.aliases
        candidates = [self.address, *(name if "@" in name else f"{local}@{name}" for name in aliases)]
        names = [name.rpartition("@") for name in candidates if self.has(name)]
        forms = (
            rf"{re.escape(user)}(?:\+[^\s@<>]{{0,64}})?@{re.escape(domain)}" for user, _, domain in names
        )
        self._starts = {f"{user}{mark}".encode() for user, _, _ in names for mark in "@+"}
        self._mention = re.compile(rf"(?<![\w.+-])(?:{'|'.join(forms)})(?![\w-]|\.\w)".encode())

    def has(self, address: str | None) -> bool:
        return address is not None and self._owner_of(address) == self.address

    def is_named_in(self, text: bytes) -> bool:
        text = text.lower()
        return any(start in text for start in self._starts) and bool(self._mention.search(text))


def erase(installation: Installation, address: str, *, dry_run: bool = False) -> Erasure:
    """It is safe beside a running daemon, and can be run again if it is interrupted."""
    person = _Person(installation, _checked(address))
    with installation.store.database.snapshot() as connection:
        doomed, kept = _find(connection, person)
    if person.is_named_in(installation.config.text):
        kept.append(f"{installation.config.path} names the address")
    old = (
        file
        for name in ("before-restore-*.db", "*.db.moved")
        for file in installation.settings.state_dir.glob(name)
    )
    kept += [f"{file} is an earlier store, which is not searched" for file in old]
    if not dry_run:
        _remove(installation, doomed)
    return Erasure(person.address, {table.name: len(keys) for table, keys in doomed.items() if keys}, kept)


def _checked(text: str) -> str:
    try:
        if "@" in (address := sender_pattern(text)):
            return address
    except ValueError:
        pass
    raise HamgateError("name one person by their address, such as ann@example.com")


def _theirs(connection: sa.Connection, person: _Person, *columns: sa.Column[Any]) -> sa.ColumnElement[bool]:
    def spellings(column: sa.Column[Any]) -> list[str]:
        return list(filter(person.has, connection.scalars(sa.select(column).distinct())))

    return sa.or_(sa.false(), *(column.in_(spellings(column)) for column in columns))


def _mentions(connection: sa.Connection, person: _Person, table: sa.Table) -> Iterator[tuple[Any, ...]]:
    """The keys of rows that have the address anywhere in them."""
    kinds = (sa.Text, sa.JSON, sa.LargeBinary)
    columns = [column.label(f"in_{column.name}") for column in table.c if isinstance(column.type, kinds)]
    width, query = len(table.primary_key), sa.select(*table.primary_key, *columns)
    for row in connection.execute(query.execution_options(yield_per=200)):
        values = (value if isinstance(value, bytes) else str(value).encode() for value in row[width:])
        if person.is_named_in(b" ".join(values)):
            yield tuple(row[:width])


def _find(connection: sa.Connection, person: _Person) -> tuple[Keys, list[str]]:
    """The primary keys of the rows to delete, and what is left alone."""

    def count(*where: sa.ColumnElement[bool]) -> int:
        return connection.execute(sa.select(sa.func.count()).where(*where)).scalar_one()

    where = {
        table: _theirs(connection, person, *(c for c in table.c if c.name in ADDRESS_COLUMNS))
        for table in metadata.sorted_tables
    }
    for_others = (held.c.state != "released") & ~_theirs(connection, person, held.c.owner, held.c.recipient)
    waiting = count(where[held], for_others)
    where[held] &= ~for_others
    where[copies] = copies.c.id.in_(sa.select(history.c.id).where(where[history]))
    where[bodies] = bodies.c.key.not_in(
        sa.select(held.c.body).where(~where[held], held.c.state != "released")
    )
    doomed: Keys = {
        table: [tuple(row) for row in connection.execute(sa.select(*table.primary_key).where(chosen))]
        for table, chosen in where.items()
    }
    for table in doomed:
        if table not in _NOT_BY_MENTION and not table.name.startswith("bloom"):
            doomed[table] = sorted({*doomed[table], *_mentions(connection, person, table)})
    gone = {name for (name,) in doomed[samples]}
    on_gone = [(row.id,) for row in connection.execute(labels.select()) if row.fingerprint in gone]
    doomed[labels] = sorted({*doomed[labels], *on_gone})
    places = connection.scalars(sa.select(marks.c.key))  # import checkpoints name the account
    doomed[marks] = [(key,) for key in places if person.is_named_in(unquote(key).encode())]
    listed = count(_theirs(connection, person, list_entries.c.pattern), ~where[list_entries])
    kept = [
        waiting and f"{waiting} held messages from the address are waiting for other people",
        listed and f"{listed} allow or block entries of other people name the address",
    ]
    return doomed, [text for text in kept if isinstance(text, str)]


def _batches(keys: Sequence[tuple[Any, ...]]) -> Iterator[Sequence[tuple[Any, ...]]]:
    return (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))


def _remove(installation: Installation, doomed: Keys) -> None:
    """Labels and copies go before the rows that lead to them, so that a second run finds what is left."""
    database = installation.store.database
    if ids := [name for (name,) in doomed[labels]]:
        unlearn(installation, labels.c.id.in_(sa.bindparam("ids", ids, expanding=True, literal_execute=True)))
    for table in sorted(doomed, key=lambda table: (table is not copies, table is bodies)):
        names = [f"key_{column.name}" for column in table.primary_key]
        delete = table.delete().where(*(c == sa.bindparam(f"key_{c.name}") for c in table.primary_key))
        if table is bodies:  # unless it has been held for someone else meanwhile
            delete = delete.where(~sa.exists().where(held.c.body == bodies.c.key, held.c.state != "released"))
        for batch in _batches(doomed[table]):
            with database.write() as connection:
                connection.execute(delete, [dict(zip(names, key, strict=True)) for key in batch])
    with database.write() as connection:
        installation.store.shared.add(connection, rules.CHANGES)
    installation.sync()
    if database.is_sqlite:
        with database.read() as connection:  # the log still holds the pages as they were
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise HamgateError(
                    "the rows are gone, but a reader keeps them in SQLite's log; run this again"
                )
