"""One turn of a conversation: who is speaking, what their numbers mean, and the reply so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hamgate.daemon.actions import NotFound
from hamgate.daemon.actions.quarantine import AlreadyReleased
from hamgate.daemon.bot.commands import Command, is_sender
from hamgate.daemon.bot.reply import Item, Section, Seen
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.store.bot import Page
from hamgate.daemon.store.database import StoreError


class Speaker(NamedTuple):
    """Someone whose authority a channel has established."""

    name: str
    """Whose conversation this is: an address, "terminal", "slack:U123"."""
    owner: str | None
    """Whose mail they see; None is the whole site's."""
    admin: bool = False
    waits: bool = True
    """Whether an answer may take minutes without holding up anyone else's."""


class Target(NamedTuple):
    label: str
    """As it was typed: a number, an id or a sender."""
    id: str


@dataclass
class Turn:
    installation: Installation
    speaker: Speaker
    page: Page | None
    """What the speaker is answering. Numbers keep this meaning throughout the turn."""
    sections: list[Section] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    """Held rows that the reply lists."""
    pending: list[Command] = field(default_factory=list)
    """What `yes` would do."""
    steps: list[Any] = field(default_factory=list)
    """How to undo the command in hand: see `undoing`."""
    taught: bool = False

    @property
    def owner(self) -> str | None:
        return self.speaker.owner

    def say(self, text: str) -> None:
        self.sections.append(Section(text))

    def show(self, text: str, rows: Sequence[tuple[Seen, str]]) -> None:
        """Number these messages, each with its state, for the speaker's next turn."""
        first = len(self.listed) + 1
        items = [Item.of(n, seen, state, self.owner) for n, (seen, state) in enumerate(rows, first)]
        self.listed += [item.id for item in items]
        self.shown += [item.id for item in items if item.state == "held"]
        self.sections.append(Section(text, items))

    def learned(self, labels: list[int]) -> None:
        self.taught = True
        self.steps.append(["labels", labels])

    def each(self, command: Command, act: Callable[[Target], str]) -> None:
        """Act on each of a command's targets. One that fails does not stop the others."""
        targets = self._targets(command)
        self.say("\n".join(self._outcome(act, target) for target in targets))

    def _outcome(self, act: Callable[[Target], str], target: Target) -> str:
        try:
            return act(target)
        except StoreError:
            raise
        except AlreadyReleased:
            return f"Message {target.label} was already released."
        except NotFound:
            return f"I cannot find message {target.label}. It may have expired or been deleted."
        except HopError:
            return f"Message {target.label} is still held: the mail server is unavailable. Try again later."
        except HamgateError as error:
            return f"{target.label}: {error}."

    def _targets(self, command: Command) -> list[Target]:
        ids = self.page.ids if self.page else []
        numbered = {str(number): name for number, name in enumerate(ids, 1)}
        if not command.words or ("it" in command.words and len(ids) != 1):
            raise HamgateError(f"say which message, as in `{command.verb} 1`")
        targets = []
        for word in command.words:
            if word == "all":
                targets += [Target(*pair) for pair in numbered.items() if self._is_held(pair[1])]
            elif word == "it":
                targets.append(Target("1", ids[0]))
            elif word in numbered or is_sender(word) or len(word) > 4:
                targets.append(Target(word, numbered.get(word, word)))
            else:
                known = f"the list goes up to {len(ids)}" if ids else "say `list` for a fresh list"
                raise HamgateError(f"there is no message {word}: {known}")
        if not targets:
            raise HamgateError("nothing on that list is held; say `list` for a fresh one")
        return list(dict.fromkeys(targets))

    def _is_held(self, name: str) -> bool:
        return any(
            row.state == "held" for row in self.installation.store.quarantine.find(name, owner=self.owner)
        )
