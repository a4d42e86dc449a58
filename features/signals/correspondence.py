"""What the site's own outgoing mail and history say of the sender, as found on arrival."""

from collections.abc import Iterator

from hamgate.features.mail import Mail
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "CORRESPONDENT_REPLY": Signal(
        -7.0, "It answers a message from this site, and the site has written to the sender"
    ),
    "REPLY_TO_OUR_MAIL": Signal(-3.0, "It answers a message that was sent from this site"),
    "CORRESPONDENT": Signal(-5.0, "Someone at this site has written to the sender, who is authenticated"),
    "CORRESPONDENT_DOMAIN": Signal(-2.0, "Someone at this site has written to the sender's organisation"),
    "CORRESPONDENT_LOOKALIKE": Signal(5.5, "The domain in From imitates one that this site writes to"),
    "UNKNOWN_BOUNCE": Signal(5.0, "It is a bounce of a message that this site never sent"),
    "REPUTATION_GOOD": Signal(-1.5, "The sender is authenticated, and its earlier mail was good"),
    "REPUTATION_BAD": Signal(1.5, "The sender is authenticated, and its earlier mail was spam"),
}


def find(mail: Mail) -> Iterator[str]:
    """The credits all say that the sender is known, so only the strongest is given."""
    findings = mail.findings
    if findings.unknown_bounce:
        yield "UNKNOWN_BOUNCE"
    elif findings.lookalike:  # A fraud that has read the thread can name its Message-IDs too.
        yield "CORRESPONDENT_LOOKALIKE"
    elif findings.reply:  # A stranger may have found the Message-ID in a public archive.
        known = findings.correspondent or findings.correspondent_domain
        yield "CORRESPONDENT_REPLY" if known else "REPLY_TO_OUR_MAIL"
    elif findings.correspondent:
        yield "CORRESPONDENT"
    elif findings.reputation == "bad":
        yield "REPUTATION_BAD"
    elif findings.correspondent_domain:
        yield "CORRESPONDENT_DOMAIN"
    elif findings.reputation == "good":
        yield "REPUTATION_GOOD"
