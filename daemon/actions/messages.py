"""Look at one message, whether it is held, in the history or new, and see how it would score today.

What decided the message's fate is stored in its rows. `explain` scores it anew, with the findings of its
arrival, and so shows what has been learned since.
"""

from typing import NamedTuple

from hamgate.daemon.actions import NotFound, people
from hamgate.daemon.core.decision import Decision
from hamgate.daemon.core.disposition import SMTP
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import many_lines, one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.pipeline.settling import points_of, settle
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.features import Mail, parse
from hamgate.models import Reason

PREVIEW_CHARACTERS = 20_000


class Message(NamedTuple):
    """All that is kept of one message, as far as the one who asks may see it."""

    id: str
    events: list[Event]
    """One for each recipient and attempt, oldest first. It is empty once the history has expired."""
    held: list[Held]
    """The rows that are still waiting in the quarantine."""
    deleted: list[Held]
    """The rows that were deleted, and can still be brought back."""
    raw: bytes | None
    """The whole message while the quarantine has it, or else the part that was scored, while that is kept."""

    @property
    def summary(self) -> Event | Held:
        """One row that stands for the message."""
        return self.held[0] if self.held else self.events[-1] if self.events else self.deleted[0]

    @property
    def recipients(self) -> list[Event | Held]:
        """The latest row for each recipient."""
        rows: list[Event | Held] = [*self.deleted, *self.held, *self.events]
        return list({row.recipient: row for row in rows}.values())


class Explanation(NamedTuple):
    """A message as today's model reads it."""

    probability: float
    reasons: list[Reason]
    mail: Mail

    @property
    def text(self) -> str:
        """The start of the text, made safe to show."""
        return many_lines(self.mail.text[:PREVIEW_CHARACTERS])

    @property
    def is_cut(self) -> bool:
        return len(self.mail.text) > PREVIEW_CHARACTERS


class ScoringFailed(HamgateError):
    """A message could not be scored, and the settings say to defer such mail."""


class Trial(NamedTuple):
    """What the listeners would do with a message for one recipient."""

    decision: Decision
    outcome: str
    """This is delivered, held or rejected."""
    points: float
    reasons: list[Reason]


def find(installation: Installation, name: str, *, owner: str | None = None) -> Message:
    """Find a message by its id in X-Hamgate and the history, or by the id of a held row."""
    if owner is not None:
        people.catch_up(installation)
    store = installation.store
    rows = store.quarantine.find(name, owner=owner)
    message = rows[0].message if rows else name.strip().lower()
    events = store.history.get(message, owner=owner)
    held = [row for row in rows if row.state in ("held", "releasing")]
    deleted = [row for row in rows if row.state == "deleted"]
    if not (events or held or deleted):
        raise NotFound(f"no message has the id {one_line(name, 40)}")
    raw = store.quarantine.raw([*held, *deleted][0]) if held or deleted else store.history.copy(message)
    return Message(message, events, held, deleted, raw)


def explain(installation: Installation, message: Message, limit: int = 12) -> Explanation | None:
    """Return None once the message's text is no longer kept."""
    if message.raw is None:
        return None
    model, row = installation.screener.model, message.summary
    mail = parse(message.raw, installation.settings.context(row.sender, row.findings))
    return Explanation(
        model.probability(mail, owner=row.owner), model.explain(mail, limit, owner=row.owner), mail
    )


def try_message(
    installation: Installation, sender: str | None, recipient: str, raw: bytes, reasons: int
) -> Trial:
    """Decide as the SMTP listener would, but look nothing up, deliver nothing and store nothing."""
    screener = installation.screener
    screened = screener.screen(Envelope(sender, [recipient]), raw)
    deliveries, outcomes = settle(screened, screener.settings, SMTP)
    [decision] = screened.decisions
    outcome = "delivered" if deliveries else outcomes[recipient].kind
    if outcome == "deferred":
        raise ScoringFailed(
            "the message could not be scored, so it would be deferred; the log has the details"
        )
    explained = (
        screener.model.explain(screened.mail, reasons, owner=decision.owner)
        if reasons and screened.score
        else []
    )
    return Trial(decision, outcome, deliveries[0].points if deliveries else points_of(decision), explained)
