"""The tables of what people have chosen: lists and thresholds."""

from sqlalchemy import Column, Double, Table, Text

from hamgate.daemon.store.schema import metadata

# Allow and block entries, and thresholds, that people set for a scope: an address, a domain or "*".
list_entries = Table(
    "list_entries", metadata,
    Column("scope", Text, primary_key=True),
    Column("pattern", Text, primary_key=True),
    Column("kind", Text, nullable=False),
)  # fmt: skip

own_thresholds = Table(
    "own_thresholds", metadata,
    Column("scope", Text, primary_key=True),
    Column("action", Text, primary_key=True),
    Column("probability", Double),
)  # fmt: skip
