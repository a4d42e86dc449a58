"""Turn what a person types into SQL conditions, for the history and the quarantine alike.

Every word or "quoted phrase" must occur in the message's addresses, display name or subject, in any
letter case. `from:`, `to:` and `subject:` tie one to a field.
"""

import re
from typing import NamedTuple

import sqlalchemy as sa

from hamgate.daemon.core.text import one_line

MAX_TERMS = 10
_FIELDS = {"from": "sender", "to": "recipient", "subject": "subject"}
_TERM = re.compile(r"""(?:(from|to|subject):\s*)?(?:["“„«]([^"“”»]*)["“”»]|(\S+))""")
_AROUND_WORDS = '<>"“”„«»,;'
_FOLDED_FROM = {"ss": "ß", "σ": "ς", "i̇": "İ"}
"""Letters that casefold() changes and upper() does not bring back."""
_LETTER = re.compile("|".join([*_FOLDED_FROM, "."]))


class Term(NamedTuple):
    """A word or a phrase, with its case folded, that must occur in a field, or anywhere if that is ""."""

    field: str
    text: str


def search_text(*fields: str) -> str:
    """The value of a row's `search` column."""
    return " ".join(fields).casefold()


def terms_of(text: str, **fields: str) -> list[Term]:
    terms = [
        Term(field or _FIELDS.get(prefix, ""), " ".join(phrase.split()) or word.strip(_AROUND_WORDS) or word)
        for field, typed in [("", text), *fields.items()]
        for prefix, phrase, word in _TERM.findall(one_line(typed).casefold())
    ]
    return [term for term in terms if term.text][:MAX_TERMS]


def matching(table: sa.Table, text: str, **fields: str) -> list[sa.ColumnElement[bool]]:
    """The conditions for a search. `fields` may be sender (envelope, From or name), recipient and subject."""
    terms = terms_of(text, **fields)
    anywhere = [table.c.search.contains(term.text, autoescape=True) for term in terms]
    return anywhere + [_in_field(table, term) for term in terms if term.field]


def _in_field(table: sa.Table, term: Term) -> sa.ColumnElement[bool]:
    """SQL's lower() is quick, but only reliable for ASCII. Other text needs a regular expression."""
    sender = table.c.sender + " " + table.c.from_name + " " + table.c.from_address
    column = sender if term.field == "sender" else table.c[term.field]
    if term.text.isascii() and "ss" not in term.text:
        return sa.func.lower(column).contains(term.text, autoescape=True)
    return column.regexp_match("".join(map(_in_any_case, _LETTER.findall(term.text))))


def _in_any_case(letter: str) -> str:
    forms = {letter, letter.upper(), letter.title(), _FOLDED_FROM.get(letter, letter)}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"
