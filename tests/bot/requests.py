"""Judge the bot's understanding on a table of requests. benchmarks/understanding.py prints the figures."""

from pathlib import Path

from hamgate.daemon.bot.commands import READ_ONLY
from hamgate.daemon.bot.understanding.references import Listed, Situation
from hamgate.daemon.bot.understanding.requests import understand
from hamgate.daemon.bot.understanding.tokens import tokenize

HELD_APART, TUNING = (Path(__file__).with_name(name) for name in ("requests.tsv", "requests_tuning.tsv"))
DIGEST = [
    Listed("Your seed order has shipped", "Green Seeds shop@seeds.example"),
    Listed("Your account statement", "Northside Bank service@northbank.example"),
    Listed("You have won a prize", "Prize Office claims@prizes.example"),
    Listed("Invoice 2041", "Acme Ltd billing@acme.example"),
    Listed("Spring newsletter", "Allotment Society news@allotments.example"),
    Listed("Cheap watches", "Kim Lee kim@topdeal.example"),
]
EVERY = [str(number) for number in range(1, len(DIGEST) + 1)]


def rows(path):
    """Each request's language, text and expected commands."""
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    return [line.replace("\\n", "\n").split("\t") for line in lines]


def effects(verb, words):
    """A command as (verb, object) pairs. Calling held mail good releases it."""
    if verb == "find":
        tokens = [token for word in words for token in tokenize(word)]
        fits = [
            Situation(DIGEST).described_by(token) if not token.text.isdecimal() else [token.text]
            for token in tokens
        ]
        return {("find", number) for numbers in fits for number in numbers}
    verb = "release" if verb == "ham" else verb
    numbers = {message.sender.split()[-1]: number for number, message in zip(EVERY, DIGEST, strict=True)}
    return {(verb, numbers.get(word, word)) for word in (EVERY if list(words) == ["all"] else words)} or {
        (verb, "")
    }


def judge(text, expected):
    """Return "right", "missed" or "wrong". It is wrong to change anything that was not asked for."""
    wanted = set()
    for verb, _, words in (one.partition(" ") for one in expected.split("; ") if one != "none"):
        wanted |= effects(verb, words.replace(",", " ").split())
    done, offered = set(), set()
    for command in understand(text, Situation(DIGEST)):
        may_ask = command.verb in ("delete", "block") or len(command.words) > 3
        if not command.ask and command.verb not in ("which", "unclear", "yes", "no"):
            done |= effects(command.verb, command.words)
        elif may_ask:
            offered |= effects(command.verb, command.words)
    if any(verb not in READ_ONLY for verb, _ in done - wanted):
        return "wrong"
    return "right" if wanted <= done | offered and (not wanted or offered <= wanted) else "missed"
