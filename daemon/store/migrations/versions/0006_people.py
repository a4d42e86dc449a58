"""Add stored rules, the owners of addresses and judgements, and keep domains in their ASCII form."""

import sqlalchemy as sa
from alembic import op

from hamgate.daemon.core.addresses import ascii_domain

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "site_rules",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
    )
    op.create_table(
        "address_owners",
        sa.Column("address", sa.Text(), primary_key=True),
        sa.Column("person", sa.Text(), primary_key=True, index=True),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("checked_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "judgements",
        sa.Column("message", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("spam", sa.Boolean(), nullable=False),
    )
    op.add_column("held", sa.Column("changed_by", sa.Text(), nullable=False, server_default=""))
    _encode_domains("held", "owner")
    _encode_domains("history", "owner")
    _encode_domains("list_entries", "scope", "pattern")
    _encode_domains("list_entries", "pattern", "scope")
    _encode_domains("own_thresholds", "scope", "action")


def _encode_domains(name: str, column: str, rest_of_key: str | None = None) -> None:
    """Where both forms of one key are stored, the ASCII one stays, since that is the one that mail has."""
    connection = op.get_bind()
    table = sa.table(name, *map(sa.column, filter(None, [column, rest_of_key])))
    for old in connection.scalars(sa.select(table.c[column]).distinct()).all():
        local, at, domain = old.rpartition("@")
        if domain.isascii() or (new := local + at + ascii_domain(domain)) == old:
            continue
        if rest_of_key:
            taken = connection.scalars(sa.select(table.c[rest_of_key]).where(table.c[column] == new)).all()
            connection.execute(table.delete().where(table.c[column] == old, table.c[rest_of_key].in_(taken)))
        connection.execute(table.update().where(table.c[column] == old).values({column: new}))
