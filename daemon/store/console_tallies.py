"""The history summed by the hour, so that a chart or a status line never reads a month of rows.

A message is counted once for each recipient, by what happened when it arrived. A later release or
deletion does not change the counts, and they outlive the history's rows.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema_console import tallies

HOUR = 3600


class Kind(NamedTuple):
    """What the messages in one count have in common."""

    hour: int
    """Hours since the epoch."""
    action: str
    fate: str
    percent: int
    """The probability of spam in whole percent, from 0 to 99, or -1 for unscored mail."""


def kind_of(at: float, action: str, fate: str, probability: float | None) -> Kind:
    return Kind(int(at // HOUR), action, fate, -1 if probability is None else min(int(probability * 100), 99))


class Tallies:
    """Adds to the counts and sums them, within the caller's transaction."""

    def __init__(self, database: Database) -> None:
        insert = database.insert(tallies)
        summed = {"messages": tallies.c.messages + insert.excluded.messages}
        self._add = database.bulk(
            insert.on_conflict_do_update(index_elements=tallies.primary_key, set_=summed)
        )

    def add(self, connection: sa.Connection, kinds: Iterable[Kind]) -> None:
        """Rows are written in order, so that two nodes cannot deadlock."""
        self._add(connection, [(*kind, count) for kind, count in sorted(Counter(kinds).items())])

    def sum(self, connection: sa.Connection, first_hour: int, by: Sequence[str]) -> Counter[tuple[Any, ...]]:
        keys = [tallies.c[name] for name in by]
        total = sa.cast(sa.func.sum(tallies.c.messages), sa.BigInteger)
        query = sa.select(*keys, total).where(tallies.c.hour >= first_hour).group_by(*keys)
        return Counter({tuple(key): count for *key, count in connection.execute(query)})
