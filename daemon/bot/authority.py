"""Whether a letter comes from a person, and from the one that it names. From alone proves nothing."""

import re
from email.utils import mktime_tz, parsedate_tz

from hamgate.daemon.checks.dkim import signed_by_author
from hamgate.daemon.core.addresses import named_in_to, plain
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import OWN_HEADER
from hamgate.daemon.store.inbox import Letter
from hamgate.features import Mail

FRESH_SECONDS = 5 * 86400  # as long as mail servers keep trying
_DECISIVE = ("to", "date", "subject", "content-type", "message-id")
_ROBOT_FIELDS = (OWN_HEADER.lower(), "x-autoreply", "x-autorespond", "x-autoresponder", "list-id")
_ROBOT_SENDER = re.compile(r"(?i)(?:mailer-daemon|no-?reply|do-?not-?reply)(?:[@+]|$)")
_ROBOT_SUBJECT = re.compile(
    r"(?i)\W*+(?:auto(?:matic|mated)?[ -]?(?:reply|response)|auto ?:|out of (?:the )?office|undeliver"
    r"|automatische antwort|abwesen|réponse automatique|respuesta automática|risposta automatica)"
)


def is_automatic(letter: Letter, mail: Mail) -> bool:
    """RFC 3834 s2, and the marks of responders that predate it."""
    return bool(
        not letter.sender
        or _ROBOT_SENDER.match(letter.sender)
        or not re.match(r"(?i)no\b|$", mail.header("Auto-Submitted"))
        or mail.header("Precedence").lower() in ("bulk", "junk", "list", "auto_reply")
        or mail.header("Content-Type").lower().startswith("multipart/report")
        or any(name in mail.fields for name in _ROBOT_FIELDS)
        or _ROBOT_SUBJECT.match(mail.subject)
    )


def is_authenticated(installation: Installation, letter: Letter, mail: Mail) -> bool:
    """Whether From is proven, and the letter was written lately and to us.

    A signature stays valid wherever a message is sent on to, so without the last two anyone could hand us
    a message that this person once wrote to them.
    """
    if not (
        installation.settings.bot.trust_authenticated and _is_to_us(letter, mail) and _is_fresh(letter, mail)
    ):
        return False
    if mail.authenticated is not None:
        return mail.authenticated
    return signed_by_author(letter.raw, mail.from_address, installation.settings.resolver)


def _is_to_us(letter: Letter, mail: Mail) -> bool:
    """A signature covers the lowest field of a name, and we read the topmost, so there must be only one."""
    single = all(len(mail.fields.get(name, ())) <= 1 for name in _DECISIVE)
    return single and plain(letter.recipient) in named_in_to(mail.fields)


def _is_fresh(letter: Letter, mail: Mail) -> bool:
    try:
        date = parsedate_tz(mail.header("Date"))
        return date is not None and abs(letter.at - mktime_tz(date)) < FRESH_SECONDS
    except (ValueError, OverflowError, IndexError):
        return False
