"""A fitted logistic model of dense columns, scored with numpy alone.

Its file is a zip of plain arrays (`.npz`) with a format number. Loading one never runs code.
"""

import io
import zipfile
import zlib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from hamgate.models.dense import ROWS_AT_ONCE, Matrix, Terms

FORMAT = 1  # Raise it when the terms change their meaning, scale or order.
SHIPPED = Path(__file__).with_name("shipped.npz")


class ScorerError(ValueError):
    """The bytes are not a model that this version can score with."""


@dataclass(frozen=True)
class Scorer:
    """The terms and weights of a fitted model."""

    columns: tuple[str, ...]
    terms: Terms
    weights: Matrix
    intercept: float

    def log_odds(self, values: Matrix) -> Matrix:
        """The log odds of spam for each row of values, given in the order of `columns`."""
        starts = range(0, len(values) or 1, ROWS_AT_ONCE)
        parts = [self.terms.expand(values[start : start + ROWS_AT_ONCE]) @ self.weights for start in starts]
        return np.concatenate(parts) + self.intercept

    def probabilities(self, values: Matrix) -> Matrix:
        return np.exp(-np.logaddexp(0, -self.log_odds(values)))

    def contributions(self, row: Matrix) -> Matrix:
        """What each column adds to one row's log odds. With `intercept`, they add up to them."""
        return self.terms.by_column(self.terms.expand(row[np.newaxis])[0] * self.weights)

    def strongest(self, limit: int) -> list[tuple[str, float]]:
        """The terms with the largest weights, whether towards spam (positive) or ham."""
        names = self.terms.names(self.columns)
        order = np.argsort(-np.abs(self.weights), kind="stable")[:limit]
        return [(names[index], float(self.weights[index])) for index in order if self.weights[index]]

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        terms = {field.name: getattr(self.terms, field.name) for field in fields(Terms)}
        np.savez_compressed(
            file, format=FORMAT, columns=self.columns, weights=self.weights, intercept=self.intercept, **terms
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        """Raises `ScorerError` if the file is damaged or of another format."""
        try:
            arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(saved), allow_pickle=False))
            if (found := int(arrays["format"])) == FORMAT:
                terms = Terms(**{field.name: arrays[field.name] for field in fields(Terms)})
                columns = tuple(arrays["columns"].tolist())
                return cls(columns, terms, arrays["weights"], float(arrays["intercept"]))
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, NotImplementedError) as error:
            raise ScorerError(f"the model file is damaged: {error}") from error
        raise ScorerError(f"the model file has format {found}, and this version reads format {FORMAT}")


@cache
def shipped() -> Scorer:
    """The model in the package, fitted on Spambase's training rows."""
    return Scorer.from_bytes(SHIPPED.read_bytes())
