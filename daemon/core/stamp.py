"""Put our verdict in front of a message, and rename any verdict that it came with.

Nothing else changes, and nothing from the message goes into our headers: people's Sieve rules
search them for words such as "yes". X-Hamgate comes last, so a message that opens with a
continuation line can extend only that.
"""

import math
import re

REQUIRED = 5.0
Pieces = tuple[bytes | memoryview, ...]

_BLANK_LINE = re.compile(rb"\n\r?\n")
_VERDICT = re.compile(rb"(?i)(?<![^\r\n])(?=(?:x-spam(?:-status|-flag|-score|-level)?|x-hamgate)[ \t]*:)")
_SUBJECT = re.compile(rb"(?im)^subject[ \t]*:[ \t]*")


def _logit(probability: float) -> float:
    probability = min(max(probability, 1e-15), 1 - 1e-15)
    return math.log(probability / (1 - probability))


def points(probability: float | None, spam_from: float, spam: bool) -> float:
    """Log-odds, shifted so that spam starts at 5.0. They never contradict a list entry's verdict."""
    value = 0.0 if probability is None else round(REQUIRED + _logit(probability) - _logit(spam_from), 1)
    return max(value, REQUIRED) if spam else min(value, REQUIRED - 0.1) + 0.0


def trace_header(probability: float | None, message: str, model: str, action: str) -> str:
    shown = "unscored" if probability is None else f"{probability:.6f}"
    return f"X-Hamgate: probability={shown}; id={message}; model={model}; action={action}\r\n"


def verdict_headers(score: float) -> str:
    """SpamAssassin's headers for a score in points."""
    spam = score >= REQUIRED
    stars = "*" * min(int(score), 50)
    return (
        f"X-Spam-Status: {'Yes' if spam else 'No'}, score={score:.1f} required={REQUIRED}\r\n"
        f"X-Spam-Score: {score:.1f}\r\nX-Spam-Level: {stars}\r\n"
    ) + ("X-Spam-Flag: YES\r\nX-Spam: Yes\r\n" if spam else "")


def header_end(raw: bytes) -> int:
    """Where the blank line after the headers starts."""
    if raw.startswith((b"\r\n", b"\n")):
        return 0
    blank = _BLANK_LINE.search(raw)
    return blank.start() + 1 if blank else len(raw)


def stamp(raw: bytes, headers: str, subject_tag: str | None = None, *, rename: bool = True) -> Pieces:
    """The message to pass on, in pieces, so that a large body is not copied."""
    end = header_end(raw)
    head = raw[:end]
    if rename and (b"x-spam" in (lower := head.lower()) or b"x-hamgate" in lower):
        head = _VERDICT.sub(b"X-Original-", head)
    if subject_tag:
        tag = subject_tag.encode()
        if not (subject := _SUBJECT.search(head)):
            headers = f"Subject: {subject_tag}\r\n{headers}"
        elif not head.startswith(tag, subject.end()):
            head = b"%b%b %b" % (head[: subject.end()], tag, head[subject.end() :])
    return headers.encode(), head, memoryview(raw)[end:]
