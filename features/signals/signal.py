"""What a family says of each of its signals."""

from typing import NamedTuple


class Signal(NamedTuple):
    prior: float
    """The log odds that it adds before any mail is seen. Training changes the size and never the sign."""
    description: str
