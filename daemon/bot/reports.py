"""Mail that someone forwards as spam or as good mail. Nothing in it is ever read as a command."""

import re

from hamgate.daemon.actions import labels
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.parts import Body
from hamgate.daemon.bot.reply import title_of
from hamgate.daemon.bot.turn import Turn
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import counted
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.store.history import Event
from hamgate.features import Mail, excerpt

MAX_ATTACHED, MAX_CHOICES = 500, 10
HOW = (
    "Please forward it as an attachment. Gmail: More, Forward as attachment. Outlook and Apple Mail: "
    "Forward as Attachment. Thunderbird: Message, Forward As, Attachment."
)
_FROM_LINE = re.compile(r"(?im)^[> *]*+(?:from|von|de|da|van|från|fra|od)[ \xa0]?:(.{0,400})")
_ADDRESS = re.compile(r"(?<![\w.+='-])[\w.+='-]++@[\w.-]++")
_FORWARD_MARK = re.compile(r"(?i)^\s*+\[?(?:fwd?|wg|tr|rv|enc|vs|vb|pd|i|doorst) ?:\s*+")


def read_report(kind: str, mail: Mail, body: Body) -> Command:
    """`kind` is "spam" or "ham". For an inline forward, the words are what may identify the original."""
    if len(body.attached) > MAX_ATTACHED:
        return Command("too much")
    if body.attached:
        return Command("report", (kind,), tuple(map(excerpt, body.attached)))
    named = (
        f"{mail.header('References')} {mail.header('In-Reply-To')} {mail.header('X-Forwarded-Message-Id')}"
    )
    message_id = "".join(re.findall(r"<[^<>\s]++>", named)[-1:])
    line = _FROM_LINE.search(mail.text)
    author = "".join(_ADDRESS.findall(line[1])[-1:]).lower() if line else ""
    return Command("forwarded", (kind, message_id, author, _FORWARD_MARK.sub("", mail.own_subject)))


def _name(kind: str) -> str:
    return "spam" if kind == "spam" else "good mail"


def report(turn: Turn, command: Command) -> None:
    [kind], owner = command.words, turn.owner or ""
    lessons = [Lesson(raw, kind == "spam", owner=owner) for raw in command.attached]
    taught = turn.installation.learn(lessons, owner, sync=False)
    turn.learned(taught.ids)
    lines = [f"Thank you. The filter has learned from {counted(taught.new, 'message')} of {_name(kind)}."]
    if rest := taught.read - taught.new:
        lines.append(
            f"I passed over {counted(rest, 'message')} that it already knew, or that I wrote myself."
        )
    turn.say(" ".join(lines))


def forwarded(turn: Turn, command: Command) -> None:
    """An inline forward has lost its headers, so the filter learns from its own copy of the original."""
    kind, *clues = command.words
    found = _originals(turn, *clues)
    if not found:
        return turn.say(f"I could not tell which message that was. {HOW}")
    if len(found) > 1:
        choices = [(event, event.outcome) for event in found[:MAX_CHOICES]]
        return turn.show(f"That matches several messages. Say which, as in `{kind} 1`.", choices)
    if not turn.installation.store.history.copy(found[0].id) and found[0].outcome != "held":
        raise HamgateError(f"I no longer have the original of {title_of(found[0])}. {HOW}")
    turn.learned(labels.label(turn.installation, found[0].id, kind == "spam", owner=turn.owner, sync=False))
    return turn.say(f"Thank you. The filter has learned that {title_of(found[0])} is {_name(kind)}.")


def _originals(turn: Turn, message_id: str, author: str, subject: str) -> list[Event]:
    """Some programs name the thread's previous message rather than this one, so the author must agree."""

    def search(text: str, **fields: str) -> list[Event]:
        events = turn.installation.store.history.search(text, owner=turn.owner, limit=200, offset=0, **fields)
        return [e for e in events if e.outcome != "deferred" and author in ("", e.from_address)]

    found = [e for e in search(message_id) if e.message_id == message_id] if message_id else []
    if not found and author:
        found = [e for e in search("", sender=author, subject=subject) if _same(e.subject, subject)]
    return list({event.id: event for event in found}.values())


def _same(original: str, forwarded: str) -> bool:
    """A forward's subject may have lost a leading "Re:", or a filter's tag."""
    whole, part = (" ".join(text.casefold().split()) for text in (original, forwarded))
    lost = whole.removesuffix(part)
    return whole.endswith(part) and re.fullmatch(r"(?:\w{1,4}: ?|\[[^\]]*\] ?)*", lost) is not None
