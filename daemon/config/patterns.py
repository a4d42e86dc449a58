"""The patterns in a rule's conditions: globs, and regular expressions between slashes.

Each becomes either a literal, which is looked up in a table, or an expression for RE2, which matches in
linear time. Letter case never matters, and a space in a glob stands for any run of white space.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from hamgate.daemon.config.senders import sender_entry
from hamgate.daemon.config.values import address_or_domain

MAX_LENGTH = 2000
MAX_EXPRESSIONS = 10_000
_MAX_INSTRUCTIONS = 5000
_TOKEN = re.compile(r"(?s)\\.|\[!?(?:\w-\w)+\]|\*+|\s+|[sS]{2}(?![sS])|.")
_WILDCARDS = {"*": "(?s:.*)", "?": "(?s:.)"}
_TYPE_NAMES = {"application/x-dosexec": "application/x-msdownload"}


class Expression(str):
    """A regular expression for RE2, as opposed to a literal."""


class Patterns(NamedTuple):
    """The patterns of one condition, of which any one must match."""

    literals: frozenset[str]
    expressions: tuple[str, ...]

    @classmethod
    def of(cls, patterns: Iterable[str]) -> "Patterns":
        given = list(patterns)
        expressions = tuple(dict.fromkeys(str(one) for one in given if isinstance(one, Expression)))
        if len(expressions) > MAX_EXPRESSIONS:
            raise ValueError(f"a condition may have at most {MAX_EXPRESSIONS:,} patterns with wildcards")
        return cls(frozenset(one for one in given if not isinstance(one, Expression)), expressions)


@cache
def re2_options() -> Any:
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = False, False, True
    return options


def composed(text: str) -> str:
    """The text with each accented letter as one character, however the sender's program wrote it."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_literal(text: str) -> str:
    return " ".join(text.casefold().split())


def _is_expression(text: str) -> bool:
    return re.fullmatch(r"(?s)/.+/i?", text) is not None


def _has_wildcards(text: str) -> bool:
    return _is_expression(text) or re.search(r"[*?\\]|\[!?(?:\w-\w)+\]", text) is not None


def _expression(text: str) -> Expression:
    import re2

    expression = text[1 : text.rindex("/")]
    try:
        size = re2.compile(expression, re2_options()).programsize
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"{cause}; look-arounds and back-references are not supported") from None
    if size > _MAX_INSTRUCTIONS:
        raise ValueError("the expression is too large; use smaller repeat counts")
    return Expression(expression)


def _translated(token: str) -> str:
    if token.isspace():
        return r"[\s\p{Zs}]+"
    if token.casefold() == "ss":  # In capitals ß is written SS, and RE2 folds only letter for letter.
        return "(?:ss|ß)"
    if token[0] == "[" and len(token) > 1:
        if any(low > high for low, high in re.findall(r"(\w)-(\w)", token)):
            raise ValueError(f"the range {token} runs backwards")
        return token.replace("!", "^")
    return _WILDCARDS.get(token[0]) or re.escape(token[-1])


def whole(text: str) -> str:
    """A pattern that must match all of a value."""
    if not (text := composed(text.strip())):
        raise ValueError('a pattern cannot be empty; "*" matches anything')
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a pattern may have at most {MAX_LENGTH:,} characters")
    if _is_expression(text):
        return _expression(text)
    if not _has_wildcards(text):
        return as_literal(text)
    tokens = _TOKEN.findall(text)
    # A search already skips over text at either end, and the automaton is smaller without those wildcards.
    start = "" if tokens[0][0] == "*" and tokens.pop(0) else r"\A"
    end = "" if not tokens or (tokens[-1][0] == "*" and tokens.pop()) else r"\z"
    return Expression(start + "".join(map(_translated, tokens)) + end)


def anywhere(text: str) -> str:
    """A pattern that may match any part of a value."""
    pattern = whole(text)
    return pattern if _is_expression(text.strip()) else whole(f"*{text.strip()}*")


def address(text: str) -> str:
    """An address, a domain with its subdomains, a glob, or `<>` for the empty sender of a bounce."""
    if (text := text.strip()) == "<>":
        return text
    if text.startswith("*@") and not _has_wildcards(text[2:]):
        return f"@{address_or_domain(text[2:])}"
    if not _has_wildcards(text):
        return sender_entry(text)
    return whole(text if "@" in text or text[0] in "*/" else f"*@{text}")


def domain(text: str) -> str:
    """A domain with its subdomains, or a glob for a host name."""
    if _has_wildcards(text):
        return whole(text)
    if "@" in (name := address_or_domain(text)) or "." not in name:
        raise ValueError("expected a domain, such as shop.example")
    return name.removeprefix("www.") if name.count(".") > 1 else name


def file_name(text: str) -> str:
    pattern = whole(f"*{text}" if text.startswith(".") else text)
    if not isinstance(pattern, Expression) and "." not in pattern:
        raise ValueError(f'expected a file name; for an ending, write "*.{pattern}"')
    return pattern


def media_type(text: str) -> str:
    pattern = whole(_TYPE_NAMES.get(text.lower(), text))
    if not isinstance(pattern, Expression) and "/" not in pattern and pattern != "program":
        raise ValueError("expected `program`, or a media type such as application/pdf")
    return pattern
