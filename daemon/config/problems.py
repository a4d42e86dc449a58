"""Say what is wrong with a config or a rule in words that name the line, the cause and the usual cure.

A secret's value is never quoted.
"""

import difflib
import re
from collections.abc import Mapping
from typing import Any

import yaml

from hamgate.daemon.config.rules import Conditions, Rule
from hamgate.daemon.config.settings import OwnPolicy, Settings
from hamgate.daemon.config.values import Section

_SECRET = ("password", "secret", "token", "database", "webhook")

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""
Lines = dict[Place, int]


def section_at(place: Place) -> type[Section] | None:
    if place[:1] == ("rules",):
        return Rule if len(place) == 2 else Conditions if len(place) == 3 else None
    section: Any = Settings
    if place[:1] == ("policy",) and len(place) > 1:
        section, place = OwnPolicy, place[2:]
    for name in place:
        field = section.model_fields.get(name)
        section = field and field.annotation
        if not (isinstance(section, type) and issubclass(section, Section)):
            return None
    found: type[Section] = section
    return found


def syntax_problem(error: yaml.MarkedYAMLError, data: bytes) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    text = b"".join(data.splitlines()[line : line + 1])
    problem = f"line {line + 1}: {error.problem}"
    if error.context_mark and error.context_mark.line != line:
        problem += f", {error.context} that starts on line {error.context_mark.line + 1}"
    if text.lstrip(b" ").startswith(b"\t"):
        return f"{problem}; indent with spaces, not tabs"
    if text.startswith(b"```"):
        return f"{problem}; remove the ``` lines that came with the pasted text"
    if nbsp := re.search(rb"(?m)(?:^ *|:)\xc2\xa0", data):
        place = data.count(b"\n", 0, nbsp.end()) + 1
        return f"{problem}; line {place} has a no-break space, so type a plain one there"
    if any(mark in text for mark in (b": *", b": @", b": [:", b"[*", b", *", b"- *")):
        return f"{problem}; put a value that starts with *, @ or [ in quotes"
    if "mapping values" in problem or "document start" in problem:
        return f"{problem}; check the indentation, and start any title or note above with #"
    return problem


def value_problem(problem: Mapping[str, Any], lines: Lines, root: Place) -> str:
    place: Place = (*root, *(part for part in problem["loc"] if part != "[key]"))
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        fields = getattr(section_at(place[:-1]), "model_fields", {})
        known = [field.alias or name for name, field in fields.items()]
        close = difflib.get_close_matches(str(place[-1]), known, 1)
        cause = f"unknown setting; did you mean '{close[0]}'?" if close else "unknown setting"
        if str(place[-1]).isdecimal():
            cause = "inside { }, a comma separates settings; write decimals with a point"
    elif problem["type"] == "missing":
        cause = "is missing"
    elif problem["type"] == "model_type":
        cause = "expected a group of `name: value` settings, with a space after each colon"
    elif isinstance(problem["input"], str) and not any(word in str(place) for word in _SECRET):
        cause += f" (got {problem['input'][:80]!r})"
    anchor = place or (cause.split()[0].rstrip(":"),)  # a conflict between settings starts with a name
    line = next((lines[anchor[:n]] for n in range(len(anchor), 0, -1) if anchor[:n] in lines), 1)
    name = ".".join(part for part in place[len(root) :] if isinstance(part, str))
    return f"line {line}: {name}: {cause}" if name else f"line {line}: {cause}"
