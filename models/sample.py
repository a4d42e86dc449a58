"""A labelled message."""

from typing import NamedTuple

from hamgate.features import Context


class Sample(NamedTuple):
    raw: bytes
    spam: bool
    context: Context = Context()
    reporter: str = ""
    """Who gave the label. Empty for an admin, whose weight is not capped."""
    arrived: float = 0.0
    fitted: bool = False
    """Whether the live refit was trained on it."""
    labelled: float = 0.0
    """When the label was given, in seconds since the epoch. A reporter's allowance refills by this clock."""
