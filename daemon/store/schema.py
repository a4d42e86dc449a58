"""The tables. A change here needs a migration, and a test holds the two together.

Times are seconds since the epoch. `search` is the folded text that a search looks in.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")

# Counters, checkpoints and the site's secret.
marks = Table(
    "marks", metadata,
    Column("key", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
    Column("text", Text, nullable=False),
)  # fmt: skip

# One row for each message and recipient.
history = Table(
    "history", metadata,
    Column("row", Serial, primary_key=True),
    Column("search", Text, nullable=False),
    Column("id", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("sender", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("from_address", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("probability", Double),
    Column("action", Text, nullable=False),
    Column("rule", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Index("ix_history_at", "at", "probability", "rule", "outcome"),  # all that a threshold's preview reads
    Index("ix_history_owner", "owner", "at"),
)  # fmt: skip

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

# History summed by hour, action and whole percent of probability (-1: unscored).
tallies = Table(
    "tallies", metadata,
    Column("hour", BigInteger, primary_key=True, autoincrement=False),
    Column("action", Text, primary_key=True),
    Column("percent", Integer, primary_key=True, autoincrement=False),
    Column("messages", BigInteger, nullable=False),
)  # fmt: skip

# The scored part of recent mail that was not held, by the id in history.
copies = Table(
    "copies", metadata,
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("raw", LargeBinary, nullable=False),
)  # fmt: skip

# Held messages as they arrived, shared by their recipients.
bodies = Table(
    "bodies", metadata,
    Column("key", Text, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("raw", LargeBinary, nullable=False),
)  # fmt: skip

# One row for each held message and recipient.
held = Table(
    "held", metadata,
    Column("id", Text, primary_key=True),
    Column("search", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("message", Text, nullable=False, index=True),
    Column("body", Text, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("sender", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("mail_argument", LargeBinary, nullable=False),
    Column("rcpt_argument", LargeBinary, nullable=False),
    Column("owner", Text, nullable=False),
    Column("from_address", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("probability", Double),
    Column("rule", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("changed_at", Double, nullable=False),
    Column("shown_at", Double),
    Index("ix_held_owner", "owner", "at"),
)  # fmt: skip

samples = Table(
    "samples", metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("sender", Text),
    Column("owner", Text, nullable=False),
    Column("arrived", Double, nullable=False),
    Column("raw", LargeBinary, nullable=False),
)  # fmt: skip

# A sample's label is its row with the highest id.
labels = Table(
    "labels", metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("fingerprint", Text, nullable=False),
    Column("spam", Boolean, nullable=False),
    Column("reporter", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Index("ix_labels_fingerprint", "fingerprint", "id"),
)  # fmt: skip

# The live model is the newest whose status is "promoted".
models = Table(
    "models", metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("features", Text, nullable=False),
    Column("last_label", BigInteger, nullable=False),
    Column("ham", Integer, nullable=False),
    Column("spam", Integer, nullable=False),
    Column("figures", JSON, nullable=False),
    Column("held_out", JSON, nullable=False),
    Column("data", LargeBinary),
)  # fmt: skip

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

# What an admin should hear about. Never any message content.
alerts = Table(
    "alerts", metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
)  # fmt: skip

# Mail to the bot that it has yet to deal with.
inbox = Table(
    "inbox", metadata,
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("claimed_at", Double, nullable=False),
    Column("sender", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("raw", LargeBinary, nullable=False),
)  # fmt: skip
