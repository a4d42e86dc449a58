"""What is to be done with one message. The pipeline settles it, and a listener only translates it."""

from typing import Literal, NamedTuple

from hamgate.daemon.core import stamp
from hamgate.daemon.core.decision import Decision


class Abilities(NamedTuple):
    """What the protocol that brought a message lets us do with it."""

    can_hold: bool = True
    """Whether we can take the message away from the client, for the quarantine or for the bot."""
    one_copy: bool = False
    """Whether all the recipients who get the message must get the same headers."""
    one_reply: bool = True
    """Whether a single reply covers all the recipients."""


SMTP = Abilities()
LMTP = Abilities(one_reply=False)
MILTER = Abilities(one_copy=True)
SPAMD = Abilities(can_hold=False, one_copy=True)


class Outcome(NamedTuple):
    """What became of a message for one recipient."""

    kind: Literal["delivered", "held", "rejected", "deferred", "refused", "scored", "for_bot"]
    """We "rejected" it, or the next hop "refused" it. A client keeps a message that is only "scored"."""
    reply: str = "250 2.0.0 Ok"
    """The SMTP reply that says so. It never holds details of our own faults."""
    detail: str = ""
    """A note for the history."""

    @classmethod
    def local_fault(cls, detail: str = "") -> "Outcome":
        return cls("deferred", "451 4.3.0 Local problem; try again later", detail)


class Delivery(NamedTuple):
    """One copy of a message to pass on, with the edits to its header."""

    recipients: list[str]
    decision: Decision
    """The decision that the headers report."""
    points: float
    """The score as SpamAssassin's clients expect it. It is 0 in shadow mode."""
    headers: str
    """The fields to put in front of the message, each ending in CRLF."""
    subject_tag: str | None
    rename: bool
    """Whether to rename the verdict fields that the message came with."""
    forged_results: tuple[int, ...] = ()
    """Which Authentication-Results fields to rename, counting from 1."""

    def apply(self, raw: bytes) -> stamp.Pieces:
        return stamp.stamp(
            raw, self.headers, self.subject_tag, rename=self.rename, forged_results=self.forged_results
        )


class Disposition(NamedTuple):
    """Each recipient is either in one of the deliveries or among the outcomes."""

    deliveries: list[Delivery]
    outcomes: dict[str, Outcome]
    """The recipients who are dealt with already. A listener adds the others as it delivers to them."""
