"""Keep each decision as data instead of a sentence, with its thresholds, reasons and findings."""

import json
import re
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SENTENCE = re.compile(
    r"(?:thresholds of (?P<own>[^\s;]+)|(?P<kind>allow|block) (?P<entry>\S+) \((?P<scope>\S+)\)(?! was))?"
    r"(?:; )?(?:allow (?P<ignored_entry>\S+) \((?P<ignored_scope>\S+)\) was ignored)?"
)


def upgrade() -> None:
    for table, key in ("history", "row"), ("held", "id"):
        op.alter_column(table, "rule", new_column_name="cause")
        _add_text(table, "cause_kind", default="thresholds")
        _add_text(table, "from_name", "bands", "reasons", "findings")
        _convert_sentences(sa.table(table, sa.column(key), sa.column("cause"), sa.column("cause_kind")), key)
    _add_text("history", "client", "old_verdict")
    _add_text("held", "model", "refusal")
    _add_text("inbox", "login")
    op.add_column("bodies", sa.Column("checksum", sa.BigInteger(), nullable=False, server_default="0"))
    _add_checksums()


def _add_text(table: str, *names: str, default: str = "") -> None:
    for name in names:
        op.add_column(table, sa.Column(name, sa.Text(), nullable=False, server_default=default))


def _cause(sentence: str) -> list[str]:
    if sentence == "the policy of another recipient":
        return ["other_recipient"]
    found = _SENTENCE.match(sentence)
    assert found  # Every part of the pattern is optional.
    parts = found.groupdict("")
    scope, ignored_scope = (
        "*" if name == "site" else name
        for name in (parts["own"] or parts["scope"] or "*", parts["ignored_scope"])
    )
    return [parts["kind"] or "thresholds", scope, parts["entry"], ignored_scope, parts["ignored_entry"]]


def _convert_sentences(table: sa.TableClause, key: str) -> None:
    connection = op.get_bind()
    rows = connection.execute(sa.select(table.c[key], table.c.cause).where(table.c.cause != "")).all()
    causes = [(name, _cause(sentence)) for name, sentence in rows]
    if causes:
        connection.execute(
            table.update().where(table.c[key] == sa.bindparam("name")),
            [{"name": name, "cause": json.dumps(cause), "cause_kind": cause[0]} for name, cause in causes],
        )


def _add_checksums() -> None:
    connection, bodies = op.get_bind(), sa.table("bodies", *map(sa.column, ("key", "raw", "checksum")))
    for key in connection.scalars(sa.select(bodies.c.key)).all():
        raw = connection.execute(sa.select(bodies.c.raw).where(bodies.c.key == key)).scalar_one()
        connection.execute(bodies.update().where(bodies.c.key == key).values(checksum=zlib.crc32(raw)))
