"""What the page after an action says about it.

A notice travels in a signed cookie, so any node can show it, and only to the person who acted.
"""

from collections.abc import Sequence
from typing import NamedTuple

from itsdangerous import BadData, URLSafeSerializer

MOST_BYTES = 2800
"""A proxy such as nginx takes 4,096 bytes for all the headers of a response."""


class Offer(NamedTuple):
    """A button for the next step, such as an undo, with the path and the fields of its form."""

    caption: str
    path: str
    fields: dict[str, str]


class Notice(NamedTuple):
    """The result of one form."""

    text: str = ""
    """What was done."""
    problems: Sequence[str] = ()
    """What was not done, and why."""
    offer: Offer | None = None
    ticks: Sequence[str] | None = None
    """After an action on the ticked rows, those that stay ticked because it failed for them."""
    acted: Sequence[str] = ()
    """After a button that names its own rows, those rows. Their ticks are removed."""


def pack(notice: Notice, secret: str) -> str:
    """A notice that would be too large loses its ids first, and then its last problems."""
    serializer = URLSafeSerializer(secret)
    if len(serializer.dumps(notice)) > MOST_BYTES:
        notice = notice._replace(offer=None, ticks=notice.ticks and (), acted=())
    while len(packed := serializer.dumps(notice)) > MOST_BYTES:
        notice = notice._replace(text=notice.text[:400], problems=notice.problems[:-1])
    return packed


def unpack(cookie: str, secret: str) -> Notice | None:
    try:
        return Notice(*URLSafeSerializer(secret).loads(cookie))
    except BadData:
        return None
