"""From what a person typed to commands. No I/O, and it never raises.

A sentence is obeyed only if every word of it is understood, so "don't release 2" does nothing. One that
looks like an attempt at a command becomes the command "unclear"; other prose is passed over. A typo is
never obeyed: it gets a suggestion.
"""

import difflib
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

MAX_CHARACTERS, MAX_COMMANDS, MAX_TARGETS = 8000, 50, 1000


class Command(NamedTuple):
    verb: str
    words: tuple[str, ...] = ()
    """Numbers, ids, senders, "all" or "it". For "unclear": what was typed, and any suggestion."""
    attached: tuple[bytes, ...] = ()
    """The messages of a report."""

    def __str__(self) -> str:
        return " ".join([self.verb, *self.words])


def _table(**synonyms: str) -> dict[str, str]:
    return {word: name for name, others in synonyms.items() for word in (name, *others.split())}


_VERBS = _table(
    release="deliver", why="explain", spam="junk", ham="good legit legitimate", delete="discard",
    allow="whitelist allowlist trust", block="blacklist blocklist ban", unlist="unblock unallow disallow",
    list="held quarantine", find="search", stricter="", looser="gentler", settings="lists", undo="",
    help="commands", yes="confirm confirmed", no="cancel", status="", retrain="train", rollback="",
    threshold="thresholds",
)  # fmt: skip
ABOUT_MESSAGES = frozenset(["release", "why", "spam", "ham", "delete"])
ABOUT_SENDERS = frozenset(["allow", "block", "unlist"])
_AIMED = ABOUT_MESSAGES | ABOUT_SENDERS

_COURTESY = "please pls plz kindly thanks thx hi hello hey ok okay can could would will you just also now"
_PADDING = "and & + then the my me be show message messages mail mails email emails item items number numbers"
_FILLER = frozenset(f"{_COURTESY} {_PADDING} nr sender senders domain of always mark report".split())
_COPULAS = frozenset(["is", "are", "was", "were", "as"])
_WHY_FILLER = _COPULAS | {"did", "hold", "held", "tagged", "blocked", "delivered", "quarantined"}
_SPELLED = _table(all="everything", it="this that") | {
    name: str(number) for number, name in enumerate(re.findall(r"\w+", "one two three four five"), 1)
}
_PHRASES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(is|are|was)n['’]t\b", r"\1 not"),
        (r"\bnot?[ -]?(?:spam|junk)\b(?!\.\w|[@-])", "ham"),
        (r"^(why (?:is|are|was|were) .{1,100}) (?:spam|junk)$", r"\1"),
        (r"\b((?:un)?block|allow)(?: all| any| everything)?(?: (?:e?mails?|messages))? from ", r"\1 "),
        (
            r"\b(?:\d{1,4}|two|three|four|five) (?:messages|e?mails|items)\b",
            "several",
        ),  # not a number on the list
        (r"\bthank you\b", "thanks"),
        (r"\broll back\b", "rollback"),
        (r"\bmore strict\b", "stricter"),
        (r"\b(?:less strict|more lenient)\b", "looser"),
        (r"\b(this|that) one\b", r"\1"),
        (r"(?<!\S)(\d{1,4}) ?(?:[-\u2010-\u2015]|to|through|\.\.) ?(\d)", r"\1-\2"),
    )
]
# Mail programs and Slack turn a typed address into a link, and write its target beside it.
_LINK = re.compile(r"<(?:mailto:|https?://)[^<>|\s]*+\|([^<>]*+)>|[<\[(](?:mailto:|https?://)[^<>\s]*+>?")
_SENTENCE_END = re.compile(r"[.!?;]++(?: |$)|;")
_HEDGE = re.compile(r"(?:\b(?:not|never|dont|if|unless|whether|cannot)|n['’]t)\b")
_NUMBERS = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")
_ID = re.compile(r"[0-9a-f]{16}|[0-9a-f]{20}")
_SENDER = re.compile(r"(?:[^@]*+@)?[\w-]++(?:\.[\w-]++)*\.[^\W\d][\w-]++")
_FIND = re.compile(r"(?>(?:please|can you|could you),? )*+(?:find|search(?: for)?) (.+?)(?:,? please)?")
_THRESHOLD = re.compile(
    r"(?:please )?(?:set )?(?:the )?(?:(tag|quarantine|reject) )?thresholds?:? "
    r"(?:(tag|quarantine|reject) )?(?:to |= ?)?([\d.,]++ ?%?|off)(?: please)?"
)
_MARKS = "\"'“”‘’„«»`*_#()[]<>:•-"


def parse_commands(text: str) -> list[Command]:
    commands: list[Command] = []
    in_prose = False
    for sentence in _sentences(text[: MAX_CHARACTERS + 1]):
        found = _read(sentence)
        if found is None:
            commands += _attempt(sentence)
            in_prose = True
        elif not (in_prose and found and found[0].verb == "find"):  # a signature's "Find us at ..."
            commands += found
    if len(text) > MAX_CHARACTERS or len(commands) > MAX_COMMANDS:
        return [Command("too much")]
    return commands


def _sentences(text: str) -> Iterator[str]:
    """In lower case. A line that runs on is joined to the next, so that wrapping cannot cut off a "not"."""
    text = unicodedata.normalize("NFKC", text)[: 2 * MAX_CHARACTERS].lower()
    text = _LINK.sub(lambda link: link[1] or " ", re.sub("[\u200b-\u200f\u2060\ufeff]", "", text))
    carried = ""
    for line in [*text.splitlines(), ""]:
        line = " ".join(line.split())
        *ended, carried = _SENTENCE_END.split(f"{carried} {line}".strip() if line != "?" else "help")
        if not (line and _runs_on(carried)):
            ended, carried = [*ended, carried], ""
        yield from filter(None, map(str.strip, ended))


def _runs_on(start: str) -> bool:
    if len(start) > 1000:
        return False
    if re.search(r"\d(?:,| and)$", start):
        return True
    return bool(len(start) >= 60 or _HEDGE.search(start)) and _read(start) is None


def _words(sentence: str) -> list[str]:
    for pattern, replacement in _PHRASES:
        sentence = pattern.sub(replacement, sentence)
    sentence = re.sub(r"\b(release|why|spam|ham|allow|block)#?(\d{1,4})(?![\w.@-])", r"\1 \2", sentence)
    words = (word.strip(_MARKS) for word in re.split(r"[ ,]+|(?<=\d)[&+](?=\d)", sentence))
    return [word for word in words if word]


def _targets(word: str) -> list[str]:
    if numbers := _NUMBERS.fullmatch(word):
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        return [str(n) for n in range(first, last + 1)] if last - first < MAX_TARGETS else []
    if word in _SPELLED:
        return [_SPELLED[word]]
    return [word] if _ID.fullmatch(word) or is_sender(word) else []


def is_sender(word: str) -> bool:
    return len(word) <= 320 and _SENDER.fullmatch(word) is not None


def _read(sentence: str) -> list[Command] | None:
    """None unless all of it is understood."""
    bare = sentence.strip(_MARKS + " ")
    if search := _FIND.fullmatch(bare):
        return [Command("find", tuple(filter(None, (word.strip(_MARKS) for word in search[1].split()))))]
    if change := _THRESHOLD.fullmatch(bare):
        return [Command("threshold", (change[1] or change[2] or "tag", change[3].replace(" ", "")))]
    words = [word for word in _words(sentence) if word not in _FILLER]
    if len(words) > 1 and words[0] == "yes":
        del words[0]
    if len(words) > MAX_TARGETS:
        return None
    return _verb_last(words) if words and _targets(words[0]) else _verb_first(words)


def _verb_last(words: list[str]) -> list[Command] | None:
    """As in "1 and 2 are spam, 3 is good"."""
    commands, targets = [], list[str]()
    for word in words:
        if (verb := _VERBS.get(word)) in ("spam", "ham", "release") and targets:
            commands.append(_command(verb, targets))
            targets = []
        elif found := _targets(word):
            targets += found
        elif word not in _COPULAS:
            return None
    return None if targets or not all(map(_fits, commands)) else commands


def _verb_first(words: list[str]) -> list[Command] | None:
    """As in "release 1 and 2 and block 3", or "release and allow 1"."""
    clauses: list[tuple[str, list[str]]] = []
    for word in words:
        verb = clauses[-1][0] if clauses else ""
        if (verb == "why" and word in _WHY_FILLER) or _VERBS.get(word) == verb == "list":
            continue
        if word in _VERBS:
            clauses.append((_VERBS[word], []))
        elif clauses and (found := _targets(word)):
            clauses[-1][1].extend(found)
        else:
            return None
    commands, following = list[Command](), list[str]()
    for verb, targets in reversed(clauses):
        following = (targets or following) if verb in _AIMED else []
        commands.insert(0, _command(verb, following if verb in _AIMED else targets))
    incomplete = any(c.verb in ("yes", "no") or (c.verb in _AIMED and not c.words) for c in commands)
    return None if (incomplete and len(commands) > 1) or not all(map(_fits, commands)) else commands


def _command(verb: str, targets: list[str]) -> Command:
    if verb not in _AIMED:  # "undo that", "list all"
        targets = [target for target in targets if target not in ("it", "all")]
    return Command(verb, tuple(dict.fromkeys(targets)))


def _fits(command: Command) -> bool:
    verb, words, _ = command
    if verb == "list":
        return len(words) < 2 and all(word.isdecimal() and 0 < int(word) < 10_000 for word in words)
    if verb not in _AIMED:
        return not words
    mixed = ("all" in words and len(words) > 1) or (verb in ABOUT_MESSAGES and any(map(is_sender, words)))
    return len(words) <= MAX_TARGETS and not mixed


def _attempt(sentence: str) -> list[Command]:
    """An "unclear" command if the sentence looks meant as one, with a suggestion if there is a good one."""
    words = _words(sentence)
    unknown = [w for w in words if w not in _VERBS and w not in _FILLER and w not in _COPULAS]
    for typo in [word for word in unknown[:3] if not _targets(word) and len(word) < 15][:1]:
        for guess in difflib.get_close_matches(typo, _VERBS, 2, 0.7 if len(words) > 1 else 0.74):
            corrected = [guess if word == typo else word for word in words]
            if fixed := _read(" ".join(corrected)) or _read(sentence.replace(typo, guess, 1)):
                return [Command("unclear", (sentence, " and ".join(map(str, fixed))))]
    verbs = [word for word in words if _VERBS.get(word) in _AIMED | {"threshold"} and word != "good"]
    aimed = any(_NUMBERS.fullmatch(word) or is_sender(word) for word in words)
    return [Command("unclear", (sentence,))] if verbs and (aimed or words[0] in verbs) else []
