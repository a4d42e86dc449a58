"""Lists that people keep in text files, one item on each line, and settings that may name such a file.

A byte-order mark, any kind of line end, blank lines and comments make no difference. Every failure is a
ValueError that names the file and, where there is one, the line.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationInfo

from hamgate.daemon.config.values import file_path, one_value

T = TypeVar("T")
MAX_FILE_BYTES = 16 << 20


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines of a text file, without its blank lines and those that start with #."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB")
        text = data.decode("utf-8-sig", "replace")
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    if "\0" in text:
        raise ValueError(f"{path} is not plain text; save the file as UTF-8")
    numbered = enumerate(re.split(r"\r*\n|\r", text), 1)
    lines = [(number, line.rstrip()) for number, line in numbered if line.strip()[:1] not in ("", "#")]
    for number, line in lines:
        if "\ufffd" in line and "\ufffd" in without_comment(line):  # A comment may be in any encoding.
            raise ValueError(f"{path}, line {number}: save the file as UTF-8")
    return lines


def without_comment(line: str) -> str:
    """A comment after a value starts with white space and #. A number such as #12 is not a comment."""
    return (re.split(r"\s#(?!\d)", line, maxsplit=1)[0] if "#" in line else line).strip()


def read_items(value: object, info: ValidationInfo, read: Callable[[str], T]) -> list[T]:
    """Read one value or a list of them. `{file: PATH}` stands for the lines of that file."""
    items = []
    for item in value if isinstance(value, list | tuple) else [value]:
        if not (isinstance(item, dict) and item.keys() == {"file"}):
            path, lines = None, [(0, one_value(item))]
        elif info.context is None:
            raise ValueError("only the config file can name a file of patterns")
        else:
            path = file_path(item["file"], info)
            lines = [(number, without_comment(line)) for number, line in read_lines(path)]
        for number, text in lines:
            try:
                items.append(read(text))
            except ValueError as error:
                place = f"{path}, line {number}: " if path else ""
                got = f" (got {text[:80]!r})" if item is not value or path else ""
                raise ValueError(f"{place}{error}{got}") from None
    return items
