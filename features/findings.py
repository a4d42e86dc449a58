"""What was looked up about a message when it arrived.

Findings are stored with the message, so that training and explaining see what scoring saw. Every field
has a default that means "not checked", so findings stored by an earlier release still load.
"""

import json
from typing import NamedTuple


class Listing(NamedTuple):
    """A hit on a DNS list. The name never holds text from the message."""

    name: str
    description: str
    weight: float
    """The log odds that the hit adds to the score."""


class Findings(NamedTuple):
    """The results of the checks for one message."""

    aligned: bool | None = None
    """Whether SPF or DKIM proved the domain in From. It is None if that could not be checked."""
    listings: tuple[Listing, ...] = ()
    virus: str = ""
    """The name that the virus scanner gave, if it found one."""

    def to_json(self) -> str:
        """The fields that differ from their defaults, or "" if none does."""
        if self == NO_FINDINGS:
            return ""
        defaults = self._field_defaults
        return json.dumps({name: value for name, value in self._asdict().items() if value != defaults[name]})

    @classmethod
    def from_json(cls, text: str) -> "Findings":
        if not text:
            return NO_FINDINGS
        values = json.loads(text)
        values["listings"] = [Listing(*listing) for listing in values.get("listings", ())]
        return cls._make(_frozen(values.get(name, default)) for name, default in cls._field_defaults.items())


def _frozen(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


NO_FINDINGS = Findings()
