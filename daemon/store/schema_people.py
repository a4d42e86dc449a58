"""The tables of what people have chosen, and of who reads which address."""

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text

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

# The rules that admins have saved outside the config, as YAML. The name is in lower case.
site_rules = Table(
    "site_rules", metadata,
    Column("name", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("text", Text, nullable=False),
)  # fmt: skip

# The last answer from the mail server's maps. An address that no person reads has the person "".
address_owners = Table(
    "address_owners", metadata,
    Column("address", Text, primary_key=True),
    Column("person", Text, primary_key=True, index=True),
    Column("shared", Boolean, nullable=False),
    Column("checked_at", Double, nullable=False),
)  # fmt: skip

# What an admin said of a message on which hamgate and the old filter disagreed.
judgements = Table(
    "judgements", metadata,
    Column("message", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("spam", Boolean, nullable=False),
)  # fmt: skip
