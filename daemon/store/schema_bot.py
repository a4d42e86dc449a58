"""The bot's tables. `owner` is a person's address, or a name such as "terminal" or "slack:U123"."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, LargeBinary, Table, Text, true

from hamgate.daemon.store.schema import Serial, metadata

# Each digest and answer: the ids behind its numbers, the numbers that "it" means, and what `yes` would do.
pages = Table(
    "bot_pages", metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("site_wide", Boolean, nullable=False),
    Column("ids", JSON, nullable=False),
    Column("pending", Text),
    Column("focus", Text, nullable=False, server_default=""),
    Column("is_sent", Boolean, nullable=False, server_default=true()),
    Index("ix_bot_pages_owner", "owner", "at"),
)  # fmt: skip

# How to undo each command that changed something.
undo_log = Table(
    "bot_deeds", metadata,
    Column("id", Serial, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("steps", JSON, nullable=False),
)  # fmt: skip

# What a digest has listed for a person, or with the owner "" for the admins. The kind is "held", "chance"
# (a refit would deliver it) or "question".
listed = Table(
    "bot_told", metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("at", Double, nullable=False),
)  # fmt: skip

# Held rows that the latest refit would deliver, with their new probability.
rescored = Table(
    "bot_chances", metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("probability", Double, nullable=False),
)  # fmt: skip

# Things that may happen only once (the kind is ""), or only so often.
limits = Table(
    "bot_turns", metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("ix_bot_turns_kind", "kind", "at"),
)  # fmt: skip

# Answers and alerts that have yet to be accepted by the next hop or by a webhook.
outbox = Table(
    "bot_unsent", metadata,
    Column("id", Serial, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("due", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)  # fmt: skip

# What each person has chosen. An empty text stands for the site's setting.
preferences = Table(
    "bot_preferences", metadata,
    Column("owner", Text, primary_key=True),
    Column("language", Text, nullable=False),
    Column("digest_schedule", Text, nullable=False),
    Column("paused_until", Double, nullable=False),
    Column("last_due", Double, nullable=False),
)  # fmt: skip
