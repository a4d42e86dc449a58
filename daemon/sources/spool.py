"""Put messages in order without holding them in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


def in_order(items: Iterable[tuple[Any, bytes, T]]) -> Iterator[tuple[bytes, T]]:
    """Sort (key, message, value) by key. The messages wait in a private file that has no name."""
    with tempfile.TemporaryFile() as spool:
        index = [(key, spool.tell(), spool.write(raw), value) for key, raw, value in items]
        for _, start, length, value in sorted(index, key=lambda entry: entry[0]):
            spool.seek(start)
            yield spool.read(length), value
