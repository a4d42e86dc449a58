"""What a command is carried out in: who is speaking, what their numbers mean, and the reply so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from hamgate.daemon.actions import NotFound, messages, people, quarantine
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.reply import Item, Row, Section, inert
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.language import Language
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot_conversations import Page
from hamgate.daemon.store.database import StoreError
from hamgate.daemon.store.quarantine import Held


class Speaker(NamedTuple):
    """Someone whose authority a channel has established."""

    name: str
    """Whose conversation this is: an address, "terminal" or "slack:U123"."""
    owner: str | None
    """The person whose mail they see, or None for the whole site's."""
    admin: bool = False
    waits: bool = True
    """Whether an answer may take minutes without holding up anyone else's."""


class Target(NamedTuple):
    """A message or a sender that a command is about."""

    label: str
    """The number, id or sender as the speaker gave it."""
    id: str


class Declined(HamgateError):
    """A command cannot be carried out. The text is a whole sentence in the speaker's language."""


@dataclass
class Context:
    """The state of one answer."""

    installation: Installation
    speaker: Speaker
    page: Page | None
    """What the speaker is answering. Numbers keep this meaning until the answer is done."""
    language: Language
    sections: list[Section] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    """The ids of the messages that the answer numbers."""
    shown: list[str] = field(default_factory=list)
    """The held rows that may expire once the answer is out."""
    focus: list[str] = field(default_factory=list)
    """The numbers that "it" will mean in the next message."""
    pending: list[Command] = field(default_factory=list)
    """What `yes` would do."""
    undo_steps: list[Any] = field(default_factory=list)
    """How to reverse the command in hand, in the form that `undo` reads."""
    has_learned: bool = False
    acting_for: str = ""
    """The person for whom an admin gives the command in hand."""

    @property
    def owner(self) -> str | None:
        return self.acting_for or self.speaker.owner

    @cached_property
    def numbered(self) -> dict[str, str]:
        return {str(number): name for number, name in enumerate(self.page.ids if self.page else [], 1)}

    def say(self, text: str) -> None:
        self.sections.append(Section(text))

    def ask(self, command: Command) -> None:
        """Keep a command for the speaker's `yes`. The caller says what the question is."""
        self.pending.append(command._replace(ask=False, person=self.acting_for))

    def show(self, text: str, rows: Sequence[Row]) -> list[Item]:
        """Number these messages for the speaker's next message."""
        installation, owner = self.installation, self.owner
        others = {row.owner for row in rows if owner and row.owner != owner}
        owners = people.owners_of(installation, others, people.RECENT_SECONDS)
        items = [
            Item.of(number, row, owner, self.language)._replace(
                shared=row.owner in owners and owners[row.owner].shared,
                needs_admin=bool(owner)
                and isinstance(row, Held)
                and quarantine.needs_admin(installation, row.cause),
            )
            for number, row in enumerate(rows, len(self.listed) + 1)
        ]
        self.listed += [item.id for item in items]
        if not self.acting_for:  # A release that was refused waits until an admin has seen it.
            self.shown += [row.id for row in rows if isinstance(row, Held) and not (owner and row.refusal)]
        self.sections.append(Section(text, items))
        return items

    def learned(self, labels: list[int]) -> None:
        self.has_learned = True
        self.undo_steps.append(["labels", labels])

    def message(self, target: Target) -> messages.Message:
        return messages.find(self.installation, target.id, owner=self.owner)

    def targets(self, command: Command) -> list[Target]:
        """A number that is not on the list stops the whole command."""
        _, numbered = self.language, self.numbered
        for word in command.words:
            if word.isdecimal() and len(word) <= 4 and word not in numbered:
                if not numbered:
                    raise Declined(_("There is no message {number}. Say `list` for a new list.", number=word))
                raise Declined(
                    _(
                        "There is no message {number}: the list goes up to {last}.",
                        number=word,
                        last=len(numbered),
                    )
                )
        self.focus = [word for word in command.words if word in numbered]
        return [Target(inert(word, 320), numbered.get(word, word)) for word in dict.fromkeys(command.words)]

    def each(self, command: Command, act: Callable[[Target], str]) -> None:
        """Act on each of a command's targets. One that fails does not stop the others."""
        lines = []
        for target in self.targets(command):
            try:
                lines.append(act(target))
            except StoreError:
                raise
            except HamgateError as error:
                lines.append(self.failure(target, error))
        self.say("\n".join(lines))

    def failure(self, target: Target, error: HamgateError) -> str:
        """Say truly why nothing was done to a message."""
        _, number = self.language, target.label
        match error:
            case Declined():
                return str(error)
            case quarantine.AlreadyReleased() if error.entry.changed_by not in ("", self.owner):
                person = inert(error.entry.changed_by)
                return _("Message {number} was already released by {person}.", number=number, person=person)
            case quarantine.AlreadyReleased():
                return _("Message {number} was already released.", number=number)
            case quarantine.AdminOnly():
                return _("Message {number} is still held: only an admin can release it.", number=number)
            case quarantine.ReleaseRefused():
                return _(
                    "Message {number} is still held: the mail server refused it. The admins will be told.",
                    number=number,
                )
            case quarantine.ReleaseDeferred():
                return _(
                    "Message {number} is still held: the mail server cannot take it now. Try again later.",
                    number=number,
                )
            case NotFound():
                return _("I cannot find message {number}. It may have expired.", number=number)
        return _("Nothing was done about {number}: {problem}.", number=number, problem=inert(str(error), 400))
