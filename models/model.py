"""A logistic model of mail: it scores, explains and learns with numpy alone."""

import copy
import math
import mmap
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hamgate.features import Mail, parse
from hamgate.models import instant, reasons
from hamgate.models.columns import SPAMBASE_MODEL, WIDTHS, Row, encode, log_odds
from hamgate.models.file import ModelError, Saved, pack, unpack
from hamgate.models.reasons import Reason
from hamgate.models.sample import Sample

STARTER = Path(__file__).with_name("starter.model")


class Score(NamedTuple):
    """The probability that a message is spam, with a summary of the reasons that is cheap enough to store."""

    probability: float
    reasons: reasons.Summary


@dataclass(eq=False)
class Model:
    features: str
    """"full", or "spambase" for the 57 alone."""
    weights: NDArray[np.float32]
    meta: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold. It is saved with the model."""
    ledger: instant.Ledger = field(default_factory=instant.Ledger)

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
        """Maps the file, which must from then on be replaced by renaming and never rewritten in place.

        Raises `ModelError` if it is damaged, and `OSError` if it cannot be opened.
        """
        with open(path, "rb") as file:
            if not os.fstat(file.fileno()).st_size:
                raise ModelError("the model file is empty")
            return cls.from_bytes(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    @classmethod
    def from_bytes(cls, data: bytes | mmap.mmap) -> Self:
        header, weights = unpack(data)
        return cls(header["features"], weights, header["meta"], instant.Ledger(**header["ledger"]))

    def to_bytes(self) -> bytes:
        header = {"features": self.features, "meta": self.meta, "ledger": vars(self.ledger)}
        return pack(Saved(header, self.weights))

    def copy(self) -> Self:
        """A model that can learn, and shares nothing with this one."""
        meta, ledger = copy.deepcopy((self.meta, self.ledger))
        return type(self)(self.features, self.weights.copy(), meta, ledger)

    def probability(self, mail: Mail) -> float:
        return self.score(mail).probability

    def score(self, mail: Mail) -> Score:
        if mail.gtube:
            return Score(1.0, (("GTUBE", reasons.MAX_LOG_ODDS),))
        row = encode(mail, self.features)
        listed = [(listing.name, listing.weight) for listing in mail.context.findings.listings]
        total = self.log_odds(row) + sum(weight for _, weight in listed)
        return Score(logistic(total), reasons.summarise(row, self.weights, listed, total))

    def log_odds(self, row: Row) -> float:
        return log_odds(row, self.weights, self.ledger.sketched)

    def explain(self, mail: Mail, limit: int = 10) -> list[Reason]:
        """What moved this message's score most, strongest first. The weights add up to its log odds."""
        return reasons.cut(reasons.explain(mail, self.features, self.weights), limit)

    def strongest(self, limit: int = 20) -> list[Reason]:
        """The named features with the largest weights."""
        return reasons.strongest(self.weights, limit)

    def learn(self, sample: Sample) -> None:
        """Take in one label at once. The same labels in the same order always give the same model."""
        if not self.weights.flags.writeable:
            raise ValueError("a loaded model is read-only: learn on its copy()")
        row = encode(parse(sample.raw, sample.context), self.features)
        instant.learn(self.weights, self.ledger, row, sample)


def logistic(score: float) -> float:
    """Below 1 however large the odds: certainty is kept for GTUBE."""
    return 1 / (1 + math.exp(-max(-700.0, min(score, reasons.MAX_LOG_ODDS))))
