"""Put our verdict in front of a message, and rename any verdict that it came with.

Nothing else changes, and nothing from the message goes into our verdict fields, because people's Sieve
rules search them for words such as "yes". X-Hamgate comes last, so a message that opens with a
continuation line can extend only that field.
"""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

REQUIRED = 5.0
"""The number of points from which SpamAssassin's clients take a message for spam."""
RENAMED = b"X-Original-"
VERDICT_NAMES = rb"x-spam(?:-status|-flag|-score|-level)?|x-hamgate"
RESULTS_NAME = b"authentication-results"
MAX_RESULTS = 200
"""Authentication-Results fields past this many are not examined, and are renamed like verdicts."""
SUBJECT = re.compile(rb"(?im)^subject[ \t]*:[ \t]*")
Pieces = Iterable[bytes | memoryview]
"""The bytes of a message, in order. They can be iterated more than once."""

_BLOCK_BYTES = 64 << 10
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LINE_BREAK = re.compile(rb"[\r\n]")
_VERDICT = re.compile(rb"(?i)(?<![^\r\n])(?=(?:%b)[ \t]*:)" % VERDICT_NAMES)
_RESULTS = re.compile(rb"(?im)^(?=%b[ \t]*:)" % RESULTS_NAME)


def _logit(probability: float) -> float:
    probability = min(max(probability, 1e-15), 1 - 1e-15)
    return math.log(probability / (1 - probability))


def points(probability: float | None, spam_from: float, spam: bool) -> float:
    """Return log odds, shifted so that spam starts at 5.0 and clamped so that they agree with `spam`."""
    value = 0.0 if probability is None else round(REQUIRED + _logit(probability) - _logit(spam_from), 1)
    return max(value, REQUIRED) if spam else min(value, REQUIRED - 0.1) + 0.0


def trace_header(probability: float | None, message: str, model: str, action: str) -> str:
    shown = "unscored" if probability is None else f"{probability:.6f}"
    return f"X-Hamgate: probability={shown}; id={message}; model={model}; action={action}\r\n"


def verdict_headers(score: float) -> str:
    """Return SpamAssassin's header fields for a score in points."""
    spam = score >= REQUIRED
    stars = "*" * min(int(score), 50)
    return (
        f"X-Spam-Status: {'Yes' if spam else 'No'}, score={score:.1f} required={REQUIRED}\r\n"
        f"X-Spam-Score: {score:.1f}\r\nX-Spam-Level: {stars}\r\n"
    ) + ("X-Spam-Flag: YES\r\nX-Spam: Yes\r\n" if spam else "")


def header_end(raw: bytes) -> int:
    """Return where the blank line after the header starts."""
    if raw.startswith((b"\r\n", b"\n")):
        return 0
    blank = _BLANK_LINE.search(raw)
    return blank.start() + 1 if blank else len(raw)


@dataclass(slots=True)
class Stamped:
    """A message as we pass it on. Iterating gives our fields, its header in blocks, and then its body.

    The blocks are edited as they are asked for and the body is not copied, so no size of either costs memory.
    """

    raw: bytes
    headers: str
    subject_tag: str | None
    rename: bool
    forged_results: Collection[int]

    def __iter__(self) -> Iterator[bytes | memoryview]:
        raw, end = self.raw, header_end(self.raw)
        headers, tag, tag_at = self.headers, (self.subject_tag or "").encode(), -1
        if tag and not (subject := SUBJECT.search(raw, 0, end)):
            headers = f"Subject: {self.subject_tag}\r\n{headers}"
        elif tag and subject and not raw.startswith(tag, subject.end()):
            tag_at = subject.end()
        yield headers.encode()
        start, numbers = 0, itertools.count(1)
        while start < end:
            line_break = _LINE_BREAK.search(raw, start + _BLOCK_BYTES, end)
            line_end = line_break.start() if line_break else end
            stop = min(line_end, start + 2 * _BLOCK_BYTES)  # No field starts in the rest of a very long line.
            block = raw[start:stop]
            if start < tag_at <= stop:
                block = b"%b%b %b" % (raw[start:tag_at], tag, raw[tag_at:stop])
            yield self._renamed(block, numbers)
            if line_end > stop:
                yield memoryview(raw)[stop:line_end]
            start = line_end
        yield memoryview(raw)[end:]

    def _renamed(self, block: bytes, numbers: Iterator[int]) -> bytes:
        def prefix(_: object) -> bytes:
            return RENAMED if is_forged(next(numbers), self.forged_results, rename=self.rename) else b""

        lower = block.lower()
        if self.rename and (b"x-spam" in lower or b"x-hamgate" in lower):
            block = _VERDICT.sub(RENAMED, block)
        if (self.forged_results or len(self.raw) > MAX_RESULTS * len(RESULTS_NAME)) and RESULTS_NAME in lower:
            block = _RESULTS.sub(prefix, block)
        return block


def is_forged(number: int, forged_results: Collection[int], *, rename: bool) -> bool:
    """Say whether to rename the Authentication-Results field that has this number."""
    return number in forged_results or (rename and number > MAX_RESULTS)


def stamp(
    raw: bytes,
    headers: str,
    subject_tag: str | None = None,
    *,
    rename: bool = True,
    forged_results: Collection[int] = (),
) -> Stamped:
    """`forged_results` says which Authentication-Results fields to rename, counting from 1 at the top."""
    return Stamped(raw, headers, subject_tag, rename, forged_results)
