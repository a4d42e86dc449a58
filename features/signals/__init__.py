"""Named findings that mean the same at every site. A name is a fixed tag and never holds text from mail."""

from hamgate.features.mail import Mail
from hamgate.features.signals import attachments, authentication, bulk, disguise, form, links, sender, wording
from hamgate.features.signals.signal import Signal
from hamgate.features.words import Words

_OF_MAIL = (sender, form, bulk, links, disguise, attachments, authentication)
FAMILIES = (*_OF_MAIL, wording)
SIGNALS: dict[str, Signal] = {name: signal for family in FAMILIES for name, signal in family.SIGNALS.items()}


def signals(mail: Mail, words: Words) -> list[str]:
    """Each name at most once."""
    found = wording.find(words)
    for family in _OF_MAIL:
        found += family.find(mail)
    return found
