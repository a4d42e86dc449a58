"""The result of one check."""

from hamgate.daemon.actions.health import Finding

__all__ = ["Finding"]
