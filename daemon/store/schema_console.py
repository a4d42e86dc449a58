"""The tables that make searching and counting the history fast. They hold no text from mail."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text, true

from hamgate.daemon.store.schema import history, metadata

# Filters that speed up a search of the history: see bloom.py. They can always be rebuilt.
bloom_spans = Table(
    "bloom_spans", metadata,
    Column("span", BigInteger, primary_key=True, autoincrement=False),
    Column("witness", BigInteger, nullable=False),
    Column("message", Text, nullable=False),
)  # fmt: skip

bloom_cells = Table(
    "bloom_cells", metadata,
    Column("span", BigInteger, primary_key=True, autoincrement=False),
    Column("cell", Integer, primary_key=True, autoincrement=False),
    Column("bits", LargeBinary, nullable=False),
)  # fmt: skip

# History summed by the hour: see console_tallies.py.
tallies = Table(
    "tallies", metadata,
    Column("hour", BigInteger, primary_key=True, autoincrement=False),
    Column("action", Text, primary_key=True),
    Column("fate", Text, primary_key=True),
    Column("percent", Integer, primary_key=True, autoincrement=False),
    Column("messages", BigInteger, nullable=False),
)  # fmt: skip

# All that a comparison with the old filter reads. Mail outside shadow mode costs it nothing.
Index(
    "ix_history_shadow", *history.c["id", "old_verdict", "action", "at", "outcome", "shadow", "row"],
    sqlite_where=history.c.shadow == true(), postgresql_where=history.c.shadow,
)  # fmt: skip
