"""The answer to each verb that asks for a verdict, laid out as spamd lays it out.

Symbols and reports end up in headers, so they hold no text from the message. In shadow mode every
answer is "not spam, 0 points", and only X-Hamgate and the report tell the verdict.
"""

import itertools
import re
from collections.abc import Iterator

from hamgate.daemon.core import stamp
from hamgate.daemon.core.decision import Decision
from hamgate.daemon.core.disposition import Delivery
from hamgate.daemon.listeners.spamd.request import Request
from hamgate.daemon.pipeline.settling import points_of
from hamgate.models.reasons import description_of

OK = b"SPAMD/1.1 0 EX_OK\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"
SHADOW_NOTE = "Shadow mode"
_END_FOR_SPAMC = re.compile(rb"\r\n\r\n|\n\n")  # spamc joins the original body to our header here.


def verdict(
    request: Request, preamble: bytes, raw: bytes, delivery: Delivery, *, shadow: bool
) -> Iterator[bytes | memoryview]:
    verb, points = request.verb, delivery.points
    spam = points >= stamp.REQUIRED
    body: stamp.Pieces = ()
    length = None
    if verb in ("PROCESS", "HEADERS"):  # It is made twice, so that a huge header is never all in memory.
        body, measured = (_rewritten(preamble, raw, delivery, whole=verb == "PROCESS") for _ in range(2))
        length = sum(map(len, measured))
    elif verb == "SYMBOLS":
        names = [] if shadow else [name for name, _ in _reasons(delivery.decision)]
        body = (",".join(names).encode() + (b"\r\n" if request.version < 3 else b""),)
    elif verb == "REPORT" or (verb == "REPORT_IFSPAM" and spam):
        body = (_report(delivery, shadow).encode(),)
    head = OK
    # Exim, which speaks 1.2, cannot read a report that has both of these headers.
    if length is not None or (verb != "CHECK" and request.version >= 3):
        head += b"Content-length: %d\r\n" % (sum(map(len, body)) if length is None else length)
    words = ("No", "Yes") if verb == "REPORT_IFSPAM" else ("False", "True")
    head += f"Spam: {words[spam]} ; {points:.1f} / {stamp.REQUIRED}\r\n\r\n".encode()
    return itertools.chain([head], body)


def _rewritten(preamble: bytes, raw: bytes, delivery: Delivery, *, whole: bool) -> stamp.Pieces:
    """Yield the message, or only its header, with our fields in the message's own line ends."""
    pieces, first_break = iter(delivery.apply(raw)), raw.find(b"\n")
    ours, last = bytes(next(pieces)), next(pieces)
    yield preamble + (ours if raw.endswith(b"\r", 0, max(first_break, 0)) else ours.replace(b"\r\n", b"\n"))
    for piece in pieces:
        yield last
        last = piece
    end = None if whole else _END_FOR_SPAMC.search(raw)
    yield last[: len(last) - (len(raw) - end.end())] if end else last


def _reasons(decision: Decision) -> list[tuple[str, float]]:
    """Return the names of the reasons with their points, which add up to the score."""
    if len(decision.reasons) < 2:
        return [(decision.reasons[0][0] if decision.reasons else "UNSCORED", points_of(decision))]
    found = [(name, round(w, 1)) for name, w in decision.reasons if name != "CONTENT" and abs(w) >= 0.05]
    found.append(("CONTENT", points_of(decision) - sum(weight for _, weight in found)))
    return sorted(found, key=lambda reason: -abs(reason[1]))


def _report(delivery: Delivery, shadow: bool) -> str:
    """The first line is the value of X-Hamgate, from which Exim's ACL takes the action."""
    decision, lines = delivery.decision, [delivery.headers.rpartition("X-Hamgate: ")[2].rstrip()]
    if shadow:
        lines.append(f"{SHADOW_NOTE}: this verdict is only recorded.")
    elif decision.cause.kind in ("allow", "block"):
        lines.append(f"The sender is on the {decision.cause.kind} list, which decides.")
    lines += [
        f"{weight:5.1f} {name:24} {description_of(name)}".rstrip() for name, weight in _reasons(decision)
    ]
    return "\n".join(lines) + "\n"
