"""Fit the intent classifier to the phrases, and write intents.npz. The daemon never imports this.

Run `python -m hamgate.daemon.bot.understanding.train` after changing a file in phrases/.
"""

import hashlib
import random
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS
from hamgate.daemon.bot.understanding.classifier import SLOTS, WEIGHT_STEP, WEIGHTS, slots_of
from hamgate.daemon.bot.understanding.clauses import clauses
from hamgate.daemon.bot.understanding.lexicon import PHRASES, expand, lexicon, read_languages
from hamgate.daemon.bot.understanding.tokens import Token, is_polite, tokenize

EXAMPLES_PER_LINE = 70
REGULARISATION = 60.0
_UNBLOCK = re.compile("unblock|entsperr|debloq|desbloq")  # It releases a message, but unlists an address.
_STAND_INS = {"#": "1", "@": "pal@example.org", "*": "unknownword"}


def source_digest() -> str:
    """Identifies the phrases, so that a test can tell when the weights are out of date."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(PHRASES.glob("*.toml")))).hexdigest()


def _identify(token: Token, _previous: Token | None) -> Token:
    return token._replace(symbol="*") if token.text == _STAND_INS["*"] else token


def _masked(phrase: str) -> list[str]:
    # A stand-in is an id, since the meaning of a number depends on the word beside it.
    tokens = tokenize(" ".join(_STAND_INS.get(word, word) for word in phrase.split()))
    tokens = [token._replace(symbol="<id>") if token.text == "1" else token for token in tokens]
    left_out = "<question>" if is_polite(tokens) else ""
    return [word for clause in clauses(tokens, _identify) for word in clause.masked if word != left_out]


def _variants(masked: list[str], intent: str, neutral: list[str], rng: random.Random) -> Iterator[list[str]]:
    """The clause itself, and at times one without its message, with an address, or with a stray word."""
    yield masked
    chance = rng.random()
    if chance < 0.2 and intent in (ABOUT_MESSAGES | ABOUT_SENDERS) - {"show", "unlist"}:
        yield [word for word in masked if word != "#"]
    elif 0.2 <= chance < 0.3 and intent != "unlist" and _UNBLOCK.search(" ".join(masked)) is None:
        yield ["@" if word == "#" else word for word in masked]
    elif chance > 0.7 and len(masked) > 1:
        place = rng.randint(1, len(masked))
        yield [*masked[:place], rng.choice(neutral) if chance > 0.78 else "*", *masked[place:]]


def examples() -> tuple[list[tuple[tuple[str, ...], str]], dict[str, set[frozenset[str]]]]:
    """Masked clauses with their intents, and the words of every phrase of each intent."""
    rng, found, bags = random.Random(1), [], defaultdict[str, set[frozenset[str]]](set)
    jumbles: list[list[str]] = []
    for language in read_languages():
        neutral = sorted({*map(str.strip, language["words"]["neutral"].split(","))} & lexicon().neutral)
        jumbles += [rng.sample(["#", *rng.sample(neutral, count)], count + 1) for count in [1, 2, 3] * 80]
        for intent, lines in language["phrases"].items():
            for line in lines.strip().splitlines():
                every = sorted({tuple(masked) for phrase in expand(line) if (masked := _masked(phrase))})
                bags[intent].update(frozenset(masked) - {"#", "@", "*"} for masked in every)
                short = [masked for masked in every if len(masked) <= 2]
                for clause in short * 2 + rng.sample(every, min(len(every), EXAMPLES_PER_LINE)):
                    found += [(tuple(v), intent) for v in _variants(list(clause), intent, neutral, rng) if v]
    # Everyday words beside a number ask for nothing, unless they happen to make a phrase.
    short_bags = {bag for intent in bags.keys() - {"other"} for bag in bags[intent] if 0 < len(bag) <= 3}
    found += [(tuple(one), "other") for one in jumbles if not any(bag <= set(one) for bag in short_bags)]
    return found, bags


def _words_and_cores(bags: set[frozenset[str]]) -> str:
    """All the words, then each core: the words of a phrase that contains no other phrase."""
    cores: list[frozenset[str]] = []
    for bag in sorted(filter(None, bags), key=lambda bag: (len(bag), sorted(bag))):
        if not any(core <= bag for core in cores):
            cores.append(bag)
    return "|".join(" ".join(sorted(words)) for words in [frozenset[str]().union(*bags), *cores])


def train() -> None:
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    found, bags = examples()
    rows = [slots_of(masked) for masked, _ in found]
    used, columns = np.unique(np.concatenate(rows), return_inverse=True)
    values = np.concatenate([np.full(len(row), len(row) ** -0.5, np.float32) for row in rows])
    table = csr_matrix((values, columns, np.cumsum([0, *map(len, rows)])))
    model = LogisticRegression(C=REGULARISATION, max_iter=150).fit(table, [intent for _, intent in found])
    weights = np.zeros((SLOTS, len(model.classes_)), np.int8)
    weights[used] = np.clip(np.round(model.coef_.T / WEIGHT_STEP), -127, 127)
    listed = "\n".join(_words_and_cores(bags[intent]) for intent in model.classes_)
    np.savez_compressed(
        WEIGHTS,
        intents=model.classes_,
        weights=weights,
        bias=model.intercept_,
        words=np.frombuffer(listed.encode(), np.uint8),
        source_digest=source_digest(),
    )
    print(f"Fitted {len(model.classes_)} intents to {len(found):,} clauses.")


if __name__ == "__main__":
    train()
