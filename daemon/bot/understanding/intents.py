"""What one clause asks for, and how sure that is. An exact command never reaches the classifier."""

from enum import IntEnum
from typing import NamedTuple

from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS, READ_ONLY
from hamgate.daemon.bot.understanding.classifier import classifier, nearest_command
from hamgate.daemon.bot.understanding.clauses import Clause
from hamgate.daemon.bot.understanding.lexicon import lexicon

SURE, PLAUSIBLE = 0.7, 0.5
EVERYTHING = "*"
_HARMLESS = frozenset(["#", "@", "<of>", "<is>", "<may>", "<question>"])
_ALIKE = {"release": "ham", "ham": "release"}
_SAID_BY_NEGATION = frozenset(["allow", "block", "unlist", "pause", "ham"])
"""What a negation can ask for, as in "I do not want mail from them"."""


class Certainty(IntEnum):
    """How well a clause was understood."""

    UNSURE = 0
    SURE = 1
    EXACT = 2


class Intent(NamedTuple):
    """The verb of a command, or "other" if the clause asks for nothing."""

    verb: str = "other"
    certainty: Certainty = Certainty.UNSURE
    negates: str = ""
    """The verb that the clause forbids, as in "do not release it", or EVERYTHING for "leave it"."""


def intent_of(clause: Clause, *, polite: bool = False) -> Intent:
    masked = clause.masked
    if polite and masked[-1] == "<question>" and len(masked) > 1:
        masked = masked[:-1]
    if verb := _exact(clause, masked):
        return Intent(verb, Certainty.EXACT)
    if masked == ["<yes>"] or (masked == ["<hedge>"] and clause.tokens[0].text == "si"):  # "sí", unaccented
        return Intent("yes", Certainty.SURE)
    if (verb := _misspelt(clause, masked)) is not None:
        return Intent(verb)
    verb, probability = _likeliest(masked)
    if "<not>" in masked and verb not in READ_ONLY | {"no"}:
        return _negated(masked, verb, probability)
    if verb == "keep":
        return Intent(negates=EVERYTHING)
    if verb == "other" or probability < PLAUSIBLE:
        return _guess(masked)
    strange = _strange_words(masked, [verb, _ALIKE.get(verb, verb)])
    if verb in READ_ONLY:
        fits = len(strange) - (verb == "find") * strange.count("*") <= len(masked) // 3
        return Intent(verb, Certainty.SURE) if fits else Intent()
    if len(strange) > 2:
        return _guess(masked)
    sure = probability >= SURE and "<question>" not in masked and _is_unmistakable(masked, verb)
    return Intent(verb, Certainty.SURE if sure else Certainty.UNSURE)


def _negated(masked: list[str], verb: str, probability: float) -> Intent:
    """The negation must make the meaning: "never hold it" is a request, but "never allow it" is none."""
    rest = [word for word in masked if word != "<not>"]
    plain = EVERYTHING if rest == ["#"] else _likeliest(rest)[0]
    is_forbidden = plain in (verb, _ALIKE.get(verb))
    if verb == "block":  # "I want no mail from them" has no opposite that the classifier knows.
        is_forbidden = any(lexicon().commands.get(word) == verb for word in masked)
    asks = verb in _SAID_BY_NEGATION and not is_forbidden and probability >= SURE
    return Intent(verb) if asks else Intent(negates=plain)


def _strange_words(masked: list[str], verbs: list[str]) -> list[str]:
    """The words that are neither everyday ones nor found in the phrases of these intents."""
    known = [_HARMLESS, lexicon().neutral, *(classifier().words[verb] for verb in verbs)]
    return [word for word in masked if not any(word in words for words in known)]


def _is_unmistakable(masked: list[str], verb: str) -> bool:
    """Whether the clause holds a whole training phrase, and nothing that is foreign to it."""
    verbs = [one for one in {verb, _ALIKE.get(verb, verb)} if classifier().has_phrase_of(one, masked)]
    if not verbs or _strange_words(masked, verbs):
        return False
    # "Let it through" is about one message, unless a word says that it is for good.
    for_once = classifier().words["release"] - lexicon().commands.keys()
    return verb != "allow" or any(word not in for_once and word not in ("#", "@") for word in masked)


def _guess(masked: list[str]) -> Intent:
    """A clause that starts as an exact command does is worth a question, whatever follows."""
    verb = lexicon().commands.get(masked[0], "")
    return Intent(verb) if verb in ("release", "allow", "show", "why") and masked[1:2] == ["#"] else Intent()


def _likeliest(masked: list[str]) -> tuple[str, float]:
    """Releasing a message and calling it good have the same effect, so their probabilities add up."""
    probabilities = classifier().probabilities(masked)
    verb = max(probabilities, key=probabilities.__getitem__)
    return verb, probabilities[verb] + probabilities.get(_ALIKE.get(verb, ""), 0.0)


def _fits(verb: str, masked: list[str]) -> bool:
    names_messages = verb in ABOUT_MESSAGES | ABOUT_SENDERS
    if len(masked) == 1:
        return verb != "ham"  # A lone "good" is only a remark.
    if masked[1] in ("#", "@"):
        return len(masked) == 2 and (names_messages or verb == "list")
    return len(masked) == 2 and masked[0] in ("#", "@") and names_messages


def _exact(clause: Clause, masked: list[str]) -> str | None:
    """A command word alone, or with the messages that it is about."""
    verb = lexicon().commands.get(clause.tokens[0].text) if clause.tokens else None
    return verb if verb and _fits(verb, masked) else None


def _misspelt(clause: Clause, masked: list[str]) -> str | None:
    if masked not in (["*", "#"], ["*", "@"], ["#", "*"], ["*"]) or len(clause.tokens) > 1:
        return None
    verb = lexicon().commands.get(nearest_command(clause.tokens[0].text) or "")
    return verb if verb and _fits(verb, masked) else None
