"""Turn a screened message into the rows that the store keeps. Text from mail is made safe here."""

from hamgate.daemon.core.decision import Decision
from hamgate.daemon.core.disposition import Outcome
from hamgate.daemon.core.text import one_line
from hamgate.daemon.pipeline.screened import Screened
from hamgate.daemon.policy.old_filter import old_verdict
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.inbox import Letter
from hamgate.daemon.store.quarantine import Held


def event_row(
    screened: Screened, decision: Decision, outcome: Outcome, at: float, *, shadow: bool = False
) -> Event:
    envelope, mail = screened.envelope, screened.mail
    return Event(
        id=screened.id,
        at=at,
        sender=one_line(envelope.sender or ""),
        recipient=one_line(decision.recipient),
        owner=one_line(decision.owner),
        from_address=one_line(mail.from_address),
        subject=one_line(mail.subject),
        message_id=one_line(mail.message_id),
        probability=decision.probability,
        action=decision.action,
        cause=decision.cause,
        outcome=outcome.kind,
        detail=one_line(outcome.detail),
        model=decision.model,
        size=len(screened.raw),
        from_name=one_line(mail.from_name),
        client=envelope.client,
        bands=decision.bands,
        reasons=decision.reasons,
        findings=mail.findings,
        old_verdict=old_verdict(mail) if shadow else "",
        shadow=shadow,
    )


def held_row(screened: Screened, decision: Decision, at: float) -> Held:
    envelope, recipient = screened.envelope, decision.recipient
    event = event_row(screened, decision, Outcome("held"), at)
    shared = {name: getattr(event, name) for name in _IN_BOTH}
    return Held(
        id=screened.copy_id(recipient),
        message=screened.id,
        body=screened.content_key,
        mail_argument=envelope.mail_argument or f"<{envelope.sender or ''}>".encode(),
        rcpt_argument=envelope.rcpt_arguments.get(recipient) or f"<{recipient}>".encode(),
        **shared,
    )


_IN_BOTH = [name for name in Held._fields if name in Event._fields and name != "id"]


def letter_row(screened: Screened, recipient: str, at: float) -> Letter:
    envelope = screened.envelope
    sender, login = one_line(envelope.sender or ""), one_line(envelope.login)
    return Letter(screened.copy_id(recipient), at, sender, one_line(recipient), screened.raw, login)
