"""What the bot says, as plain data that any channel can show."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hamgate.daemon.core.text import one_line
from hamgate.daemon.store.bot_digests import Story
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held

Seen = Held | Event | Story


class Item(NamedTuple):
    """A numbered message."""

    number: int
    id: str
    at: float
    sender: str
    subject: str
    probability: float | None
    state: str
    """held, delivered, released and so on."""
    note: str = ""
    recipient: str = ""
    """Empty when it is the reader's own address."""

    @classmethod
    def of(cls, number: int, seen: Seen, state: str, reader: str | None) -> "Item":
        note = "blocked sender" if seen.cause.kind == "block" else ""
        recipient = "" if seen.recipient == reader else inert(seen.recipient)
        about = sender_of(seen), subject_of(seen), seen.probability
        return cls(number, seen.id, seen.at, *about, state, note, recipient)


class Section(NamedTuple):
    text: str
    items: Sequence[Item] = ()


class Reply(NamedTuple):
    sections: Sequence[Section]
    page: str = ""
    """The stored page that gives this reply's numbers their meaning."""

    def record(self) -> dict[str, Any]:
        """As JSON can hold it."""
        sections = [{"text": s.text, "items": [item._asdict() for item in s.items]} for s in self.sections]
        return {"sections": sections}


def inert(text: str, limit: int = 100) -> str:
    """A stranger's text on one short line, with its URLs broken so that they do not become links."""
    text = " ".join(one_line(text).split()).replace("://", "[:]//").replace("www.", "www[.]")
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def sender_of(seen: Seen) -> str:
    return inert(seen.from_address or seen.sender) or "(no sender)"


def subject_of(seen: Seen) -> str:
    return inert(seen.subject) or "(no subject)"


def title_of(seen: Seen) -> str:
    return f"“{subject_of(seen)}” from {sender_of(seen)}"
