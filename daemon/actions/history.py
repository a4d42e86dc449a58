"""Search the history, and say what lay behind a verdict or would lie behind a new one."""

from typing import NamedTuple

from hamgate.daemon.actions import labels
from hamgate.daemon.actions.labels import Given
from hamgate.daemon.actions.messages import Explanation, Message
from hamgate.daemon.core.decision import Decision
from hamgate.daemon.core.disposition import SMTP
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.pipeline.settling import points_of, settle
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.models import Reason
from hamgate.models.reasons import description_of


class ScoringFailed(HamgateError):
    """A message could not be scored, and the settings say to defer such mail."""


class Trial(NamedTuple):
    """What the listeners would do with a message for one recipient."""

    decision: Decision
    outcome: str
    """This is delivered, held or rejected."""
    points: float
    reasons: list[Reason]


def search(
    installation: Installation,
    text: str = "",
    *,
    action: str = "",
    since: float | None = None,
    limit: int | None = 50,
    offset: int = 0,
    sender: str = "",
    recipient: str = "",
    subject: str = "",
) -> list[Event]:
    """Find everyone's mail, newest first. `store.search` says how the text is read."""
    return installation.store.history.search(
        text, action=action, since=since, limit=limit, offset=offset,
        sender=sender, recipient=recipient, subject=subject,
    )  # fmt: skip


def stored_reasons(row: Event | Held) -> list[Reason]:
    """The reasons that were stored with the verdict, with their descriptions."""
    listed = {listing.name: listing.description for listing in row.findings.listings}
    return [
        Reason("signal", name, listed.get(name) or description_of(name), weight)
        for name, weight in row.reasons
    ]


def labels_behind(installation: Installation, message: Message, today: Explanation | None) -> list[Given]:
    """The labels that decided the verdict or that move today's score, unless they have been taken back."""
    ids = [int(row.cause.entry) for row in message.recipients if row.cause.kind == "label"]
    ids += [reason.label for reason in today.reasons if reason.label] if today else []
    return [given for label in dict.fromkeys(ids) if (given := labels.get(installation, label))]


def try_message(
    installation: Installation, sender: str | None, recipient: str, raw: bytes, reasons: int
) -> Trial:
    """Decide as the SMTP listener would, but look nothing up, deliver nothing and store nothing."""
    screener = installation.screener
    screened = screener.screen(Envelope(sender, [recipient]), raw)
    deliveries, outcomes = settle(screened, screener.settings, SMTP)
    [decision] = screened.decisions
    outcome = "delivered" if deliveries else outcomes[recipient].kind
    if outcome == "deferred":
        raise ScoringFailed(
            "the message could not be scored, so it would be deferred; the log has the details"
        )
    explained = (
        screener.model.explain(screened.mail, reasons, owner=decision.owner)
        if reasons and screened.score
        else []
    )
    return Trial(decision, outcome, deliveries[0].points if deliveries else points_of(decision), explained)
