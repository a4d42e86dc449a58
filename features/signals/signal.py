"""What a family says of each of its signals."""

from typing import NamedTuple

DECISIVE = 4.0
"""A signal with this prior or more is meant to flag a message by itself."""


class Signal(NamedTuple):
    """A named finding's weight before training, and the sentence that tells a reader what it means."""

    prior: float
    """The log odds that it adds before any mail is seen. Training changes the size and never the sign."""
    description: str
