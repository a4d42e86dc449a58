"""Look at one message, held or in the history, and say why it got its verdict."""

from typing import NamedTuple

from hamgate.daemon.actions import NotFound
from hamgate.daemon.core.text import many_lines, one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.features import parse
from hamgate.models import Reason

PREVIEW_CHARACTERS = 20_000


class Message(NamedTuple):
    id: str
    events: list[Event]
    """One for each recipient and attempt. Empty if the history has expired."""
    held: list[Held]
    """The rows that are still waiting."""
    raw: bytes | None
    """The whole message while it is held, else the part that was scored, while that is kept."""

    @property
    def summary(self) -> Event | Held:
        """Either has at, sender, recipient, owner, from_address, subject, probability, rule and size."""
        return self.held[0] if self.held else self.events[-1]


class Explanation(NamedTuple):
    probability: float
    """By today's model, which may have learned since the verdict."""
    reasons: list[Reason]
    text: str


def find(installation: Installation, name: str, *, owner: str | None = None) -> Message:
    """By the id in X-Hamgate and the history, or by the id of a held row."""
    rows = installation.store.quarantine.find(name, owner=owner)
    message = rows[0].message if rows else name.strip().lower()
    events = installation.store.history.get(message, owner=owner)
    held = [row for row in rows if row.state in ("held", "releasing")]
    if not events and not held:
        raise NotFound(f"no message has the id {one_line(name, 40)}")
    raw = installation.store.quarantine.raw(held[0]) if held else installation.store.history.copy(message)
    return Message(message, events, held, raw)


def explain(installation: Installation, message: Message, limit: int = 12) -> Explanation | None:
    """None once the message's text is no longer kept."""
    if message.raw is None:
        return None
    model = installation.screener.model
    mail = parse(message.raw, installation.settings.context(message.summary.sender))
    text = many_lines(mail.text[:PREVIEW_CHARACTERS])
    return Explanation(model.probability(mail), model.explain(mail, limit), text)
