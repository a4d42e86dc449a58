"""The answer to each verb that asks for a verdict, laid out as spamd lays it out.

Symbols and reports end up in headers, so they hold no text from the message. In shadow mode every
answer is "not spam, 0 points", and only X-Hamgate and the report tell the verdict.
"""

import re

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core import stamp
from hamgate.daemon.listeners.spamd.request import Request
from hamgate.daemon.pipeline.screener import Screened
from hamgate.daemon.policy.decide import Decision
from hamgate.features.signals import SIGNALS, signals
from hamgate.features.words import read_words
from hamgate.models import Model
from hamgate.models.columns import NAMED, SIGNAL_NAMES

OK = b"SPAMD/1.1 0 EX_OK\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"
SHADOW_NOTE = "Shadow mode"
_END_FOR_SPAMC = re.compile(rb"\r\n\r\n|\n\n")  # where it joins the original body to our headers


def verdict(
    request: Request, preamble: bytes, screened: Screened, model: Model, settings: Settings
) -> stamp.Pieces:
    decision, verb = screened.decisions[0], request.verb
    points = 0.0 if settings.shadow else screened.points(decision)
    spam = points >= stamp.REQUIRED
    body: stamp.Pieces = ()
    if verb in ("PROCESS", "HEADERS"):
        body = _rewritten(preamble, screened, settings, whole=verb == "PROCESS")
    elif verb == "SYMBOLS":
        names = [] if settings.shadow else [name for name, _, _ in _reasons(screened, model)]
        body = (",".join(names).encode() + (b"\r\n" if request.version < 3 else b""),)
    elif verb == "REPORT" or (verb == "REPORT_IFSPAM" and spam):
        body = (_report(screened, decision, model, settings.shadow).encode(),)
    head = OK
    # Exim, which speaks 1.2, cannot read a report that has both of these headers.
    if verb in ("PROCESS", "HEADERS") or (verb != "CHECK" and request.version >= 3):
        head += b"Content-length: %d\r\n" % sum(map(len, body))
    words = ("No", "Yes") if verb == "REPORT_IFSPAM" else ("False", "True")
    return head + f"Spam: {words[spam]} ; {points:.1f} / {stamp.REQUIRED}\r\n\r\n".encode(), *body


def _rewritten(preamble: bytes, screened: Screened, settings: Settings, *, whole: bool) -> stamp.Pieces:
    """Our headers take the message's own line ends."""
    raw = screened.raw
    ours, head, rest = screened.stamped(screened.decisions[0], settings)
    if raw[: raw.find(b"\n") + 1][-2:] != b"\r\n":
        ours = bytes(ours).replace(b"\r\n", b"\n")
    if not whole and (end := _END_FOR_SPAMC.search(raw)):
        rest = rest[: len(rest) - (len(raw) - end.end())]
    return preamble, ours, head, rest


def _reasons(screened: Screened, model: Model) -> list[tuple[str, str, float]]:
    """Names, descriptions and points, which add up to the score. `Model.explain` costs several times more."""
    mail, points = screened.mail, screened.points(screened.decisions[0])
    if mail is None:
        return [("UNSCORED", "Scoring failed", points)]
    if mail.gtube:
        return [("GTUBE", "The standard test string for spam filters", points)]
    weights = dict(zip(SIGNAL_NAMES, model.weights[NAMED].tolist(), strict=False))  # none with the 57 alone
    names = [name for name in signals(mail, read_words(mail)) if abs(weights.get(name, 0)) >= 0.05]
    found = [(name, SIGNALS[name].description, round(weights[name], 1)) for name in names]
    found.append(("CONTENT", "The wording, and all other evidence", points - sum(row[2] for row in found)))
    return sorted(found, key=lambda row: -abs(row[2]))


def _report(screened: Screened, decision: Decision, model: Model, shadow: bool) -> str:
    """The first line is the value of X-Hamgate, from which Exim's ACL takes the action."""
    lines = [screened.headers(decision, shadow=True).partition(" ")[2].rstrip()]
    if shadow:
        lines.append(f"{SHADOW_NOTE}: this verdict is only recorded.")
    elif decision.rule.startswith(("allow", "block")) and "ignored" not in decision.rule.partition(";")[0]:
        lines.append(f"The sender is on the {decision.rule[:5]} list, which decides.")
    lines += [f"{weight:5.1f} {name:24} {text}" for name, text, weight in _reasons(screened, model)]
    return "\n".join(lines) + "\n"
