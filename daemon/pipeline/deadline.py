"""A time limit for scoring.

Scoring runs on the event loop, because handing it to a thread would cost a third as much again. Code that
never awaits can only be stopped by a signal, so a timer signal checks the clock four times a second.
"""

import signal
import time

_TICK_SECONDS = 0.25


class Overdue(BaseException):
    """The time is up. It is not an Exception, so that code which skips over bad input cannot swallow it."""


class Deadline:
    """A context manager that raises Overdue in code that runs too long. Use it in the main thread only."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._began: float | None = None
        signal.signal(signal.SIGALRM, self._check)
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)

    def __enter__(self) -> None:
        self._began = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._began = None

    def _check(self, *_: object) -> None:
        if self._began and time.monotonic() - self._began > self.seconds:
            self._began = None
            raise Overdue

    def close(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
