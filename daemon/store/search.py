"""Search as people expect it: every word must occur somewhere, in any letter case."""

import sqlalchemy as sa

from hamgate.daemon.core.text import one_line

MAX_WORDS = 10


def search_text(*fields: str) -> str:
    return " ".join(fields).casefold()


def words_of(*texts: str) -> list[str]:
    return one_line(" ".join(texts)).casefold().split()[:MAX_WORDS]


def containing(column: sa.ColumnElement[str], *texts: str) -> list[sa.ColumnElement[bool]]:
    return [column.contains(word, autoescape=True) for word in words_of(*texts)]


def matching(table: sa.Table, text: str, **fields: str) -> list[sa.ColumnElement[bool]]:
    """Conditions for free text, and for text within sender (envelope or From), recipient or subject."""
    conditions = containing(table.c.search, text, *fields.values())
    for name, value in fields.items():
        column = table.c.sender + " " + table.c.from_address if name == "sender" else table.c[name]
        if value.isascii():  # SQL folds only ASCII reliably; other text has matched in `search`
            conditions += containing(sa.func.lower(column), value)
    return conditions
