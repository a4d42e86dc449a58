"""The tables of labelled samples, sampled traffic and fitted models."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)

from hamgate.daemon.store.columns import FINDINGS
from hamgate.daemon.store.schema import metadata

samples = Table(
    "samples", metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("sender", Text),
    Column("owner", Text, nullable=False),
    Column("arrived", Double, nullable=False),
    Column("raw", LargeBinary, nullable=False),
    Column("findings", FINDINGS, nullable=False, server_default=""),
    Column("outgoing", Boolean, nullable=False, server_default=false()),
)  # fmt: skip

# Each reporter's label for a sample is their row with the highest id.
# `message` is an id in the history, or "".
labels = Table(
    "labels", metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("fingerprint", Text, nullable=False),
    Column("spam", Boolean, nullable=False),
    Column("reporter", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("message", Text, nullable=False, server_default="", index=True),
    Index("ix_labels_fingerprint", "fingerprint", "id"),
)  # fmt: skip

# A rolling sample of incoming mail, as hashed features and without its text.
traffic = Table(
    "traffic", metadata,
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("arrived", Double, nullable=False),
    Column("imported", Boolean, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("refit", Integer, nullable=False),
    Column("sender", Text, nullable=False),
    Column("from_address", Text, nullable=False),
    Column("owners", Text, nullable=False),
    Column("layout", Text, nullable=False),
    Column("signals", Text, nullable=False),
    Column("features", LargeBinary, nullable=False),
)  # fmt: skip

# The live model is the newest whose status is "promoted". `withdrawn` says that it learned from
# labels which have since been taken back, so the next refit must replace it.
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
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
)  # fmt: skip
