"""Bytes to numbers. No I/O and no scikit-learn."""

from hamgate.features.context import Context

__all__ = ["Context"]
