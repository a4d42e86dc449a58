"""Correspondents and the reputation of senders."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "correspondents",
        sa.Column("key", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False, index=True),
    )
    op.create_table(
        "reputation",
        sa.Column("key", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("good", sa.Integer(), nullable=False),
        sa.Column("spam", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False, index=True),
    )
