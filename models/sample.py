"""A labelled message, as bytes and as numbers."""

from typing import NamedTuple

import numpy as np

from hamgate.features import Context, parse
from hamgate.features.grams import Slots
from hamgate.models.columns import NO_SLOTS, Row, encode


class Sample(NamedTuple):
    """A message with a label that someone gave it."""

    raw: bytes
    spam: bool
    context: Context = Context()
    reporter: str = ""
    """Who gave the label. It is empty for an admin, whose labels need no support."""
    arrived: float = 0.0
    fitted: bool = False
    """Whether the live refit was trained on it."""
    label: int = 0
    """The label's id. Later labels have higher ids."""
    outgoing: bool = False
    """Whether one of the site's own people sent it. Only the text of such mail is learned."""


class Example(NamedTuple):
    """A sample as numbers. The other fields are those of `Sample`."""

    row: Row
    spam: bool
    reporter: str = ""
    arrived: float = 0.0
    fitted: bool = False
    label: int = 0
    outgoing: bool = False
    addressing: Slots = NO_SLOTS
    """The header grams of a spam's To and Cc. They prove nothing, since good mail has them too."""


def example_of(sample: Sample, features: str = "full") -> Example:
    mail = parse(sample.raw, sample.context)
    row, addressing = encode(mail, features), NO_SLOTS
    if sample.spam:
        mail.fields = {name: values for name, values in mail.fields.items() if name not in ("to", "cc")}
        addressing = np.setdiff1d(row.header, encode(mail, features).header, assume_unique=True)
    return Example(row, sample.spam, *sample[3:], addressing)
