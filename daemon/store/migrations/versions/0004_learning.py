"""Keep a sample of the traffic, the findings of labelled mail, and which message each label was given on."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("samples", sa.Column("findings", sa.Text(), nullable=False, server_default=""))
    op.add_column("samples", sa.Column("outgoing", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("labels", sa.Column("message", sa.Text(), nullable=False, server_default=""))
    op.create_index("ix_labels_message", "labels", ["message"])
    op.add_column("models", sa.Column("withdrawn", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "traffic",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("arrived", sa.Double(), nullable=False),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("refit", sa.Integer(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("from_address", sa.Text(), nullable=False),
        sa.Column("owners", sa.Text(), nullable=False),
        sa.Column("layout", sa.Text(), nullable=False),
        sa.Column("signals", sa.Text(), nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
    )
    op.create_index("ix_traffic_at", "traffic", ["at"])
