"""Read a message sentence by sentence, up to its signature or disclaimer, which are never commands."""

import re
from collections.abc import Sequence

from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS, DRASTIC, MAX_CHARACTERS, Command
from hamgate.daemon.bot.understanding.arguments import rule_command, text_command
from hamgate.daemon.bot.understanding.classifier import classifier
from hamgate.daemon.bot.understanding.intents import EVERYTHING, Certainty
from hamgate.daemon.bot.understanding.lexicon import lexicon
from hamgate.daemon.bot.understanding.reading import Reading, read_sentence
from hamgate.daemon.bot.understanding.references import Situation
from hamgate.daemon.bot.understanding.tokens import Token, sentences, tokenize

_REACH = 60
"""How many clauses back a later one can cast doubt."""
_SHORTEST_DISCLAIMER, _LONGEST_NAME = 7, 4


class Message:
    """What was found in one message: clauses, and commands that take free text."""

    def __init__(self, text: str, situation: Situation) -> None:
        self.found: list[Reading | Command] = []
        self.readings: list[Reading] = []
        self.length = 0
        """How many characters were read. It is over MAX_CHARACTERS if the message was too long to read."""
        self.unknown_words = 0
        self._situation, self._after_name, self._after_colon = situation, False, False
        for number, paragraph in enumerate(re.split(r"\n\s*\n", text.strip())):
            if not self._read_paragraph(paragraph, is_first=number == 0):
                break

    @property
    def prose_words(self) -> int:
        """How many words stand in clauses that ask for nothing."""
        return sum(
            len(one.clause.parts) for one in self.readings if one.verb == "other" or not one.intent.certainty
        )

    def _read_paragraph(self, paragraph: str, *, is_first: bool) -> bool:
        """Return False once the person's own words have ended."""
        if not self.unknown_words and (command := rule_command(paragraph)):
            self.found.append(command)
            return True
        start = len(self.found)
        self._after_colon |= any(map(_introduces, paragraph.lower().splitlines()))
        for sentence in sentences(_with_numbers_for_subjects(paragraph, self._situation)):
            tokens = tokenize(sentence)
            may_be_disclaimer = not is_first or len(tokens) >= _SHORTEST_DISCLAIMER
            if may_be_disclaimer and any(token.symbol == "<disclaimer>" for token in tokens):
                self.found[start:] = [one for one in self.found[start:] if is_first or _is_plain_order(one)]
                return False
            self.length += len(sentence)
            if self.length > MAX_CHARACTERS or not self._read_sentence(sentence, tokens):
                return False
        return True

    def _read_sentence(self, sentence: str, tokens: list[Token]) -> bool:
        if not self.unknown_words and (command := text_command(sentence)):
            self.found.append(command)
            return True
        sign_off = next((n for n in range(len(tokens)) if _signs_off(tokens[n : n + 2])), len(tokens))
        readings = read_sentence(tokens[:sign_off], self._situation, self.readings)
        if _is_name(readings):
            if any(isinstance(one, Command) or one.verb != "other" for one in self.found):
                return False
            if tokens[0].symbol == "<greeting>":
                return True
            self._after_name = readings[0].verb == "other"
        self._add(readings)
        if not self._after_name and (attempt := _attempt(sentence, readings)):
            self.found.append(attempt)
        return sign_off == len(tokens) or not self.found

    def _add(self, readings: Sequence[Reading]) -> None:
        self.unknown_words += sum(one.unknown_words for one in readings if one.clause.join != "<greeting>")
        for reading in readings:
            # Amid unknown words, "Block 3" may be an address, and "Deutsch" a link in a signature.
            is_risky = reading.verb in DRASTIC or not (reading.clause.phrases or reading.is_borrowed)
            reading.in_doubt |= self._after_name or self._after_colon or (is_risky and self.unknown_words > 0)
            for earlier in self.readings[-_REACH:]:
                reading.in_doubt |= _forbids(earlier, reading)
                earlier.in_doubt |= _forbids(reading, earlier) or _qualifies(reading, earlier)
            self.readings.append(reading)
            self.found.append(reading)


def _with_numbers_for_subjects(text: str, situation: Situation) -> str:
    """Replace a subject that is quoted whole. One made only of the words of commands is left alone."""
    subjects, lower = [message.subject.lower() for message in situation.listed], text.lower()
    for number, subject in enumerate([] if text_command(lower) else subjects, 1):
        is_quoted = " " in subject and subject in lower and subjects.count(subject) == 1
        if is_quoted and any(map(classifier().is_telling, tokenize(subject))):
            text = re.sub(rf"(?i)(?<!\w){re.escape(subject)}(?!\w)", str(number), text)
    return text


def _introduces(line: str) -> bool:
    """Whether a line such as "For example:" may introduce something other than requests."""
    if not line.rstrip().endswith(":"):
        return False
    symbols = [token.symbol for token in tokenize(line) if token.symbol != "<courtesy>"]
    return bool(symbols) and symbols[0] != "<greeting>"


def _is_plain_order(one: Reading | Command) -> bool:
    return isinstance(one, Reading) and one.intent.certainty == Certainty.EXACT and not one.is_borrowed


def _is_name(readings: Sequence[Reading]) -> bool:
    """Whether a sentence is a few unknown words and nothing else, as the first line of a signature is."""
    words = sum(len(reading.clause.parts) for reading in readings)
    return 0 < words <= _LONGEST_NAME and words == sum(reading.unknown_words for reading in readings)


def _signs_off(tokens: Sequence[Token]) -> bool:
    """Whether this is a closing such as "Kind regards", with at most a name after it."""
    if tokens[0].symbol != "<sign_off>":
        return False
    return len(tokens) == 1 or not tokens[1].is_word or classifier().is_telling(tokens[1])


def _forbids(ban: Reading, request: Reading) -> bool:
    """Whether one clause forbids what another asks for, as "do not release 3" does for "release all"."""
    negated = ban.intent.negates
    is_same = negated in (EVERYTHING, request.verb) or {negated, request.verb} <= {"release", "ham"}
    return is_same and not set(ban.targets).isdisjoint(request.targets)


def _qualifies(later: Reading, earlier: Reading) -> bool:
    """Whether a later clause takes an earlier one back, or may make an exception to it."""
    if later.verb == "no" or (later.verb == "undo" and later.intent.certainty != Certainty.EXACT):
        return True
    if earlier.verb == "yes":
        return later.clause.join == "<but>" or bool(
            later.intent.negates or (later.targets and later.verb == "other")
        )
    is_part = bool(later.targets) and set(later.targets) < set(earlier.targets)
    differs = later.verb != earlier.verb and later.verb in ("other", "spam", "ham", "delete", "release")
    return is_part and (differs or later.clause.join == "<but>")


def _attempt(sentence: str, readings: Sequence[Reading]) -> Command | None:
    """A sentence that begins like a command deserves an answer, even if it is not understood."""
    first, *rest = sentence.rstrip(".! ").split() or [""]
    verb = lexicon().commands.get(first)
    if verb in ABOUT_SENDERS and len(rest) == 1 and readings and readings[0].unknown_words:
        return Command(verb, (rest[0],), ask=True)  # The lists say what is wrong with such an entry.
    for reading in readings:
        is_aimed = lexicon().commands.get(reading.clause.masked[0]) in (ABOUT_MESSAGES | ABOUT_SENDERS) - {
            "ham"
        }
        if is_aimed and reading.verb == "other" and not reading.intent.negates:
            return Command("unclear", (sentence.strip(),))
    return None
