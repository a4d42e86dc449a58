"""Turn a whole message into commands, and decide which of them need a `yes` first. This never raises."""

import re
from collections.abc import Iterator, Sequence

from hamgate.daemon.bot.commands import (
    ABOUT_MESSAGES,
    ABOUT_SENDERS,
    MAX_CHARACTERS,
    MAX_COMMANDS,
    READ_ONLY,
    Command,
    is_sender,
)
from hamgate.daemon.bot.understanding.arguments import for_person, rule_command, text_command, values_for
from hamgate.daemon.bot.understanding.classifier import classifier
from hamgate.daemon.bot.understanding.intents import Certainty
from hamgate.daemon.bot.understanding.lexicon import lexicon
from hamgate.daemon.bot.understanding.reading import Reading, read_sentence
from hamgate.daemon.bot.understanding.references import Reference, Situation
from hamgate.daemon.bot.understanding.tokens import Token, normalised, sentences, tokenize

MANY_MESSAGES = 5
"""To act on more messages than this is to act in bulk."""
MUCH_PROSE = 25
"""A message with more unknown words than this was probably not written to the bot."""
_SHORTEST_DISCLAIMER, _LONGEST_NAME = 7, 4
_DRASTIC = frozenset(["delete", "block"])
_STATEMENTS = frozenset(["ham", "spam"])


def understand(text: str, situation: Situation) -> list[Command]:
    if text.strip() == "?":
        return [Command("help")]
    person, text = for_person(normalised(text[: 4 * MAX_CHARACTERS]))
    message = _Message(situation)
    message.read(_with_numbers_for_subjects(text, situation))
    commands = _answered(_merged(list(message.commands())), situation)
    if message.length > MAX_CHARACTERS or len(commands) > MAX_COMMANDS:
        return [Command("too much")]
    return [command._replace(person=person) for command in commands]


def _with_numbers_for_subjects(text: str, situation: Situation) -> str:
    """Replace a subject that is quoted whole. One made only of the words of commands is left alone."""
    subjects = [message.subject.lower() for message in situation.listed]
    lower = text.lower()
    if re.match(r"\W*(?:find|search|rule|add rule)\b", lower):
        return text
    for number, subject in enumerate(subjects, 1):
        if " " in subject and subject in lower and subjects.count(subject) == 1:
            tokens = tokenize(subject)
            if any(
                t.symbol == "<topic>" or (t.is_word and t.symbol not in classifier().vocabulary)
                for t in tokens
            ):
                text = re.sub(rf"(?i)(?<!\w){re.escape(subject)}(?!\w)", f"{number}", text)
    return text


class _Message:
    """The clauses of a message, up to its signature or disclaimer."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.length = situation, 0
        self.found: list[Reading | Command] = []
        self.readings: list[Reading] = []
        self.unknown_words = 0
        self.after_name = False

    @property
    def has_request(self) -> bool:
        return any(isinstance(one, Command) or one.verb != "other" for one in self.found)

    def read(self, text: str) -> None:
        for number, paragraph in enumerate(re.split(r"\n\s*\n", text.strip())):
            if not self.unknown_words and (command := rule_command(paragraph)):
                self.found.append(command)
                continue
            start = len(self.found)
            for sentence in sentences(paragraph):
                tokens = tokenize(sentence)
                if (number or len(tokens) >= _SHORTEST_DISCLAIMER) and any(
                    t.symbol == "<disclaimer>" for t in tokens
                ):
                    del self.found[start if number else len(self.found) :]
                    return
                self.length += len(sentence)
                if self.length > MAX_CHARACTERS or not self._read_sentence(sentence, tokens):
                    return

    def _read_sentence(self, sentence: str, tokens: list[Token]) -> bool:
        """Return False once the signature has begun."""
        if not self.unknown_words and not self.after_name and (command := text_command(sentence)):
            self.found.append(command)
            return True
        sign_off = next((n for n in range(len(tokens)) if _signs_off(tokens[n:])), len(tokens))
        readings = read_sentence(tokens[:sign_off], self.situation, self.readings)
        words = sum(len(reading.clause.parts) for reading in readings)
        if 0 < words <= _LONGEST_NAME and words == sum(reading.unknown_words for reading in readings):
            if self.has_request:
                return False
            if tokens[0].symbol == "<greeting>":
                return True
            self.after_name = readings[0].verb == "other"
        self._add(readings)
        if attempt := not self.after_name and _attempt(sentence, readings):
            self.found.append(attempt)
        return sign_off == len(tokens) or not self.found

    def _add(self, readings: Sequence[Reading]) -> None:
        self.unknown_words += sum(
            reading.unknown_words for reading in readings if reading.clause.join != "<greeting>"
        )
        for reading in readings:
            # An exact command amid prose may be an address in a signature, such as "Block 3".
            is_risky = reading.verb in _DRASTIC or not (reading.clause.phrases or reading.is_borrowed)
            reading.in_doubt |= self.after_name or (is_risky and self.unknown_words > 0)
            for earlier in self.readings:
                earlier.in_doubt |= _retracts(reading, earlier)
            self.readings.append(reading)
            self.found.append(reading)

    def commands(self) -> Iterator[Command]:
        is_prose = self.unknown_words > MUCH_PROSE
        for one in self.found:
            if isinstance(one, Command):
                if not is_prose or one.verb in READ_ONLY:
                    yield one
            elif one.clause.masked == ["#"] and len(self.found) == 1 and one.targets:  # "4, please"
                yield Command("release", one.targets, ask=True)
            elif one.verb != "other" and not _is_remark(one, self.readings):
                one.in_doubt |= is_prose
                is_guess = (one.in_doubt or not one.intent.certainty) and not one.targets
                if not (is_guess and len(self.readings) > 1) and (one.intent.certainty or not is_prose):
                    yield from _commands_of(one, self.situation)


def _attempt(sentence: str, readings: Sequence[Reading]) -> Command | None:
    """A sentence that begins like a command deserves an answer, even if it is not understood."""
    first, *rest = sentence.rstrip(".! ").split() or [""]
    verb = lexicon().commands.get(first)
    if verb in ABOUT_SENDERS and len(rest) == 1 and readings and readings[0].unknown_words:
        return Command(verb, (rest[0],), ask=True)  # The lists say what is wrong with such an entry.
    for reading in readings:
        masked = reading.clause.masked
        is_aimed = lexicon().commands.get(masked[0]) in (ABOUT_MESSAGES | ABOUT_SENDERS) - {"ham"}
        if is_aimed and reading.verb == "other" and not reading.intent.negates:
            return Command("unclear", (sentence.strip(),))
    return None


def _signs_off(tokens: Sequence[Token]) -> bool:
    """Whether this is a closing such as "Kind regards", with at most a name after it."""
    if tokens[0].symbol != "<sign_off>":
        return False
    return len(tokens) == 1 or not tokens[1].is_word or tokens[1].symbol not in classifier().vocabulary


def _retracts(later: Reading, earlier: Reading) -> bool:
    if later.verb == "no" or later.verb == "undo":
        return later.intent.certainty != Certainty.EXACT or later.verb == "no"
    same = {later.intent.negates, earlier.verb} <= {"release", "ham"} or later.intent.negates == earlier.verb
    is_bare = later.clause.masked in (["<not>", "#"], ["#", "<not>"])  # "release all, not 3"
    return (same or is_bare) and (not earlier.targets or not {*later.targets}.isdisjoint(earlier.targets))


def _is_remark(reading: Reading, readings: Sequence[Reading]) -> bool:
    """In "why was 2 held? It is fine", the second clause only gives a reason for the first."""
    if reading.verb not in _STATEMENTS or not reading.is_borrowed:
        return False
    if any(lexicon_verb in reading.clause.masked for lexicon_verb in _MARKING):
        return False
    return any(
        other.verb not in ("other", *_STATEMENTS) and other.targets == reading.targets for other in readings
    )


_MARKING = ("as", "als", "comme", "como")
"""The word that makes a statement an order, as in "mark it as spam"."""


def _commands_of(reading: Reading, situation: Situation) -> Iterator[Command]:
    verb, reference = reading.verb, reading.reference
    unsure = verb not in READ_ONLY and (reading.in_doubt or not reading.intent.certainty)
    if verb == "find" and reference and reference.targets and not values_for("find", reading.clause):
        verb = "why"  # "Where is number 4?"
    if verb not in ABOUT_MESSAGES | ABOUT_SENDERS:
        words = values_for(verb, reading.clause)
        if words is not None and not (verb == "yes" and unsure):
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
    is_shared = not reading.is_borrowed or not reading.clause.phrases
    is_exact = reading.intent.certainty == Certainty.EXACT and reference.is_literal and is_shared
    return (is_bulk and situation.site_wide) or (not is_exact and (is_bulk or reading.verb in _DRASTIC))


def _merged(commands: list[Command]) -> list[Command]:
    """Drop what says the same twice, as in "4 is not spam, so release it"."""
    same = {"ham": "release"}
    kept: list[Command] = []
    for command in commands:
        twins = [
            other
            for other in kept
            if command.words
            and (same.get(other.verb, other.verb), other.words)
            == (same.get(command.verb, command.verb), command.words)
        ]
        if not twins:
            kept.append(command)
        elif twins[0].ask and not command.ask:
            kept[kept.index(twins[0])] = command
    return kept


def _answered(commands: list[Command], situation: Situation) -> list[Command]:
    """A yes or a no beside other requests is an answer only if a question is open, as in "yes, delete it"."""
    others = [command for command in commands if command.verb not in ("yes", "no")]
    answers = list({command.verb: command for command in commands if command not in others}.values())
    if len(answers) > 1:
        return [Command("no")] if situation.pending and not others else others
    if not answers or (others and not situation.pending):
        return others
    asked = {(command.verb, command.words) for command in situation.pending}
    repeats = [command for command in others if (command.verb, command.words) in asked]
    if answers[0].verb == "yes" and any(
        command.verb == one.verb for command in others for one in situation.pending if command not in repeats
    ):
        return others  # "Yes, delete 2" does not agree to deleting 3.
    return [*answers, *(command for command in others if command not in repeats)]
