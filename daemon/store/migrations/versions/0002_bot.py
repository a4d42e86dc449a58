"""The bot's conversations, digests and unsent answers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "bot_pages",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False, index=True),
        sa.Column("site_wide", sa.Boolean(), nullable=False),
        sa.Column("ids", sa.JSON(), nullable=False),
        sa.Column("pending", sa.Text()),
        sa.Index("ix_bot_pages_owner", "owner", "at"),
    )
    op.create_table(
        "bot_deeds",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("owner", sa.Text(), nullable=False, index=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("steps", sa.JSON(), nullable=False),
    )
    op.create_table(
        "bot_told",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("owner", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "bot_chances",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("owner", sa.Text(), nullable=False, index=True),
        sa.Column("probability", sa.Double(), nullable=False),
    )
    op.create_table(
        "bot_turns",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("owner", sa.Text(), nullable=False, index=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Index("ix_bot_turns_kind", "kind", "at"),
    )
    op.create_table(
        "bot_unsent",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
