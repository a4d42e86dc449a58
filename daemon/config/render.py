"""Write config.yaml from the declarations: every setting, with its help, at its default."""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise

from hamgate.daemon.config.settings import NEED_RESTART, Settings
from hamgate.daemon.config.values import Section


def default_config() -> str:
    title = (
        "hamgate: every setting, at its default. Edits apply within two seconds, except to "
        f"{', '.join(NEED_RESTART)} and web.listen, which need a restart. "
        "`hamgate config check` tests this file."
    )
    return "\n".join([*_comment(title, ""), *_lines(Settings, "")]) + "\n"


def _comment(text: str, indent: str) -> list[str]:
    prefix = f"{indent}# "
    return textwrap.wrap(" ".join(text.split()), 100, initial_indent=prefix, subsequent_indent=prefix)


def _help(section: type[Section]) -> dict[str, str]:
    """Field docstrings. Read here, since pydantic would parse the source at every start."""
    definition = ast.parse(inspect.getsource(section)).body[0]
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): ast.literal_eval(after.value)
        for field, after in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def _lines(section: type[Section], indent: str) -> Iterator[str]:
    helps = _help(section)
    for name, field in section.model_fields.items():
        if not indent:
            yield ""
        yield from _comment(helps.get(name, ""), indent)
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield f"{indent}{name}:"
            yield from _lines(field.annotation, indent + "  ")
        else:
            bare = isinstance(field.default, str) and re.fullmatch(r"[\w.][\w./: -]*", field.default)
            yield f"{indent}{name}: {field.default if bare else json.dumps(field.default)}"
