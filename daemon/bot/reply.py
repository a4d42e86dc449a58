"""What the bot says, as plain data that any channel can show. Text from mail is made inert here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hamgate.daemon.actions.reasons import plain_reasons
from hamgate.daemon.core.language import Language
from hamgate.daemon.core.text import one_line
from hamgate.daemon.store.bot_digests import Entry
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held

Row = Held | Event | Entry
"""A stored message, for one recipient."""


class Item(NamedTuple):
    """A numbered message. Its fields are the keys of an item in `hamgate chat --json`."""

    number: int
    id: str
    at: float
    sender: str
    subject: str
    probability: float | None
    state: str
    """What became of it, as `Event.fate` names it."""
    note: str = ""
    """The main reason why it is held."""
    recipient: str = ""
    """This is empty when it is the reader's own address."""
    name: str = ""
    """The sender's display name."""
    shared: bool = False
    """Whether other people read the recipient's mail too."""
    needs_admin: bool = False
    """Whether the reader may not release it."""

    @classmethod
    def of(cls, number: int, row: Row, reader: str | None, _: Language) -> "Item":
        state = state_of(row)
        note = plain_reasons(row.cause, row.reasons, _, flagged=True, limit=1)[0] if state == "held" else ""
        recipient = "" if row.recipient == reader else inert(row.recipient)
        about = sender_of(row, _), subject_of(row, _), row.probability, state
        return cls(number, row.id, row.at, *about, inert(note, 400), recipient, inert(row.from_name, 60))


class Section(NamedTuple):
    """A paragraph, and the messages that are listed under it. Commands in the text stand in `backticks`."""

    text: str
    items: Sequence[Item] = ()


class Reply(NamedTuple):
    """A digest or an answer."""

    sections: Sequence[Section]
    language: Language
    page: str
    """The stored page that gives this reply's numbers their meaning."""

    def record(self) -> dict[str, Any]:
        """The reply as JSON can hold it."""
        sections = [{"text": s.text, "items": [item._asdict() for item in s.items]} for s in self.sections]
        return {"sections": sections}


def state_of(row: Row) -> str:
    return row.fate if isinstance(row, Event) else "held" if row.state == "releasing" else row.state


def inert(text: str, limit: int = 100) -> str:
    """A stranger's text on one short line, with its URLs broken so that they do not become links."""
    text = " ".join(one_line(text, 4 * limit).split())
    text = text.replace("://", "[:]//").replace("www.", "www[.]").replace("`", "'")
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def sender_of(row: Row, _: Language) -> str:
    return inert(row.from_address or row.sender) or _("(no sender)")


def subject_of(row: Row, _: Language) -> str:
    return inert(row.subject) or _("(no subject)")


def title_of(row: Row, _: Language) -> str:
    return _("“{subject}” from {sender}", subject=subject_of(row, _), sender=sender_of(row, _))
