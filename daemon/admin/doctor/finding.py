"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "warning", "problem"]
    """A problem stops, bounces or exposes mail."""
    text: str
    advice: str = ""
