"""Named findings that mean the same at every site. A name is a fixed tag and never holds text from mail.

Each module is a family with `SIGNALS` and `find`. Credit that a sender can claim by writing a header field
or a link is withdrawn here, once a check or another signal has shown that the sender is not to be believed.
"""

from hamgate.features.findings import NO_FINDINGS
from hamgate.features.mail import Mail
from hamgate.features.signals import (
    attachments,
    authentication,
    brands,
    bulk,
    correspondence,
    disguise,
    form,
    impersonation,
    links,
    network,
    sender,
    wording,
)
from hamgate.features.signals.claims import is_disproved, is_unproved
from hamgate.features.signals.signal import DECISIVE, Signal
from hamgate.features.words import Words, read_words

_OF_MESSAGE = (sender, impersonation, brands, form, bulk, links, disguise, attachments)
_OF_CHECKS = (authentication, network, correspondence)
FAMILIES = (*_OF_MESSAGE, wording, *_OF_CHECKS)
SIGNALS: dict[str, Signal] = {name: signal for family in FAMILIES for name, signal in family.SIGNALS.items()}
CHECKED = frozenset(name for family in _OF_CHECKS for name in family.SIGNALS)
"""The signals that come from checks, and so never occur in a corpus."""

_CREDITS = frozenset(name for name, signal in SIGNALS.items() if signal.prior < 0) - CHECKED
# An honest domain with neither SPF nor DKIM loses only the credit that it could not have had.
_CLAIMS = frozenset([*bulk.SIGNALS, "FROM_WELL_KNOWN", "REPLY", "SIGNED_AS_AUTHOR"])
_SIGNATURES = frozenset([*bulk.SIGNALS, "SIGNED_AS_AUTHOR"])
_DECISIVE = [name for name, signal in SIGNALS.items() if signal.prior >= DECISIVE]

_CANCELS: dict[str, frozenset[str]] = {
    # A sender who gives its own name may well link through its mailing service.
    "NAME_FITS_DOMAIN": frozenset(["BUTTONS_ELSEWHERE"]),
    # Anyone can buy a domain and sign with it. That counts only for a sender who says that it is theirs.
    **dict.fromkeys(["NAME_UNRELATED", "NAME_ONLY_ROLE"], _SIGNATURES),
    "DOMAIN_UNNAMED": _SIGNATURES | {"LINK_TO_AUTHOR", "NAME_UNRELATED"},
    # One fact counts once: a name that claims to be someone else's is unrelated to the address as well.
    "OWN_DOMAIN_RELAYED": frozenset(["AUTH_UNALIGNED", "REPLY_TO_FREE_MAIL"]),
    **dict.fromkeys(["NAME_HAS_BRAND", "NAME_CLAIMS_DOMAIN"], frozenset(["NAME_UNRELATED"])),
    **dict.fromkeys(
        [*_DECISIVE, "BRAND_FORGED", "FROM_RANDOM"],
        _CREDITS | {"AUTH_ALIGNED", "REPUTATION_GOOD", "NAME_UNRELATED", "DOMAIN_UNNAMED"},
    ),
}
"""The signals that do not count when another is found."""


def signals(mail: Mail, words: Words) -> list[str]:
    """The names of the signals that a message gives, each at most once."""
    found = wording.find(mail, words)
    for family in _OF_MESSAGE if mail.findings is NO_FINDINGS else (*_OF_MESSAGE, *_OF_CHECKS):
        found += family.find(mail)
    cancelled = [_CANCELS[name] for name in found if name in _CANCELS]
    if is_unproved(mail):
        vouched = bulk.SIGNALS if mail.findings.signers else ()  # A mailing service has signed those fields.
        cancelled.append(_CREDITS if is_disproved(mail) else _CLAIMS.difference(vouched))
    for names in cancelled:
        found = [name for name in found if name not in names]
    mail.signals = found
    return found


def signal_names(mail: Mail) -> list[str]:
    """The same as `signals`, for a caller that has not read the words. It is free after scoring."""
    return signals(mail, read_words(mail)) if mail.signals is None else mail.signals
