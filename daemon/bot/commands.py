"""A command: what the bot is to do, however the person put it. `understanding` makes them."""

import base64
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_CHARACTERS, MAX_COMMANDS, MAX_TARGETS = 8000, 50, 1000
ABOUT_MESSAGES = frozenset(["release", "why", "show", "spam", "ham", "delete", "undelete"])
ABOUT_SENDERS = frozenset(["allow", "block", "unlist"])
DRASTIC = frozenset(["delete", "block"])
READ_ONLY = frozenset(
    ["list", "find", "why", "show", "settings", "help", "status", "threshold", "rules", "campaigns"]
)
_SENDER = re.compile(r"(?:[^@]*+@|\*\.)?[\w-]++(?:\.[\w-]++)*\.[^\W\d][\w-]++")


class Command(NamedTuple):
    """One thing to do."""

    verb: str
    words: tuple[str, ...] = ()
    """Message numbers, ids, senders or values, as the verb needs."""
    attached: tuple[bytes, ...] = ()
    """The messages of a report."""
    ask: bool = False
    """Whether the person must say `yes` first."""
    person: str = ""
    """The person for whom an admin gives it."""

    def __str__(self) -> str:
        return " ".join([self.verb, *self.words])


UNPROVEN = Command("unproven")
"""Stands first among waiting commands that a forger may have sent. Only a plain yes confirms those."""


def is_sender(word: str) -> bool:
    return len(word) <= 320 and _SENDER.fullmatch(word) is not None


def pack(commands: Sequence[Command]) -> str | None:
    """The form in which commands are stored while they wait for a `yes`."""
    plain = [
        [c.verb, c.words, [base64.b64encode(raw).decode() for raw in c.attached], c.person] for c in commands
    ]
    return json.dumps(plain) if plain else None


def unpack(packed: str | None) -> list[Command]:
    return [
        Command(verb, tuple(words), tuple(map(base64.b64decode, attached)), person="".join(person))
        for verb, words, attached, *person in json.loads(packed or "[]")
    ]
