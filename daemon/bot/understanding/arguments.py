"""The commands that take free text, and the values that some intents need. Nothing here is classified."""

import re

from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.understanding.clauses import Clause
from hamgate.daemon.bot.understanding.references import DESCRIPTIONS
from hamgate.daemon.bot.understanding.tokens import Token
from hamgate.daemon.core.language import LANGUAGES

_FIND = re.compile(
    r"(?>(?:please|can you|could you),? )*+(?:find|search(?: for)?) (.+?)(?:,? please)?[.?! ]*"
)
_THRESHOLD = re.compile(
    r"(?:please )?(?:set )?(?:the )?(?:(tag|quarantine|reject) )?thresholds?:? "
    r"(?:(tag|quarantine|reject) )?(?:to |= ?)?((?:\d*+[.,])?\d++ ?%?|off)(?: please)?[.! ]*"
)
_LANGUAGE = re.compile(rf"(?:language|sprache|langue|idioma):? ({'|'.join(LANGUAGES)})[.! ]*")
_RULE = re.compile(r"(?is)\s*+(?:(?:remove|delete) rule (\S.*)|(?:add )?rule:?\s++(\{.*\}|-? ?name:.*))")
_FOR_PERSON = re.compile(r"(?is)\s*+(?:as|for) <?([^\s@<>]++@[^\s@<>:,]++)>?[:,]?\s++(\S.*)")
_TIME = re.compile(r"(\d+)(?:[:h](\d\d))? ?([ap]m)?")
_DAYS_IN = {1: 1, 2: 7, 3: 30}
_WEEKDAYS_OF = {1: "*", 2: "1", 3: "1-5"}
USUAL_HOUR = 8


def for_person(text: str) -> tuple[str, str]:
    """Split "as bob@example.com: list" into the address and the rest. The address is "" if there is none."""
    found = _FOR_PERSON.fullmatch(text)
    return (found[1].lower(), found[2]) if found else ("", text)


def rule_command(paragraph: str) -> Command | None:
    """A rule is YAML, so it keeps its letter case and its lines."""
    if not (found := _RULE.fullmatch(paragraph.rstrip())):
        return None
    return Command("remove rule", (found[1],)) if found[1] else Command("rule", (found[2],))


def text_command(sentence: str) -> Command | None:
    bare = sentence.strip("'*_ ")
    if search := _FIND.fullmatch(bare):
        return Command("find", (search[1],))
    if language := _LANGUAGE.fullmatch(bare):
        return Command("language", (language[1],))
    if change := _THRESHOLD.fullmatch(bare):
        return Command("threshold", (change[1] or change[2] or "tag", change[3].replace(" ", "")))
    return None


def values_for(verb: str, clause: Clause) -> tuple[str, ...] | None:
    """The words of a command that names no message, or None if the clause lacks what it needs."""
    first = {token.symbol: token for token in reversed(clause.tokens)}
    match verb:
        case "find":
            every = [t for part in clause.parts for t in (part if isinstance(part, list) else [part])]
            return tuple(t.text for t in every if t.symbol == "*" or t.symbol in DESCRIPTIONS) or None
        case "list":
            return tuple(str(t.value) for phrase in clause.phrases for t in phrase if t.symbol == "<number>")
        case "language":
            named = {token.value for token in clause.tokens if token.symbol == "<language>"}
            return (list(LANGUAGES)[named.pop() - 1],) if len(named) == 1 else None
        case "pause" if "<period>" in first:
            count = first["<count>"].value if "<count>" in first else 1
            return "days", str(count * _DAYS_IN[first["<period>"].value])
        case "pause" if "<weekday>" in first:
            return "weekday", str(first["<weekday>"].value)
        case "schedule":
            return _schedule(first)
    return ()


def _schedule(first: dict[str, Token]) -> tuple[str, ...] | None:
    """The five fields of a cron schedule."""
    if not first.keys() & {"<time>", "<weekday>", "<frequency>"}:
        return None
    hour, minute = USUAL_HOUR, 0
    if token := first.get("<time>"):
        digits = _TIME.match(token.text)
        hour, minute = (int(digits[1]), int(digits[2] or 0)) if digits else (token.value, 0)
        if digits and digits[3]:
            hour = hour % 12 + 12 * (digits[3] == "pm")
    if "<weekday>" in first:
        days = str(first["<weekday>"].value)
    else:
        days = _WEEKDAYS_OF[first["<frequency>"].value if "<frequency>" in first else 1]
    return (str(minute), str(hour), "*", "*", days) if hour < 24 and minute < 60 else None
