"""What every source yields, and how every source fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hamgate.daemon.core.errors import HamgateError


class SourceError(HamgateError):
    """Mail could not be read. The text names the place and the cause, and is fit to show as it is."""


class UnreadableFile(SourceError):
    """One file is damaged, or is in a format that we do not read. The files beside it may be fine."""


@dataclass(frozen=True, slots=True)
class Found:
    """One message. `arrived` is when the mailbox says it came (Unix time), if the mailbox says."""

    source: str
    raw: bytes
    arrived: float | None = None


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn the system's errors into a `SourceError`."""
    try:
        yield
    except OSError as error:
        raise SourceError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
