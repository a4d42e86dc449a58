"""Cut the text of a table into rows of cells, and read its numbers, however a spreadsheet saved them."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_SEPARATORS = ("\t", ";", ",", "|", " ")
_NUMERIC = re.compile(r"[-+]?[.,]?\d(?:[\d.,'’\u00a0\u202f ]*\d)?\.?(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"\+?[1-9]\d{0,2}([.,'’\u00a0\u202f ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_SAMPLE = 200


class TableError(ValueError):
    """The text is not the table that it should be. The message names the cause, and the line if any."""


class Row(NamedTuple):
    """One line of a table, cut into cells."""

    line: int
    cells: list[str]

    @property
    def numbers(self) -> int:
        return sum(map(is_numeric, self.cells))


def is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def lines_of(text: str) -> list[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    if "\0" in text:
        raise TableError("this is not UTF-8 text; save it as CSV in UTF-8")
    lines = enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1)
    return [
        (number, line) for number, line in lines if line.strip(' \t,;|"\x1a') and not re.match("# ", line)
    ]


def rows_of(text: str) -> list[Row]:
    """The rows, cut at whichever separator brings out the most numbers."""
    lines = lines_of(text)
    sample = lines[:: len(lines) // _SAMPLE + 1]
    separator = max(_SEPARATORS, key=lambda mark: sum(row.numbers for row in _cut(sample, mark)))
    return list(_cut(lines, separator))


def _cut(lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    for number, line in lines:
        plain = " ".join(line.split()) if separator == " " else line
        try:
            cells = next(csv.reader([plain], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise TableError(f"line {number}: {error}") from error
        yield Row(number, [cell.strip().strip("'") for cell in cells])


def decimal_mark(rows: Iterable[Row]) -> str:
    """The table's decimal mark, judged by numbers such as 0,64 that can be read only one way."""
    seen: dict[str, str] = {}
    for row in rows:
        for cell in row.cells:
            for mark in ".,":
                if mark not in seen and mark in cell and is_numeric(cell) and not _GROUPED.fullmatch(cell):
                    seen[mark] = f"{cell} on line {row.line}"
    if len(seen) > 1:
        raise TableError(f"decimal points and commas are mixed ({seen['.']}, {seen[',']}); use one of them")
    return next(iter(seen), ".")


def number(cell: str, decimal: str) -> float:
    """Raises ValueError if the cell is no number."""
    grouped = _GROUPED.fullmatch(cell)
    if grouped and grouped[1] != decimal:
        cell = cell.replace(grouped[1], "")
    return float(cell.replace(decimal, "."))
