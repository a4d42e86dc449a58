"""Count mail by what became of it as well as by its verdict, and mark the rows from shadow mode."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_history = sa.table("history", *map(sa.column, ("at", "action", "outcome", "probability", "shadow")))
_USUAL_FATES = {"deliver": "delivered", "tag": "tagged", "quarantine": "held", "reject": "rejected"}


def upgrade() -> None:
    op.add_column("history", sa.Column("shadow", sa.Boolean(), nullable=False, server_default=sa.false()))
    # Only shadow mode delivers such mail. Its tagged mail cannot be told from mail that was really tagged.
    withheld = _history.c.action.in_(["quarantine", "reject"])
    op.execute(_history.update().where(withheld, _history.c.outcome == "delivered").values(shadow=True))
    op.create_index(
        "ix_history_shadow",
        "history",
        ["id", "old_verdict", "action", "at", "outcome", "shadow", "row"],
        sqlite_where=sa.text("shadow = 1"),
        postgresql_where=sa.text("shadow"),
    )
    _recount()


def _recount() -> None:
    """Count the history anew. For the hours before it, assume that each verdict was carried out."""
    connection = op.get_bind()
    recounted = connection.execute(_counts(connection.dialect.name)).all()
    first = min((hour for hour, *_ in recounted), default=float("inf"))
    old = connection.execute(sa.text("SELECT hour, action, percent, messages FROM tallies"))
    earlier = [(hour, action, _USUAL_FATES[action], *rest) for hour, action, *rest in old if hour < first]
    op.drop_table("tallies")
    tallies = op.create_table(
        "tallies",
        sa.Column("hour", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("action", sa.Text(), primary_key=True),
        sa.Column("fate", sa.Text(), primary_key=True),
        sa.Column("percent", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("messages", sa.BigInteger(), nullable=False),
    )
    op.bulk_insert(tallies, [dict(zip(tallies.c.keys(), row, strict=True)) for row in [*earlier, *recounted]])


def _counts(dialect: str) -> sa.Select[tuple[object, ...]]:
    def whole(value: sa.ColumnElement[float]) -> sa.Cast[int]:
        """SQLite's cast rounds down, but PostgreSQL's rounds to the nearest."""
        return sa.cast(value if dialect == "sqlite" else sa.func.floor(value), sa.BigInteger)

    at, action, outcome, probability, shadow = _history.c
    marked = (action != "deliver") & (shadow == sa.false())
    fate = sa.case(
        (outcome.in_(["released", "deleted", "expired"]), "held"),
        (outcome == "scored", sa.case((marked, "flagged"), else_="passed")),
        ((outcome == "delivered") & marked, "tagged"),
        else_=outcome,
    )
    percent = sa.case((probability.is_(None), -1), (probability >= 0.99, 99), else_=whole(probability * 100))
    kinds = sa.select(whole(at / 3600).label("hour"), action, fate.label("fate"), percent.label("percent"))
    rows = kinds.where(outcome != "deferred").subquery()
    return sa.select(*rows.c, sa.func.count()).group_by(*rows.c)
