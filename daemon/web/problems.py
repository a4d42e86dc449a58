"""Turn an error into an HTTP status, and into a sentence that its reader may see."""

from hamgate.daemon.actions import NotFound
from hamgate.daemon.actions.messages import ScoringFailed
from hamgate.daemon.actions.quarantine import AdminOnly, AlreadyReleased, ReleaseDeferred, ReleaseRefused
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.language import Language
from hamgate.daemon.store.database import StoreError


class Translated(HamgateError):
    """An error whose text is already a sentence in its reader's language."""


class Denied(Translated):
    """The request lacks the proof that it comes from one of our own pages."""


_STATUS = {
    Denied: 403,
    AdminOnly: 403,
    NotFound: 404,
    AlreadyReleased: 409,
    ReleaseRefused: 502,
    ReleaseDeferred: 502,
    ScoringFailed: 503,
    StoreError: 503,
}


def status_of(error: HamgateError) -> int:
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)


def sentence(error: HamgateError, _: Language, *, admin: bool) -> str:
    """Only admins are told the details of a fault in the store or the next hop, which name our servers."""
    match error:
        case Translated():
            return str(error)
        case ReleaseRefused() if admin:
            return capitalised(f"it is still held, and trying again will not help: {error.reason}")
        case ReleaseDeferred() if admin:
            return capitalised(f"it is still held; try again later: {error.reason}")
        case _ if admin:
            return capitalised(str(error))
        case NotFound():
            return _("That message is no longer held.")
        case AdminOnly():
            return _("Only your admin can release this message.")
        case ReleaseRefused():
            return _("The mail server refuses to take it. It is still held, and your admin will be told.")
        case _ if status_of(error) >= 500:
            return _("The mail system cannot do that just now. Nothing is lost; please try again later.")
    return _("That did not work: {cause}", cause=str(error))


def capitalised(text: str) -> str:
    """Make a sentence of an error's text, leaving alone a first word that is an address or a path."""
    first, space, rest = text.rstrip(".").partition(" ")
    first = first.capitalize() if first.isalpha() and first.islower() else first
    return f"{first}{space}{rest}{'' if text.endswith('?') else '.'}"
