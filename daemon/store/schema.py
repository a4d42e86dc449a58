"""The tables. A change here needs a migration, and a test holds the two together.

Times are seconds since the epoch. `search` is the folded text that a search looks in.
"""

from sqlalchemy import (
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

from hamgate.daemon.store.columns import BANDS, CAUSE, FINDINGS, REASONS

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
    Column("cause", CAUSE, nullable=False),
    Column("cause_kind", Text, nullable=False),
    Column("from_name", Text, nullable=False),
    Column("bands", BANDS, nullable=False),
    Column("reasons", REASONS, nullable=False),
    Column("findings", FINDINGS, nullable=False),
    Column("client", Text, nullable=False),
    Column("old_verdict", Text, nullable=False),
    Column("shadow", Boolean, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Index("ix_history_at", "at", "probability", "cause", "outcome"),  # all that a threshold's preview reads
    Index("ix_history_owner", "owner", "at"),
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
    Column("checksum", BigInteger, nullable=False),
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
    Column("cause", CAUSE, nullable=False),
    Column("cause_kind", Text, nullable=False),
    Column("from_name", Text, nullable=False),
    Column("bands", BANDS, nullable=False),
    Column("reasons", REASONS, nullable=False),
    Column("findings", FINDINGS, nullable=False),
    Column("model", Text, nullable=False),
    Column("refusal", Text, nullable=False),
    Column("changed_by", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("changed_at", Double, nullable=False),
    Column("shown_at", Double),
    Index("ix_held_owner", "owner", "at"),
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
    Column("login", Text, nullable=False),
)  # fmt: skip
