"""Text for people: that from mail made safe to store and to show on one line, and counts in words."""

import math
import re

# Controls, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str, limit: int = 320) -> str:
    text = text[:limit]
    return text if text.isprintable() else _UNSAFE.sub(" ", text)


def many_lines(text: str) -> str:
    return "\n".join(one_line(line, len(line)) for line in text.splitlines())


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(probability: float | None) -> str:
    """Round down, so that a score under a threshold never looks as if it had reached it."""
    return "unscored" if probability is None else f"{math.floor(round(probability * 1000, 6)) / 10:g}%"
