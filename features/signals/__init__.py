"""Named findings that mean the same at every site. A name is a fixed tag and never holds text from mail."""

from hamgate.features.mail import Mail
from hamgate.features.signals import (
    attachments,
    authentication,
    bulk,
    correspondence,
    disguise,
    form,
    links,
    network,
    sender,
    wording,
)
from hamgate.features.signals.signal import Signal
from hamgate.features.words import Words, read_words

_OF_MAIL = (sender, form, bulk, links, disguise, attachments, authentication, network, correspondence)
FAMILIES = (*_OF_MAIL, wording)
SIGNALS: dict[str, Signal] = {name: signal for family in FAMILIES for name, signal in family.SIGNALS.items()}


def signals(mail: Mail, words: Words) -> list[str]:
    """Each name at most once."""
    found = wording.find(words)
    for family in _OF_MAIL:
        found += family.find(mail)
    return found


def signal_names(mail: Mail) -> list[str]:
    """The same as `signals`, for a caller that has not read the words."""
    return signals(mail, read_words(mail))
