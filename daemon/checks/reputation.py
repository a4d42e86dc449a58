"""Whose reputation a message counts towards, and how.

Only mail with a proved From counts, so nobody can spoil or borrow another's name. Only clear verdicts
count, and a reputation moves a score too little to make an unclear one clear.
"""

from hamgate.daemon.checks.memory import Memory
from hamgate.daemon.core.addresses import plain
from hamgate.daemon.store import Store
from hamgate.features import Mail
from hamgate.features.known import is_free_mail

_GOOD_BELOW, _SPAM_ABOVE = 0.2, 0.99


def sender_of(mail: Mail) -> str:
    return plain(mail.from_address) if is_free_mail(mail.from_domain) else mail.from_domain


def count(memory: Memory, mail: Mail, probability: float) -> None:
    if mail.authenticated and not _GOOD_BELOW <= probability <= _SPAM_ABOVE:
        memory.count(sender_of(mail), spam=probability > _SPAM_ABOVE)


def note_label(store: Store, mail: Mail, *, spam: bool) -> None:
    """Withdraw a reputation that a label contradicts. The mail must carry the findings of its arrival."""
    if mail.authenticated:
        store.reputation.contradict(sender_of(mail), spam=spam)
