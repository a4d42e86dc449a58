"""Keep each person's language and digest schedule, and what each of the bot's answers was about."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "bot_preferences",
        sa.Column("owner", sa.Text(), primary_key=True),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("digest_schedule", sa.Text(), nullable=False),
        sa.Column("paused_until", sa.Double(), nullable=False),
        sa.Column("last_due", sa.Double(), nullable=False),
    )
    op.add_column("bot_pages", sa.Column("focus", sa.Text(), nullable=False, server_default=""))
    op.add_column("bot_pages", sa.Column("is_sent", sa.Boolean(), nullable=False, server_default=sa.true()))
