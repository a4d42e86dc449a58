"""Read Spambase as people have it: from UCI, OpenML, R, pandas or a spreadsheet.

A header is optional. Named columns may come in any order; unnamed ones are in the order of
`spambase.names`, with the label last or first and perhaps a row number in front. Titles, notes and
empty rows are passed over. A row of data is never passed over: if it is damaged, that is an error.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from hamgate.models.dense import Matrix
from hamgate.models.spambase.cells import Row, TableError, decimal_mark, number, rows_of

MAX_ROWS = 20_000  # Spambase has 4,601, and fitting takes about 150 kB a row.
_LABELS = {
    **dict.fromkeys(["1", "spam", "junk", "yes", "y", "true", "t"], True),
    **dict.fromkeys(["0", "-1", "ham", "nonspam", "notspam", "nospam", "email", "good", "legit"], False),
    **dict.fromkeys(["legitimate", "no", "n", "false", "f"], False),
}
_LABEL_NAMES = ("spam", "isspam", "class", "label", "type", "target", "y")
# The names in R's kernlab package, where they are more than the bare word.
_ALIASES = {
    "semicolon": ";",
    "roundbracket": "(",
    "squarebracket": "[",
    "exclamation": "!",
    "dollar": "$",
    "hash": "#",
    "ave": "average",
    "long": "longest",
}


@dataclass(frozen=True)
class Table:
    """The values and the class of each row."""

    values: Matrix
    spam: NDArray[np.bool_]


def read_table(text: str, names: Sequence[str]) -> Table:
    """The columns `names`, in that order, and the labels. Raises `TableError`."""
    header, rows = _header_and_data(rows_of(text), len(names))
    if len(rows) > MAX_ROWS:
        raise TableError(f"{len(rows):,} rows are more than the limit of {MAX_ROWS:,}")
    header, rows = _align(header, rows, len(names))
    columns, label = _by_name(header, rows, names) or _by_position(header, rows, names)
    decimal = decimal_mark(Row(row.line, [row.cells[column] for column in columns]) for row in rows)
    named = list(zip(columns, names, strict=True))
    values = [[_value(row, column, name, decimal) for column, name in named] for row in rows]
    return Table(np.array(values), np.array([_label(row, label) for row in rows]))


def _header_and_data(rows: list[Row], features: int) -> tuple[list[str], list[Row]]:
    header: list[str] = []
    data: list[Row] = []
    for row in rows:
        filled = [cell for cell in row.cells if cell]
        if not data and len(filled) > features // 2 and (row.numbers < len(filled) / 4 or _counts_up(filled)):
            header = row.cells
        elif row.cells != header and _is_data(row, filled):
            data.append(row)
    if not data:
        raise TableError(f"found no rows of numbers; each row should have {features} numbers and a label")
    return header, data


def _is_data(row: Row, filled: list[str]) -> bool:
    """Titles and notes have more words than numbers, or are a lone year or "Rows, 4601"."""
    digits = sum(character.isdigit() for cell in filled for character in cell)
    return (len(filled) > 3 and row.numbers > len(filled) / 2) or digits > 50


def _counts_up(cells: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2..."""
    return any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))


def _align(header: list[str], rows: list[Row], features: int) -> tuple[list[str], list[Row]]:
    """Check that the rows are equally wide, drop empty columns, and give each column a heading."""
    widths = [len(_trimmed(row.cells)) for row in rows]
    width = int(np.bincount(widths).argmax())
    for row, found in zip(rows, widths, strict=True):
        if found != width:
            cut_up = min(widths) > features and widths.count(width) < len(rows) / 2
            hint = "; with decimal commas, separate the values by semicolons" if cut_up else ""
            raise TableError(f"line {row.line} has {found} values where most rows have {width}{hint}")
    header = _trimmed(header)
    if "char_freq_" in header[:-1] and not header[(cut := header.index("char_freq_")) + 1]:
        header[cut : cut + 2] = ["char_freq_;"]  # It had no quotes, in a file cut at semicolons.
    if len(header) > width:
        raise TableError(f"the header names {len(header)} columns but the rows have {width} values")
    header = [""] * (width - len(header)) + header  # R gives its row names no heading.
    used = [column for column in range(width) if header[column] or any(row.cells[column] for row in rows)]
    return [header[c] for c in used], [Row(row.line, [row.cells[c] for c in used]) for row in rows]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _key(name: str) -> str:
    """What a column is about, whichever way it is spelled: "Word Freq 3d" and "num3d" are both "3d"."""
    key = re.sub(r"[\s_-]", "", unquote(name).lower())
    key = re.sub(r"^(wordfreq|charfreq|char|capitalrunlength|capital|num)", "", key)
    return _ALIASES.get(key, key)


def _by_name(header: list[str], rows: list[Row], names: Sequence[str]) -> tuple[list[int], int] | None:
    keys = [_key(heading) for heading in header]
    if any(keys.count(_key(name)) != 1 for name in names):
        return None
    columns = [keys.index(_key(name)) for name in names]
    others = [column for column in range(len(header)) if column not in columns]
    named = [column for column in others if keys[column] in _LABEL_NAMES]
    labels = (
        named if len(named) == 1 else [column for column in named or others if _holds_labels(rows, column)]
    )
    if not labels:
        raise TableError("found no column of labels (1 and 0, or spam and ham)")
    if len(labels) > 1:
        choices = " and ".join(repr(header[column]) for column in labels)
        raise TableError(f"{choices} could each be the label; name only the right one 'spam'")
    return columns, labels[0]


def _by_position(header: list[str], rows: list[Row], names: Sequence[str]) -> tuple[list[int], int]:
    columns = list(range(len(header)))
    if len({row.cells[0] for row in rows}) == len(rows) and len(columns) == len(names) + 2:
        del columns[0]
    if len(columns) != len(names) + 1:
        raise TableError(f"the rows have {len(header)} values; expected {len(names)} numbers and a label")
    ends = [column for column in (columns[-1], columns[0]) if _holds_labels(rows, column)]
    if not ends:
        found = rows[0].cells[-1][:30]
        raise TableError(
            f"the last column is not labels (1 and 0, or spam and ham); it starts with {found!r}"
        )
    columns.remove(ends[0])
    _check_order([header[column] for column in columns], names)
    return columns, ends[0]


def _check_order(headings: list[str], names: Sequence[str]) -> None:
    """With only some headings understood, the order can be trusted if those are all in their place."""
    keys, wanted = [_key(heading) for heading in headings], [_key(name) for name in names]
    if any(key != want and key in wanted for key, want in zip(keys, wanted, strict=True)):
        missing = next((name for name in names if _key(name) not in keys), "a name")
        raise TableError(f"the columns are not in the usual order, and {missing} is missing or repeated")


def _label_of(cell: str) -> bool | None:
    return _LABELS.get(re.sub(r"(?<=\d)[.,]0*$|(?<=[a-z])[\s_-]+|^\+", "", cell.lower()))


def _holds_labels(rows: list[Row], column: int) -> bool:
    """Nearly all, so that one mistyped label is reported by its line."""
    labels = [_label_of(row.cells[column]) for row in rows]
    return labels.count(None) <= max(1, len(rows) // 20) and any(labels)


def _label(row: Row, column: int) -> bool:
    label = _label_of(row.cells[column])
    if label is None:
        raise TableError(f"line {row.line}: the label {row.cells[column][:30]!r} is not 1, 0, spam or ham")
    return label


def _value(row: Row, column: int, name: str, decimal: str) -> float:
    cell = row.cells[column]
    try:
        value = number(cell, decimal)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1e15:
        found = repr(cell[:30]) if cell else "empty"
        raise TableError(f"line {row.line}: {name} is {found}; expected a number, zero or more")
    return value
