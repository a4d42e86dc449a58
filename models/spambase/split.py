"""Say which rows are for testing: from a file with a mark for each row, or by a seeded draw."""

import re

import numpy as np
from numpy.typing import NDArray

from hamgate.models.spambase.cells import TableError, lines_of

_MARKS = {
    **dict.fromkeys(["1", "test", "testing", "true", "yes"], True),
    **dict.fromkeys(["0", "train", "training", "false", "no"], False),
}
_MARK = rf"""["']?({"|".join(_MARKS)})(?:[.,]0+)?["']?"""
_GAP = r"[\s,;|]"
_PLAIN = re.compile(rf"{_GAP}*{_MARK}{_GAP}*", re.IGNORECASE)
_NUMBERED = re.compile(rf'\s*"?\d+"?{_GAP}+{_MARK}{_GAP}*', re.IGNORECASE)
_TRAIN_HEADING = re.compile(r"\W*(\w+\W+)?(is_?|in_?)?train(ing)?\W*", re.IGNORECASE)


def read_split(text: str, rows: int) -> NDArray[np.bool_]:
    """True for each test row. Marks are 1 (test) and 0, or words; a row number may come first."""
    lines = lines_of(text)
    if len(lines) == 1:
        lines = [(lines[0][0], mark) for mark in re.split(f"{_GAP}+", lines[0][1]) if mark]
    form = max(_PLAIN, _NUMBERED, key=lambda form: sum(bool(form.fullmatch(line)) for _, line in lines))
    marks = [form.fullmatch(line) for _, line in lines]
    found = [index for index, mark in enumerate(marks) if mark]
    if not found:
        raise TableError("found no marks; expected 1 (test) or 0 (training) for each row, one a line")
    for index in range(found[0], found[-1]):
        if not marks[index]:
            raise TableError(
                f"line {lines[index][0]}: {lines[index][1][:30]!r} is not 1 (test) or 0 (training)"
            )
    words = [mark[1].lower() for mark in marks if mark]
    heading = lines[found[0] - 1][1] if found[0] else ""
    if len(words) == rows + 1 and words[0].isalpha():  # A heading can be a mark too: "test".
        heading = words.pop(0)
    if len(words) != rows:
        raise TableError(f"it has {len(words):,} marks but the table has {rows:,} rows")
    test = np.array([_MARKS[word] for word in words])
    marks_training = _TRAIN_HEADING.fullmatch(heading) and not words[0].startswith(("test", "train"))
    return ~test if marks_training else test


def draw_split(spam: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A third of each class, always the same third."""
    test = np.zeros(len(spam), dtype=bool)
    random = np.random.RandomState(0)  # Unlike Generator's, its stream is fixed across numpy releases.
    for rows in (np.flatnonzero(spam), np.flatnonzero(~spam)):
        test[random.permutation(rows)[: len(rows) // 3]] = True
    return test
