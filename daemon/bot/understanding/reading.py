"""Read one sentence: give each clause its intent and its messages, and note what casts doubt on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS, READ_ONLY
from hamgate.daemon.bot.understanding.classifier import classifier
from hamgate.daemon.bot.understanding.clauses import Clause, clauses, list_split, splits
from hamgate.daemon.bot.understanding.intents import Certainty, Intent, intent_of
from hamgate.daemon.bot.understanding.lexicon import lexicon
from hamgate.daemon.bot.understanding.references import JOINS, Reference, Situation, resolve
from hamgate.daemon.bot.understanding.tokens import Token, is_polite

_SHORTEST_DESCRIPTION = 3
_MOST_UNKNOWN_TO_SPLIT, _LONGEST_CLAUSE = 4, 24
_ANSWERS = ("no", "non", "nein")


@dataclass
class Reading:
    """One clause, as it was understood."""

    clause: Clause
    intent: Intent
    reference: Reference | None = None
    """None if the clause names no message, and none could be found for it."""
    is_borrowed: bool = False
    """Whether the reference comes from another clause, or from the conversation."""
    has_antecedent: bool = False
    """Whether it comes from another clause."""
    in_doubt: bool = False

    @property
    def verb(self) -> str:
        return self.intent.verb

    @property
    def is_unsure(self) -> bool:
        """Whether it would change something, and must therefore be asked about first."""
        return self.verb not in READ_ONLY and (self.in_doubt or not self.intent.certainty)

    @property
    def is_decisive(self) -> bool:
        """Whether it has a word such as "release", and not only everyday ones such as "send" or "fine"."""
        return any(map(_is_decisive, self.clause.tokens))

    @property
    def unknown_words(self) -> int:
        return sum(token.symbol == "*" for token in self.clause.tokens)

    @property
    def targets(self) -> tuple[str, ...]:
        return self.reference.targets if self.reference else ()


def read_sentence(tokens: Sequence[Token], situation: Situation, earlier: Sequence[Reading]) -> list[Reading]:
    """`earlier` is the clauses of the sentences before this one."""
    polite = is_polite(tokens)
    found = clauses(tokens, partial(_identify, situation))
    readings = [reading for clause in found for reading in _read_clause(clause, polite)]
    named = [target for reading in earlier if reading.verb != "other" for target in reading.targets]
    for reading in readings:
        references = [resolve(phrase, situation, named) for phrase in reading.clause.phrases]
        explicit = [reference for reference in references if not reference.pronoun]
        reading.reference = min(explicit or references, key=lambda one: one.is_bulk, default=None)
        # In "1 and 2 are all spam", the "all" names nothing more.
        distinct = explicit[:1] + [one for one in explicit[1:] if not (one.is_bulk and one.is_literal)]
        reading.in_doubt |= len({reference.targets for reference in distinct}) > 1
        named += reading.targets
    for index, reading in enumerate(readings):
        if reading.reference is None or reading.reference.pronoun:
            _borrow_reference(reading, [*earlier, *readings[:index]], readings[index + 1 :], situation)
    _spread_doubt(readings, polite)
    return readings


def _identify(situation: Situation, token: Token, previous: Token | None) -> Token:
    """A known word never begins a description, so a spammer's subject cannot capture a command's words."""
    if token.symbol in classifier().vocabulary:
        goes_on = previous and previous.symbol == "<description>" and token.symbol not in lexicon().commands
        if not (
            previous and goes_on and {*situation.described_by(previous)} & {*situation.described_by(token)}
        ):
            return token
    if len(token.text) >= _SHORTEST_DESCRIPTION and situation.described_by(token):
        return token._replace(symbol="<description>")
    return token._replace(symbol=classifier().corrected(token.symbol) or "*")


def _read_clause(clause: Clause, polite: bool) -> list[Reading]:
    if len(clause.parts) > _LONGEST_CLAUSE:
        return [Reading(clause, Intent())]
    whole = Reading(clause, intent_of(clause, polite=polite))
    if whole.intent.certainty == Certainty.EXACT:
        return [whole]
    if pair := _read_list_as_two(whole, polite):
        return pair
    is_single = whole.intent.certainty and (len(clause.phrases) < 2 or whole.verb == "find")
    if not is_single and whole.unknown_words <= _MOST_UNKNOWN_TO_SPLIT:
        for first, second in splits(clause):
            is_complete = first.phrases or first.masked in (["yes"], ["ja"], ["oui"], ["<yes>"])
            if (
                is_complete
                and _stands_alone(second)
                and (intent := intent_of(first, polite=polite)).certainty
            ):
                return [Reading(first, intent), *_read_clause(second, polite)]
    return [whole]


def _stands_alone(clause: Clause) -> bool:
    """Whether this is a request, a reason or an exception such as "not 2"."""
    masked = clause.masked
    if masked == ["<not>", "#"] or (len(masked) >= 3 and masked[0] in lexicon().reason):
        return "<hedge>" not in masked and ("<not>" not in masked or len(masked) == 2)
    starts_exactly = masked[0] in lexicon().commands and masked[1:2] in (["#"], ["@"])
    return starts_exactly or bool(clause.phrases and intent_of(clause).certainty)


def _read_list_as_two(whole: Reading, polite: bool) -> list[Reading]:
    """Read "release 1 and 2 is spam" as two clauses, but "mark 1 and 2 as spam" as one."""
    if not (pair := list_split(whole.clause)):
        return []
    left, right = (Reading(half, intent_of(half, polite=polite)) for half in pair)
    differ = right.intent.certainty and left.verb != right.verb
    if not left.intent.certainty or not (differ or whole.verb == "other"):
        return []
    joins = [token.symbol for token in left.clause.phrases[-1] if token.symbol in JOINS]
    is_clear = not joins or (joins[-1], right.clause.join) == ("<and>", "<comma>")
    left.in_doubt = right.in_doubt = not is_clear or (not differ and right.clause.join != "<comma>")
    return [left, right]


def _borrow_reference(
    reading: Reading, before: Sequence[Reading], after: Sequence[Reading], situation: Situation
) -> None:
    """Find the messages for "it", "these", or a verb without an object."""
    if reading.verb not in ABOUT_MESSAGES | ABOUT_SENDERS and not reading.intent.negates:
        return
    pronoun = reading.reference.pronoun if reading.reference else ""
    sources = [other for other in reversed(before) if other.reference and not other.reference.pronoun]
    if after and (not pronoun or not sources) and after[0].reference and not after[0].reference.pronoun:
        is_shared = after[0].clause.join == "<and>" and after[0].verb != "other"  # "release and allow 4"
        if is_shared or after[0].clause.masked == ["#"]:  # "release it, number 4"
            sources = [after[0]] if not sources or not reading.clause.join else sources
    is_firm = bool(sources) and not sources[0].unknown_words
    if sources:
        reading.reference = sources[0].reference
    elif pronoun == "<these>" and len(situation.focus) < 2:
        reading.reference = Reference(tuple(situation.everything), is_bulk=len(situation.everything) > 1)
    elif situation.focus or len(situation.listed) == 1:
        reading.reference = Reference(situation.focus or ("1",), is_ambiguous=len(situation.focus) > 1)
    else:
        reading.reference = None
    reading.is_borrowed, reading.has_antecedent = True, bool(sources)
    reading.in_doubt |= not is_firm and not reading.is_decisive


def _is_decisive(token: Token) -> bool:
    if token.symbol in ("<not_spam>", "<quarantine>") or token.symbol in lexicon().decisive:
        return True
    return lexicon().commands.get(token.symbol, "ham") != "ham"


def _spread_doubt(readings: Sequence[Reading], polite: bool) -> None:
    """A hedge or an open negation reaches the clauses after it, and a trailing "if" those before it."""
    is_question = not polite and any("<question>" in reading.clause.masked for reading in readings)
    hedged, negated = False, False
    for index, reading in enumerate(readings):
        masked, join = reading.clause.masked, reading.clause.join
        negated = negated and join in ("<and>", "<or>")
        hedged |= "<hedge>" in masked and reading.verb != "yes"
        reading.in_doubt |= hedged or negated or join == "<or>"
        if "<hedge>" in masked[:2] or join == "<or>" or "<except>" in masked:
            for other in readings[:index]:
                other.in_doubt = True
        negated |= "<not>" in masked
        if "<not>" in masked and reading.verb not in READ_ONLY:
            is_answer = len(masked) == 1 and reading.clause.tokens[0].text in _ANSWERS
            has_object = reading.clause.phrases or reading.unknown_words
            hedged |= not has_object and not is_answer  # "Do not, ever, release 2"
    if is_question and readings[-1].verb not in READ_ONLY:
        for reading in readings:
            reading.in_doubt = True
