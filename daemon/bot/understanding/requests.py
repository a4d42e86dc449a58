"""Turn a whole message into commands, and decide which of them need a `yes` first. This never raises."""

from collections.abc import Iterator, Sequence

from hamgate.daemon.bot.commands import (
    ABOUT_MESSAGES,
    ABOUT_SENDERS,
    DRASTIC,
    MAX_CHARACTERS,
    MAX_COMMANDS,
    READ_ONLY,
    UNPROVEN,
    Command,
    is_sender,
)
from hamgate.daemon.bot.understanding.arguments import for_person, values_for
from hamgate.daemon.bot.understanding.intents import Certainty
from hamgate.daemon.bot.understanding.message import Message
from hamgate.daemon.bot.understanding.reading import Reading
from hamgate.daemon.bot.understanding.references import Reference, Situation
from hamgate.daemon.bot.understanding.tokens import Token, normalised

MANY_MESSAGES = 5
"""To act on more messages than this is to act in bulk."""
MUCH_PROSE, SOME_PROSE, LITTLE_PROSE = 45, 20, 8
"""How many other words may surround a request before it seems not to be written to the bot."""
_PLAIN_YES = frozenset(["yes", "confirm", "confirmed", "ja", "oui", "sí", "si"])
_STATEMENTS = frozenset(["ham", "spam"])
_MARKING = frozenset(["as", "als", "comme", "como"])
"""The words that make a statement an order, as in "mark it as spam"."""


def understand(text: str, situation: Situation) -> list[Command]:
    if text.strip() == "?":
        return [Command("help")]
    person, text = for_person(normalised(text[: 4 * MAX_CHARACTERS]))
    message = Message(text, situation)
    commands = _answered(_merged(list(_commands_in(message, situation))), situation)
    if message.length > MAX_CHARACTERS or len(commands) > MAX_COMMANDS:
        return [Command("too much")]
    return [command._replace(person=person) for command in commands]


def _commands_in(message: Message, situation: Situation) -> Iterator[Command]:
    """A guess is worth a question only in a short message, and if it stands alone or has a target."""
    prose = message.prose_words
    is_prose = prose > MUCH_PROSE
    for one in message.found:
        if isinstance(one, Command):
            if not is_prose or one.verb in READ_ONLY:
                yield one
        elif one.clause.masked == ["#"] and len(message.found) == 1 and one.targets:  # "4, please"
            yield Command("release", one.targets, ask=True)
        elif one.verb == "yes":
            yield from [Command("yes")] if _agrees(one, message, situation) else []
        elif one.verb != "other" and not _is_remark(one, message.readings):
            one.in_doubt |= prose > _prose_allowed(one)
            is_aimless = one.is_unsure and not one.targets and len(message.readings) > 1
            if not is_aimless and (one.intent.certainty or not is_prose):
                yield from _commands_of(one, situation)


def _agrees(yes: Reading, message: Message, situation: Situation) -> bool:
    """A yes counts only if all else in the message is a clear request, unlike "ok, who sent this?"."""
    said = [one for one in message.readings if one.verb != "other" or one.clause.join != "<greeting>"]
    if any(one.verb in READ_ONLY or not one.intent.certainty for one in said):
        return False
    is_plain = any(token.text in _PLAIN_YES for token in yes.clause.tokens)
    return not yes.is_unsure and (is_plain or UNPROVEN not in situation.pending)


def _prose_allowed(reading: Reading) -> int:
    """The vaguer a request is, the less prose may surround it."""
    if reading.is_borrowed:
        return SOME_PROSE if reading.is_decisive and reading.has_antecedent else LITTLE_PROSE
    if reading.is_decisive:
        return MUCH_PROSE
    return SOME_PROSE if reading.targets else LITTLE_PROSE


def _is_remark(reading: Reading, readings: Sequence[Reading]) -> bool:
    """In "why was 2 held? It is fine", the second clause only gives a reason for the first."""
    if reading.verb == "ham" and reading.reference and reading.reference.is_bulk and not reading.is_decisive:
        return len(reading.clause.parts) == 2  # "All good, thanks"
    if reading.verb not in _STATEMENTS or not reading.is_borrowed:
        return False
    if not _MARKING.isdisjoint(reading.clause.masked):
        return False
    return any(
        other.verb not in ("other", *_STATEMENTS) and other.targets == reading.targets for other in readings
    )


def _commands_of(reading: Reading, situation: Situation) -> Iterator[Command]:
    verb, reference = reading.verb, reading.reference
    unsure = reading.is_unsure
    if verb == "find" and reference and reference.targets and not values_for("find", reading.clause):
        verb = "why"  # "Where is number 4?"
    if verb not in ABOUT_MESSAGES | ABOUT_SENDERS:
        words = values_for(verb, reading.clause)
        if words is not None:
            is_cancel = verb == "undo" and situation.pending and reading.clause.masked[0] != "undo"
            yield Command("no") if is_cancel else Command(verb, words, ask=unsure and verb != "no")
    elif reference is None:
        yield Command("which", (verb,))
    elif not (reference := _as_messages(verb, reference, situation)).targets:
        words = values_for("find", reading.clause)
        yield Command("find", words) if words and not unsure else Command("which", (verb,))
    elif reference.is_ambiguous and verb not in READ_ONLY:
        yield Command("which", (verb, *reference.targets))
    else:
        yield Command(verb, reference.targets, ask=unsure or _needs_yes(reading, reference, situation))


def _as_messages(verb: str, reference: Reference, situation: Situation) -> Reference:
    """For a command about messages, an address stands for that sender's message on the list."""
    if verb in ABOUT_SENDERS or not any(map(is_sender, reference.targets)):
        return reference
    each = [
        situation.described_by(Token("<address>", target)) if is_sender(target) else [target]
        for target in reference.targets
    ]
    targets = tuple(dict.fromkeys(number for numbers in each for number in numbers)) if all(each) else ()
    return reference._replace(targets=targets, is_literal=False, is_bulk=any(len(one) > 1 for one in each))


def _needs_yes(reading: Reading, reference: Reference, situation: Situation) -> bool:
    """Deleting, blocking and bulk need an exact command. Bulk across the whole site needs a `yes` even so."""
    if reading.verb in READ_ONLY:
        return False
    is_bulk = reference.is_bulk or len(reference.targets) > MANY_MESSAGES
    is_exact = (
        reading.intent.certainty == Certainty.EXACT and reference.is_literal and not reading.is_borrowed
    )
    is_exact &= not (reference.is_bulk and reading.verb in _STATEMENTS and reading.clause.masked[0] == "#")
    return (is_bulk and situation.site_wide) or (not is_exact and (is_bulk or reading.verb in DRASTIC))


def _merged(commands: list[Command]) -> list[Command]:
    """Drop what says the same twice, as in "4 is not spam, so release it"."""
    kept: dict[object, Command] = {}
    for place, command in enumerate(commands):
        effect = "release" if command.verb == "ham" else command.verb
        key = (effect, command.words) if command.words else place
        if key not in kept or (kept[key].ask and not command.ask):
            kept[key] = command
    return list(kept.values())


def _answered(commands: list[Command], situation: Situation) -> list[Command]:
    """A yes or a no beside other requests is an answer only if a question is open, as in "yes, delete it"."""
    answers = {command.verb for command in commands} & {"yes", "no"}
    others = [command for command in commands if command.verb not in answers]
    if not answers or (others and not situation.pending):
        return others
    if "no" in answers:
        return [Command("no"), *others]
    asked = {(command.verb, command.words) for command in situation.pending}
    new = [command for command in others if (command.verb, command.words) not in asked]
    if {command.verb for command in new} & {command.verb for command in situation.pending}:
        return others  # "Yes, delete 2" does not agree to deleting 3.
    return [Command("yes"), *new]
