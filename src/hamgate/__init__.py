"""A spam filter that learns from your mail and explains every verdict.

>>> import hamgate
>>> hamgate.load().score(b"Subject: Lunch?\\n\\nAt noon, as usual.").action
'deliver'
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hamgate.daemon.core.errors import HamgateError
    from hamgate.daemon.library import Filter, Verdict, load
    from hamgate.models import ModelError, Reason

__version__ = "0.2.0.dev0"
__all__ = ["Filter", "HamgateError", "ModelError", "Reason", "Verdict", "load"]

_HOMES = {"HamgateError": "daemon.core.errors", "ModelError": "models", "Reason": "models"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that each command loads only what it needs."""
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'hamgate' has no attribute {name!r}")
        return getattr(import_module(f"hamgate.{_HOMES.get(name, 'daemon.library')}"), name)
