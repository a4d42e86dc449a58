"""The commands about messages: list, find, why, release, spam, ham and delete."""

from hamgate.daemon.actions import NotFound, labels, messages, quarantine
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.reply import Seen, inert, title_of
from hamgate.daemon.bot.turn import Target, Turn
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import percent
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.store.quarantine import Held
from hamgate.models import Reason

PAGE_SIZE, FOUND_SIZE, REASONS = 30, 15, 6


def list_held(turn: Turn, command: Command) -> None:
    number = int(command.words[0]) if command.words else 1
    offset = (number - 1) * PAGE_SIZE
    rows = turn.installation.store.quarantine.search(owner=turn.owner, limit=PAGE_SIZE + 1, offset=offset)
    if not rows:
        return turn.say("No mail is held." if number == 1 else "No more mail is held.")
    turn.show("Held mail, newest first:", [(row, "held") for row in rows[:PAGE_SIZE]])
    return turn.say(f"There is more: say `list {number + 1}`.") if len(rows) > PAGE_SIZE else None


def find(turn: Turn, command: Command) -> None:
    if not (text := " ".join(command.words)):
        raise HamgateError("say what to look for, as in `find invoice`")
    store = turn.installation.store
    held = store.quarantine.search(text, owner=turn.owner, limit=FOUND_SIZE)
    events = store.history.search(text, owner=turn.owner, limit=10 * FOUND_SIZE)
    others = [event for event in events if event.outcome not in ("held", "deferred")][:FOUND_SIZE]
    rows: list[tuple[Seen, str]] = [(row, "held") for row in held]
    rows += [(e, "tagged" if (e.action, e.outcome) == ("tag", "delivered") else e.outcome) for e in others]
    if rows:
        turn.show(f"The newest mail that matches “{inert(text)}”:", rows)
    else:
        turn.say(f"No sender, recipient or subject matches “{inert(text)}”.")


def why(turn: Turn, command: Command) -> None:
    def explain(target: Target) -> str:
        message = messages.find(turn.installation, target.id, owner=turn.owner)
        seen = message.summary
        state = "is held" if isinstance(seen, Held) else f"was {seen.outcome}"
        lines = [f"Message {target.label}, {title_of(seen)}, {state}."]
        lines.append(f"Its chance of being spam when it came: {percent(seen.probability)}.")
        lines += [f"The rule that applied: {rule}."] if (rule := describe_cause(seen.cause)) else []
        if (explanation := messages.explain(turn.installation, message, REASONS)) is None:
            return "\n".join([*lines, "Its text is no longer kept, so I cannot give the reasons."])
        lines.append(f"Today: {percent(explanation.probability)}. The reasons, with + for spam:")
        return "\n".join([*lines, *map(_reason, explanation.reasons)])

    turn.each(command, explain)


def _reason(reason: Reason) -> str:
    text = f"the words “{inert(reason.name, 60)}”" if reason.kind == "phrase" else reason.description
    return f"  {reason.weight:+.1f}  {text or reason.name}"


def release(turn: Turn, command: Command) -> None:
    def act(target: Target) -> str:
        try:
            return _release(turn, target)
        except NotFound:
            outcome = messages.find(turn.installation, target.id, owner=turn.owner).events[-1].outcome
            return f"Message {target.label} is not held: it was {outcome}."

    turn.each(command, act)


def _release(turn: Turn, target: Target) -> str:
    entry, taught = quarantine.release(turn.installation, target.id, owner=turn.owner, sync=False)
    turn.learned(taught)
    turn.steps.append(["note", "Released mail cannot be called back."])
    lesson = " The filter has learned that it is good mail." if taught else ""
    return f"Released {target.label}, {title_of(entry)}, to {inert(entry.recipient)}.{lesson}"


def label(turn: Turn, command: Command) -> None:
    """`spam` and `ham`. Good mail that is still held is released too."""
    spam = command.verb == "spam"

    def act(target: Target) -> str:
        message = messages.find(turn.installation, target.id, owner=turn.owner)
        if not spam and any(target.id in (row.id, row.message) for row in message.held):
            return _release(turn, target)
        taught = labels.label(turn.installation, target.id, spam, owner=turn.owner, sync=False)
        turn.learned(taught)
        news = "has learned" if taught else "already knew"
        kind = "spam" if spam else "good mail"
        return f"The filter {news} that {target.label}, {title_of(message.summary)}, is {kind}."

    turn.each(command, act)


def delete(turn: Turn, command: Command) -> None:
    def act(target: Target) -> str:
        [entry] = quarantine.delete(turn.installation, [target.id], owner=turn.owner)
        turn.steps.append(["note", "Deleted mail cannot be brought back."])
        return f"Deleted {target.label}, {title_of(entry)}."

    turn.each(command, act)
