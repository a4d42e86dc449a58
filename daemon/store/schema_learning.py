"""The tables of labelled samples and fitted models."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from hamgate.daemon.store.schema import metadata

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
