"""What the readers of other filters' files have in common."""

import re
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Format(StrEnum):
    """The kinds of file that can be read."""

    SPAMASSASSIN = "spamassassin"
    RSPAMD = "rspamd"
    POSTFIX = "postfix"


class Options(NamedTuple):
    """What the admin says of the files. What is left out is told from each file's name and lines."""

    format: Format | None = None
    meaning: str | None = None
    condition: str | None = None


class Item(NamedTuple):
    """One line of a file, or one of several entries on it, and what it means."""

    file: Path
    number: int
    text: str
    meaning: str = ""
    """It is allow, block, or a rule's `then`. It is empty for a line that only belongs to the rule `name`."""
    condition: str = ""
    """The name of a condition, or of a header field followed by a colon."""
    pattern: str = ""
    name: str = ""
    """The name of the rule that it becomes part of. Without one, the file's name serves."""
    negated: bool = False
    problem: str = ""
    """Why the line cannot be taken."""


def words_in(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))


def is_network(text: str) -> bool:
    return re.fullmatch(r"(?i)\[?(?:[\d.]+|[\da-f]*:[\da-f:.]*)\]?(?:/\d+)?", text) is not None


def header_condition(name: str) -> str:
    return "subject" if name.lower() == "subject" else f"{name}:"


def expression(body: str, flags: str) -> str:
    """A Perl expression as a rule's pattern. Ours ignore letter case unless they say otherwise."""
    if unknown := set(flags) - set("imsugo"):
        raise ValueError(f"the flag {min(unknown)} is not supported")
    if re.search(r"\\x[89a-fA-F]", body):
        raise ValueError("it matches raw bytes, and rules match decoded text")
    modes = "".join(flag for flag in "ms" if flag in flags) + ("" if "i" in flags else "-i")
    return f"/(?{modes}:{body})/" if modes else f"/{body}/"
