"""A site without a running daemon: mail goes through the real screener into the real store."""

import io
import time
import zipfile
from email.message import EmailMessage
from email.policy import SMTP
from pathlib import Path

from hamgate.daemon.config.loader import parse_settings
from hamgate.daemon.core.disposition import Outcome
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.pipeline import rows
from hamgate.daemon.policy.case import Case
from hamgate.daemon.policy.decide import Policy
from hamgate.daemon.store.history import Copy
from hamgate.features import NO_FINDINGS, Context, Findings, parse
from tests.support.messages import ham

ANN, BOB, EVE, SALES = (f"{name}@example.com" for name in ("ann", "bob", "eve", "sales"))
PROVED = Findings(checked=True, aligned=True)
PROGRAM = b"MZ\x90\x00" + bytes(56) + b"\x40\x00\x00\x00PE\x00\x00" + bytes(100)


def decide(config, raw=None, to=BOB, probability=0.0, findings=NO_FINDINGS, personal=None, **envelope):
    """The decision of the policy in this config."""
    raw, policy = raw or ham(), Policy(parse_settings(config.encode(), Path("config.yaml")))
    mail = parse(raw, Context(findings=findings))
    return policy.decide(Case(Envelope(**envelope), mail, raw, probability, personal=personal), [to])[0]


def arrive(installation, raw, to=BOB, findings=NO_FINDINGS, probability=None, shadow=False, client=""):
    """Decide and record a message, and hold it if it is to be held. Returns its row in the history."""
    screener, store, now = installation.screener, installation.store, time.time()
    screened = screener.parse(Envelope("bounces@mailer.example", [to], client), raw)
    screened.mail.add_findings(findings)
    screener.score(screened)
    if probability is not None:
        screened.score = screened.score._replace(probability=probability)
    screener.decide(screened, [to])
    [decision] = screened.decisions
    is_held = decision.action == "quarantine" and not shadow
    if is_held:
        store.quarantine.hold([(raw, [rows.held_row(screened, decision, now)])])
    event = rows.event_row(
        screened, decision, Outcome("held" if is_held else "delivered"), now, shadow=shadow
    )
    store.history.record([event], [] if is_held else [Copy(event.id, now, screened.mail.excerpt())])
    return event


def with_file(name, data=b"plain words", author="ann@example.org"):
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = author, f"The file that you wanted, {time.monotonic_ns()}"
    message.set_content("It is attached.")
    message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


def zipped(name, data=b"plain words"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, data)
    return buffer.getvalue()
