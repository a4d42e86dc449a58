"""A score as a sum of named reasons, in log odds. Positive weights point to spam.

`summarise` is cheap and holds no text from the message, so it is stored with every verdict. `explain` also
shares out the weights of the grams among header fields and phrases.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamgate.features import SPAMBASE_NAMES, Mail, grams
from hamgate.features.signals import SIGNALS
from hamgate.features.words import read_words
from hamgate.models.columns import BASE, DENSE, HEADER, NAMED, TEXT, Row, Weights, gram_value

MAX_LOG_ODDS = 36.0
_PHRASE_WORDS = 4
# Scripts that have no spaces, from Thai and from the CJK radicals on, are cut every two characters.
_WORD = re.compile(rb" *+(?:(?:(?:\xe0[\xb8-\xbb]|[\xe3-\xe9].).){1,2}|[^ ][^ \xe3-\xe9]*+) *+", re.S)


class Reason(NamedTuple):
    """One term of a score."""

    kind: Literal["signal", "phrase", "spambase", "base", "rest"]
    name: str
    """Only a phrase's name holds text from the message."""
    description: str
    weight: float
    label: int | None = None
    """The id of the label, for OWN_LABEL and SITE_LABEL."""


_NAMED = (
    *(Reason("spambase", name, "", 0.0) for name in SPAMBASE_NAMES),
    Reason("spambase", "SPAMBASE", "The model fitted on the Spambase table", 0.0),
    Reason("base", "BASE", "The score of a message with no evidence", 0.0),
    *(Reason("signal", name, signal.description, 0.0) for name, signal in SIGNALS.items()),
)


Summary = tuple[tuple[str, float], ...]
"""The names of the signals that were found, with their log odds, strongest first. CONTENT is the rest."""

_DESCRIPTIONS = {
    "GTUBE": "The standard test string for spam filters",
    "CONTENT": "The wording, and all other evidence",
    "OWN_LABEL": "The recipient labelled mail like this",
    "SITE_LABEL": "An admin or several people labelled mail like this",
    "WEAK_LIKENESS": "It is not enough like the site's spam to be held",
    **{reason.name: reason.description for reason in _NAMED},
}


def description_of(name: str) -> str:
    """The sentence for a name in a summary, or "" if this release has no such signal."""
    return _DESCRIPTIONS.get(name, "")


def named(name: str, weight: float, label: int | None = None) -> Reason:
    return Reason("signal", name, _DESCRIPTIONS[name], weight, label)


def summarise(row: Row, weights: Sequence[Weights], others: list[tuple[str, float]], total: float) -> Summary:
    found, first, last = list(others), weights[0].item, weights[-1].item
    for column in row.signals:
        weight = first(column) + last(column) if len(weights) > 1 else first(column)
        found.append((_NAMED[column].name, round(weight * 100) / 100))  # Rounding to digits is far slower.
    found.append(("CONTENT", round((total - sum([weight for _, weight in found])) * 100) / 100))
    found.sort(key=lambda reason: -abs(reason[1]))
    return tuple(found)


def explain(mail: Mail, row: Row, weights: Weights, others: list[Reason], total: float) -> list[Reason]:
    """Every reason, strongest first. BASE takes what the features and `others` leave of the total."""
    shares = [*enumerate(row.dense * weights[DENSE]), *((column, weights[column]) for column in row.signals)]
    found = [_NAMED[column]._replace(weight=float(share)) for column, share in shares if column != BASE]
    found += others
    if row.split:
        words = read_words(mail)
        header = grams.header_bytes(mail, words) + grams.GAP
        found += _added_up(_fields(mail, header, weights[HEADER]), "In the header")
        found += _added_up(_phrases(grams.GAP + words.text, weights[TEXT]), "In the text")
    return _ranked([*found, _NAMED[BASE]._replace(weight=total - sum(reason.weight for reason in found))])


def cut(reasons: list[Reason], limit: int) -> list[Reason]:
    """At most `limit` lines with the same sum."""
    if len(reasons) <= limit or limit < 1:
        return reasons[: max(limit, 0)]
    rest = reasons[limit - 1 :]
    total = sum(reason.weight for reason in rest)
    return [*reasons[: limit - 1], Reason("rest", "REST", f"{len(rest)} smaller reasons together", total)]


def strongest(weights: Weights, limit: int) -> list[Reason]:
    columns = enumerate(weights[: NAMED.stop].tolist())
    return _ranked([_NAMED[column]._replace(weight=w) for column, w in columns if column != BASE])[:limit]


def _ranked(reasons: list[Reason]) -> list[Reason]:
    return sorted((reason for reason in reasons if reason.weight), key=lambda reason: -abs(reason.weight))


def _added_up(shares: Iterator[tuple[str, float]], where: str) -> list[Reason]:
    totals: dict[str, float] = defaultdict(float)
    for name, share in shares:
        totals[name] += share
    return [Reason("phrase", name, where, total) for name, total in totals.items()]


def _by_byte(data: bytes, weights: Weights) -> NDArray[np.float64]:
    """Each gram's share of the score, spread evenly over its occurrences and their bytes."""
    slots = grams.hashes(data)
    distinct, which, counts = np.unique(slots, return_inverse=True, return_counts=True)
    shares = weights[slots] / counts[which] * gram_value(len(distinct))
    return np.convolve(shares, np.full(grams.WIDTH, 1 / grams.WIDTH))


def _fields(mail: Mail, data: bytes, weights: Weights) -> Iterator[tuple[str, float]]:
    shares = _by_byte(data, weights)
    for line in re.finditer(rb"(?>([a-z-]++)=)?+(.*+)\n\s*+", data):
        name, value = (line[1] or b"from").decode(), line[2].decode(errors="replace")
        shown = mail.own_subject if name == "subject" else value if name == "link" else mail.header(name)
        yield f"{name}: {shown[:60]}".rstrip(), float(shares[line.start() : line.end()].sum())


def _phrases(data: bytes, weights: Weights) -> Iterator[tuple[str, float]]:
    """Short runs of words that point the same way."""
    shares = _by_byte(data, weights)
    words = [(word[0], float(shares[word.start() : word.end()].sum())) for word in _WORD.finditer(data)]
    if not words:
        yield "(no text)", float(shares.sum())
    for _, group in groupby(words, key=lambda word: word[1] > 0):
        run = list(group)
        for start in range(0, len(run), _PHRASE_WORDS):
            pieces, parts = zip(*run[start : start + _PHRASE_WORDS], strict=True)
            yield b"".join(pieces).decode(errors="ignore").strip()[:80], sum(parts)
