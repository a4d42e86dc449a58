"""The header fields that proper senders of bulk mail add."""

from collections.abc import Iterator

from hamgate.features.mail import Mail
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "ONE_CLICK_UNSUBSCRIBE": Signal(-1.0, "It offers one-click unsubscription (RFC 8058)"),
    "FEEDBACK_LOOP": Signal(-0.5, "The sender takes complaints through a feedback loop"),
}


def find(mail: Mail) -> Iterator[str]:
    fields = mail.fields
    if "list-unsubscribe-post" in fields and "<https://" in fields.get("list-unsubscribe", [""])[0]:
        yield "ONE_CLICK_UNSUBSCRIBE"
    if "feedback-id" in fields:
        yield "FEEDBACK_LOOP"
