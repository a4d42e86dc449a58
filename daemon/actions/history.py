"""Search the history, and name the reasons and labels that lay behind a verdict."""

from hamgate.daemon.actions import labels
from hamgate.daemon.actions.labels import Given
from hamgate.daemon.actions.messages import Explanation, Message
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.models import Reason
from hamgate.models.reasons import description_of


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
