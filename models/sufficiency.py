"""The one rule for whether a site has enough mail to refit its model."""

from enum import Enum

LEAST_OF_A_CLASS = 5


class Lack(Enum):
    """The class of which there is too little."""

    HAM = "ham"
    SPAM = "spam"


def lacking(good: int, spam: int) -> Lack | None:
    """`good` counts incoming ham, labelled or presumed. Sent mail cannot show what good mail arrives."""
    if spam < LEAST_OF_A_CLASS:
        return Lack.SPAM
    return Lack.HAM if good < LEAST_OF_A_CLASS else None
