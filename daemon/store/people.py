"""Who reads the mail for each address, as the mail server's maps last said.

Mail stays filed under the address that it came for, so it follows every later change to the maps.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import held, history
from hamgate.daemon.store.schema_people import address_owners as owners
from hamgate.daemon.store.shared import SharedValues

CHANGES = "rules:changes"
"""The counter that rises whenever anything in `Rules.snapshot` changes."""
_BATCH = 500


class Ownership(NamedTuple):
    """The people who read an address. An outsider is never among them."""

    people: tuple[str, ...] = ()
    shared: bool = False
    """Whether its mail goes to more than one mailbox, here or outside."""


def owned_by(column: sa.ColumnElement[str], person: str) -> sa.ColumnElement[bool]:
    """Whether a column of mailboxes holds one that this person reads."""
    others = sa.select(owners.c.address).where(owners.c.person == person, owners.c.person != "")
    return column.in_(others.union(sa.select(sa.literal(person, sa.Text))))


def readers(connection: sa.Connection) -> dict[str, str]:
    """Whose lists and thresholds each address has, leaving out what a catch-all or the default implies."""
    rows = connection.execute(sa.select(owners.c.address, owners.c.person, owners.c.shared))
    found = {address: person if person and not shared else address for address, person, shared in rows}
    catch_alls = {name: person for name, person in found.items() if name[:1] == "@" and person != name}
    return catch_alls | {
        address: person
        for address, person in found.items()
        if person != catch_alls.get(f"@{address.rpartition('@')[2]}", address)
    }


def _batches(names: Collection[str]) -> Iterator[list[str]]:
    ordered = sorted(names)
    return (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH))


class People:
    """The remembered owners of addresses."""

    def __init__(self, database: Database, shared: SharedValues) -> None:
        self._db, self._shared = database, shared
        self._add = database.bulk(database.insert(owners).on_conflict_do_nothing())

    def get(self, addresses: Collection[str], max_age: float | None = None) -> dict[str, Ownership]:
        """The answers that are remembered, and that are no older than `max_age` seconds."""
        found: dict[str, Ownership] = {}
        fresh = [] if max_age is None else [sa.func.abs(owners.c.checked_at - time.time()) < max_age]
        with self._db.read() as connection:
            for batch in _batches(addresses):
                query = owners.select().where(owners.c.address.in_(batch), *fresh)
                for address, person, shared, _ in connection.execute(query):
                    people = (*found.get(address, Ownership()).people, *filter(None, [person]))
                    found[address] = Ownership(tuple(sorted(people)), shared)
        return found

    def remember(self, answers: Mapping[str, Ownership], gone: Collection[str] = ()) -> None:
        """Replace the answers for these addresses, and drop those for the addresses that are `gone`."""
        now, changed = time.time(), bool(gone) or self.get(answers) != answers
        rows = [
            (name, one, own.shared, now)
            for name, own in sorted(answers.items())
            for one in own.people or [""]
        ]
        with self._db.write() as connection:
            self._shared.add(connection, CHANGES, 0)  # This makes writers on several nodes take turns.
            before = changed and readers(connection)
            for batch in _batches({*answers, *gone}):
                connection.execute(owners.delete().where(owners.c.address.in_(batch)))
            self._add(connection, rows)
            if changed and readers(connection) != before:
                self._shared.add(connection, CHANGES)

    def checked(self) -> dict[str, float]:
        """When each address was last looked up."""
        with self._db.read() as connection:
            return {
                row[0]: row[1] for row in connection.execute(sa.select(owners.c.address, owners.c.checked_at))
            }

    def mailboxes(self, person: str, *, alone: bool = False) -> list[str]:
        """The person's own address, then the others that they read; with `alone`, none that is shared."""
        query = sa.select(owners.c.address).where(
            owners.c.person == person, ~owners.c.address.startswith("@")
        )
        with self._db.read() as connection:
            found = connection.scalars(query.where(~owners.c.shared) if alone else query).all()
        return [person, *sorted(set(found) - {person})]

    def with_held_mail(self) -> set[str]:
        with self._db.read() as connection:
            return set(connection.scalars(sa.select(held.c.owner).distinct()))

    def in_history(self) -> set[str]:
        with self._db.read() as connection:
            return set(connection.scalars(sa.select(history.c.owner).distinct()))
