"""The tables of correspondents and of reputation. Each `key` is a keyed hash, so they hold no address."""

from sqlalchemy import BigInteger, Column, Double, Integer, Table, Text

from hamgate.daemon.store.schema import metadata

# What the site's outgoing mail has named, and when it last did.
correspondents = Table(
    "correspondents", metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
)  # fmt: skip

# How much good mail and spam each authenticated sender has sent lately.
reputation = Table(
    "reputation", metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("good", Integer, nullable=False),
    Column("spam", Integer, nullable=False),
    Column("at", Double, nullable=False, index=True),
)  # fmt: skip
