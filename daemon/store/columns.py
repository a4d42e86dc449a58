"""Column types that keep a decision's values as JSON text. The commonest value of each is kept as ""."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from hamgate.daemon.core.decision import Bands, Cause, Reasons
from hamgate.features import Findings

T = TypeVar("T")
_compact = json.JSONEncoder(separators=(",", ":")).encode


class Encoded(sa.TypeDecorator[T], Generic[T]):
    """A text column that is read and written as a value. Bulk inserts call `encode` themselves."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, encode: Callable[[T], str], decode: Callable[[str], T]) -> None:
        super().__init__()
        self.encode, self.decode = encode, decode

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return self.encode(value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> T:
        return self.decode(value or "")


CAUSE: Encoded[Cause] = Encoded(
    lru_cache(256)(lambda cause: "" if cause == Cause() else _compact(cause)),
    lru_cache(256)(lambda text: Cause(*json.loads(text)) if text else Cause()),
)
BANDS: Encoded[Bands | None] = Encoded(
    lru_cache(256)(lambda bands: _compact(bands) if bands else ""),
    lru_cache(256)(lambda text: Bands(*json.loads(text)) if text else None),
)
REASONS: Encoded[Reasons] = Encoded(
    lambda reasons: _compact(reasons) if reasons else "",
    lambda text: tuple((name, weight) for name, weight in json.loads(text)) if text else (),
)
FINDINGS: Encoded[Findings] = Encoded(Findings.to_json, Findings.from_json)


def row_encoder(table: sa.Table, fields: tuple[str, ...]) -> Callable[[tuple[Any, ...]], list[Any]]:
    """A function from values in the order of `fields` to a row for `Database.bulk`."""
    columns = [column for column in table.c if column is not table.autoincrement_column]
    places = [fields.index(column.name) for column in columns]
    encoders = [
        (n, column.type.encode) for n, column in enumerate(columns) if isinstance(column.type, Encoded)
    ]

    def encode_row(values: tuple[Any, ...]) -> list[Any]:
        row = [values[place] for place in places]
        for index, encode in encoders:
            row[index] = encode(row[index])
        return row

    return encode_row
