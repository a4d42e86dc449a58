"""A logistic model of mail. It scores and explains with numpy alone, and threads may share it.

A message's log odds are a sum: the starter's weights with what instant learning added to them, the evidence
of the site's refit, the effect of a remembered label on a near copy, and the weights of any DNS listings.
"""

import math
import mmap
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from hamgate.features import Mail
from hamgate.models import reasons
from hamgate.models.columns import DECISIVE_COLUMNS, SPAMBASE_MODEL, WIDTHS, Row, Weights, encode, log_odds
from hamgate.models.file import ModelError, Saved, pack, unpack
from hamgate.models.memory import SITE, LabelMemory
from hamgate.models.reasons import MAX_LOG_ODDS, Reason, Summary
from hamgate.models.site import DOUBT, SiteWeights
from hamgate.models.thresholds import CLEARLY_GOOD, JUST_TAGGED

STARTER = Path(__file__).with_name("starter.model")


class Score(NamedTuple):
    """The probability that a message is spam, with a summary of the reasons that is cheap enough to store."""

    probability: float
    reasons: Summary
    row: Row | None = None
    """The message as numbers. GTUBE has none."""
    log_odds: float = MAX_LOG_ODDS
    label: int | None = None
    """The id of a label that acts for everyone and moved this score."""


class Match(NamedTuple):
    """A person's own label on a near copy, and the probability that it gives for them."""

    label: int
    spam: bool
    probability: float
    reasons: Summary


class Evaluation(NamedTuple):
    """A row's log odds, and how they came about."""

    total: float
    weights: tuple[Weights, ...]
    """The vectors that apply to this row."""
    adjustments: list[Reason]
    """The parts of the total that no weight accounts for."""


@dataclass(frozen=True, eq=False)
class Model:
    """The starter, or a site's model."""

    features: str
    """"full", or "spambase" for the 57 alone."""
    weights: Weights
    meta: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold. It is saved with the model."""
    site: SiteWeights | None = None
    memory: LabelMemory = field(default_factory=LabelMemory.of)

    @classmethod
    def starter(cls, features: str = "full") -> Self:
        """The model in the package."""
        if features == "full":
            return cls.load(STARTER)
        if features not in WIDTHS:
            raise ValueError(f"features must be one of {', '.join(WIDTHS)}, not {features!r}")
        weights = np.zeros(WIDTHS[features], np.float32)
        weights[SPAMBASE_MODEL] = 1
        return cls(features, weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Map the file, which must from then on be replaced by renaming and never rewritten in place.

        Raises `ModelError` if it is damaged, and `OSError` if it cannot be opened.
        """
        with open(path, "rb") as file:
            if not os.fstat(file.fileno()).st_size:
                raise ModelError("the model file is empty")
            return cls.from_bytes(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    @classmethod
    def from_bytes(cls, data: bytes | mmap.mmap) -> Self:
        return cls(*unpack(data))

    def to_bytes(self) -> bytes:
        return pack(Saved(self.features, self.weights, self.meta, self.site, self.memory))

    def probability(self, mail: Mail, owner: str = "") -> float:
        """With `owner`, that person's own labels apply."""
        score = self.score(mail)
        return (self.personal(score, owner) or score).probability

    def score(self, mail: Mail) -> Score:
        """The score for everyone who has not labelled a copy of this message."""
        if mail.gtube:
            return Score(1.0, (("GTUBE", MAX_LOG_ODDS),))
        row = encode(mail, self.features)
        total, weights, adjustments = self.evaluate(row)
        named, label = [], None
        for reason in adjustments:
            if reason.label is not None:
                named, label = [(reason.name, round(reason.weight, 2))], reason.label
        for listing in mail.context.findings.listings:
            named.append((listing.name, listing.weight))
            total += listing.weight
        return Score(logistic(total), reasons.summarise(row, weights, named, total), row, total, label)

    def personal(self, score: Score, owner: str) -> Match | None:
        """This person's own label on a near copy, if they gave one and it changes the score."""
        if owner and score.row and (reason := self._label_reason(score.row, score.log_odds, owner)):
            summary = ((reason.name, round(reason.weight, 2)), *score.reasons)
            return Match(
                reason.label or 0, reason.weight > 0, logistic(score.log_odds + reason.weight), summary
            )
        return None

    def evaluate(self, row: Row) -> Evaluation:
        total = log_odds(row, self.weights)
        weights: tuple[Weights, ...] = (self.weights,)
        adjustments = []
        if self.site:
            evidence, withheld = self.site.evidence(row, total)
            total += evidence - withheld
            if evidence not in (0, -DOUBT):
                weights = self.weights, self.site.weights
            if withheld:
                adjustments.append(reasons.named("WEAK_LIKENESS", -withheld))
        if self.memory.scopes and (reason := self._label_reason(row, total, SITE)):
            adjustments.append(reason)
            total += reason.weight
        return Evaluation(total, weights, adjustments)

    def _label_reason(self, row: Row, total: float, scope: str) -> Reason | None:
        label: int | None = None
        move = 0.0
        if found := self.memory.recall(row, scope):
            label, spam = found
            move = max(JUST_TAGGED - total, 0.0) if spam else min(CLEARLY_GOOD - total, 0.0)
        elif not DECISIVE_COLUMNS.isdisjoint(row.signals) and (label := self.memory.vouching(row, scope)):
            # The author is excused those signals, and the rest of the message is judged as usual.
            plain = row._replace(signals=[column for column in row.signals if column not in DECISIVE_COLUMNS])
            move = min(self.evaluate(plain).total - total, 0.0)
        return reasons.named("OWN_LABEL" if scope else "SITE_LABEL", move, label) if move else None

    def explain(self, mail: Mail, limit: int = 10, owner: str = "") -> list[Reason]:
        """What moved this message's score most, strongest first. The weights add up to its log odds."""
        score = self.score(mail)
        if score.row is None:
            return reasons.cut([reasons.named("GTUBE", MAX_LOG_ODDS)], limit)
        _, weights, adjustments = self.evaluate(score.row)
        adjustments += [Reason("signal", *listing) for listing in mail.context.findings.listings]
        total = score.log_odds
        if owner and (own := self._label_reason(score.row, total, owner)):
            adjustments.append(own)
            total += own.weight
        return reasons.cut(reasons.explain(mail, score.row, np.sum(weights, 0), adjustments, total), limit)

    def strongest(self, limit: int = 20) -> list[Reason]:
        """The named features with the largest weights."""
        return reasons.strongest(self.weights + self.site.weights if self.site else self.weights, limit)


def logistic(score: float) -> float:
    """The probability for these log odds. It stays below 1, since certainty is kept for GTUBE."""
    return 1 / (1 + math.exp(-max(-700.0, min(score, MAX_LOG_ODDS))))
