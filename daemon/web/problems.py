"""Turn an error into an HTTP status, and into words that its reader may see."""

from hamgate.daemon.actions import NotFound
from hamgate.daemon.actions.quarantine import AlreadyReleased
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.outbox import Refused
from hamgate.daemon.store.database import StoreError


class Denied(HamgateError):
    pass


_STATUS = {Denied: 403, NotFound: 404, AlreadyReleased: 409, Refused: 502, HopError: 502, StoreError: 503}


def status_of(error: HamgateError) -> int:
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)


def sentence(error: HamgateError, *, admin: bool) -> str:
    """Faults of the store and the next hop name our servers, which is for admins only."""
    if not admin and status_of(error) >= 500:
        return "The mail system cannot do that just now. Nothing is lost; please try again later."
    first, space, rest = str(error).rstrip(".").partition(" ")
    return f"{first.capitalize() if first.isalpha() else first}{space}{rest}."
