"""Who wrote a letter. The From field proves nothing, and neither does an authenticated domain.

There are two proofs: a token from our mail to that person, and a login at the site's mail server.
"""

import re
from typing import NamedTuple

from hamgate.daemon.actions import people
from hamgate.daemon.bot.compose import Reference
from hamgate.daemon.bot.recipients import person_of
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import OWN_HEADER
from hamgate.daemon.store.inbox import Letter
from hamgate.features import Mail

_ROBOT_FIELDS = (OWN_HEADER.lower(), "x-autoreply", "x-autorespond", "x-autoresponder", "list-id")
_ROBOT_SENDER = re.compile(r"(?i)(?:mailer-daemon|no-?reply|do-?not-?reply)(?:[@+]|$)")
_ROBOT_SUBJECT = re.compile(
    r"(?i)\W*+(?:auto(?:matic|mated)?[ -]?(?:reply|response)|auto ?:|out of (?:the )?office|undeliver"
    r"|automatische antwort|abwesen|réponse automatique|respuesta automática|risposta automatica)"
)


def is_automatic(letter: Letter, mail: Mail) -> bool:
    """Look for the marks of RFC 3834 section 2, and for those of older responders."""
    return bool(
        not letter.sender
        or _ROBOT_SENDER.match(letter.sender)
        or not re.match(r"(?i)no\b|$", mail.header("Auto-Submitted"))
        or mail.header("Precedence").lower() in ("bulk", "junk", "list", "auto_reply")
        or mail.header("Content-Type").lower().startswith("multipart/report")
        or any(name in mail.fields for name in _ROBOT_FIELDS)
        or _ROBOT_SUBJECT.match(mail.subject)
    )


class Author(NamedTuple):
    """The person whom a letter names. Every answer goes to their own mailbox."""

    person: str
    is_proven: bool = False
    has_others_token: bool = False


def author_of(
    installation: Installation, letter: Letter, mail: Mail, reference: Reference | None
) -> Author | None:
    """Return None if From is not a person here, nor a shared address that the proven person reads."""
    holder = reference.holder(installation) if reference else None
    if holder and person_of(installation, holder) != holder:
        holder = (
            None  # Its mailbox is now an alias, as a leaver's is, and the token does not pass on with it.
        )
    proven = holder or _logged_in(installation, letter)
    if proven and _reads(installation, proven, mail):
        return Author(proven, is_proven=True)
    person = person_of(installation, mail.from_address)
    return Author(person, has_others_token=holder is not None) if person else None


def _logged_in(installation: Installation, letter: Letter) -> str | None:
    """The one person whose own mailbox has the login's name. An alias of that name proves nobody."""
    settings, login = installation.settings, letter.login.lower()
    if not (login and settings.bot.trust_authenticated):
        return None
    addresses = [login] if "@" in login else [f"{login}@{domain}" for domain in settings.domains]
    found = [address for address in addresses if person_of(installation, address) == address]
    return found[0] if len(found) == 1 else None


def _reads(installation: Installation, person: str, mail: Mail) -> bool:
    mailbox = installation.policy.owner(mail.from_address)
    return mailbox == person or person in people.owners_of(installation, [mailbox])[mailbox].people
