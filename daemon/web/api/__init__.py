"""The JSON API, as docs/api.md describes it."""

from hamgate.daemon.web.api.calls import routes
from hamgate.daemon.web.api.transport import PREFIX, bearer, error

__all__ = ["PREFIX", "bearer", "error", "routes"]
