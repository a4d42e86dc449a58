"""Run one message's checks side by side, within one deadline.

A check is a plain function that calls `Lookups.get`. When an answer is not yet known, the check is
abandoned, and it runs again from the start once the answer has come. So a check must do its look-ups
before it changes anything. In return, a message whose answers are all cached costs no task and no timer.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Any

from hamgate.daemon.checks.resolver import Answer, Kind, Question, Resolver

_SECONDS_WHILE_DOWN, _SECONDS_BETWEEN_LOOKS = 0.05, 1


class _Unanswered(BaseException):
    """Abandons a check. It is not an Exception, so that the check's own error handling lets it through."""


class Lookups:
    """The DNS as one message sees it: an answer never changes, and after the deadline a new one fails."""

    def __init__(self, resolver: Resolver, seconds: float) -> None:
        self._resolver = resolver
        self._began = time.monotonic()
        self._deadline = self._began + seconds
        self._overdue = False
        self._answers: dict[Question, Answer] = {}
        self._asked: dict[Question, asyncio.Future[Answer]] = {}

    def get(self, name: str, kind: Kind) -> Answer:
        """The records for a name in lower case and without a final dot, or None if the look-up failed."""
        question = name, kind
        if question in self._answers:
            return self._answers[question]
        if (future := self._asked.get(question)) is None:
            expires, answer = self._resolver.cache.get(question, (0, None))
            if expires > self._began:
                self._answers[question] = answer
                return answer
            if self._overdue:
                return None
            future = self._asked[question] = self._resolver.ask(question)
        if future.done():
            return future.result()
        if self._overdue:
            return None
        raise _Unanswered(future)

    def get_all(self, names: Iterable[str], kind: Kind) -> list[Answer]:
        """Like `get`, with all the queries under way at once."""
        answers, unanswered = [], None
        for name in names:
            try:
                answers.append(self.get(name, kind))
            except _Unanswered as missing:
                unanswered = missing.args[0]
        if unanswered:
            raise _Unanswered(unanswered)
        return answers

    async def run(self, *checks: Callable[[], Any]) -> list[Any]:
        """What each check returns."""
        results: list[Any] = [None] * len(checks)
        waiting: dict[int, asyncio.Future[Answer]] = {}
        ready: Iterable[int] = range(len(checks))
        while True:
            for index in ready:
                try:
                    results[index] = checks[index]()
                    waiting.pop(index, None)
                except _Unanswered as missing:
                    waiting[index] = missing.args[0]
            if not waiting:
                return results
            await self._wait(set(waiting.values()))
            ready = [index for index, future in waiting.items() if self._overdue or future.done()]

    async def _wait(self, futures: "set[asyncio.Future[Answer]]") -> None:
        """Wait for any answer. While the resolver is down, wait only long enough to notice its return."""
        resolver = self._resolver
        pause = _SECONDS_WHILE_DOWN if resolver.is_down else _SECONDS_BETWEEN_LOOKS
        seconds = min(pause, self._deadline - time.monotonic())
        done, _ = await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not done and (resolver.is_down or time.monotonic() >= self._deadline):
            self._overdue = True
            resolver.probe()
