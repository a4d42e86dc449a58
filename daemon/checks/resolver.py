"""The one caching DNS resolver behind every check.

An answer is a tuple of records as text, which is empty if there are none. A failure is None, and is never
mistaken for an absent record. The cache has a bounded size. All of this runs in the event loop's thread.
"""

import asyncio
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from hamgate.daemon.config.values import Endpoint

if TYPE_CHECKING:
    import aiodns

Kind = Literal["A", "AAAA", "MX", "PTR", "TXT"]
Question = tuple[str, Kind]
Answer = tuple[str, ...] | None
Alert = Callable[[str, str], None]
"""Takes the kind and the text of an alert for the admin, and does not block."""


class _NoSuchName(tuple[str, ...]):
    """The empty answer for a name that has no records of any type."""


NO_SUCH_NAME = _NoSuchName()

_MAX_SECONDS, _ABSENT_SECONDS, _FAILED_SECONDS = 3600, 60, 2
_PROBE_SECONDS = 1
_MAX_CACHE_BYTES, _ENTRY_BYTES = 4 << 20, 400
_MAX_IN_FLIGHT = 10_000
_MAX_TEXT, _MAX_HOSTS = 4096, 50
_NAME = re.compile(r"(?>[ -\-/-\[\]-~]{1,63}\.)*+")
_RECORDS = {
    "A": (1, "addr"),
    "AAAA": (28, "addr"),
    "MX": (15, "exchange"),
    "PTR": (12, "dname"),
    "TXT": (16, "data"),
}
# The status codes of c-ares.
_ABSENT: dict[int, Answer] = {1: (), 4: NO_SUCH_NAME, 8: NO_SUCH_NAME}
_UNREACHABLE = (11, 12)


class Resolver:
    """Asks one DNS server, or the system's, and notices when it has stopped answering."""

    def __init__(self, server: Endpoint | None, alert: Alert = lambda kind, text: None) -> None:
        self.server, self._alert = server, alert
        self.cache: dict[Question, tuple[float, Answer]] = {}
        """Each answer, after the time on the monotonic clock at which it expires."""
        self._cache_bytes = 0
        self._in_flight: dict[Question, asyncio.Future[Answer]] = {}
        self._client: aiodns.DNSResolver | None = None
        self._silent_since: float | None = None
        self._is_closed = False

    @property
    def is_down(self) -> bool:
        return self._silent_since is not None and time.monotonic() - self._silent_since > _PROBE_SECONDS

    def ask(self, question: Question) -> "asyncio.Future[Answer]":
        """Send a query, unless the same one is under way. The future never raises."""
        if future := self._in_flight.get(question):
            return future
        future = asyncio.get_running_loop().create_future()
        name, kind = question
        if len(name) > 253 or not _NAME.fullmatch(name + "."):
            future.set_result(NO_SUCH_NAME)
        elif len(self._in_flight) >= _MAX_IN_FLIGHT or self._is_closed:
            future.set_result(None)
        else:
            client = self._connected()
            client.query_dns(name, kind).add_done_callback(partial(self._answered, client, question))
            self._in_flight[question] = future
        return future

    def probe(self) -> None:
        """After a query went unanswered, find out whether the resolver or only that domain is at fault."""
        if self._silent_since is None:
            self._silent_since = time.monotonic()
            # A resolver answers for localhost by itself (RFC 6761), and a new name is in no cache of ours.
            self.ask((f"probe-{time.monotonic_ns()}.localhost", "A"))
        elif self.is_down:
            where = f"at {self.server}" if self.server else "of this system"
            self._alert("dns", f"The DNS resolver {where} does not answer, so senders go unchecked.")

    def close(self) -> None:
        """Cancel the queries under way, whose answers would otherwise come to a closed event loop."""
        self._is_closed = True
        if self._client:
            self._client.cancel()

    def _connected(self) -> "aiodns.DNSResolver":
        if self._client is None:
            import aiodns

            # Each try waits twice as long as the last, and a late answer to an early try still counts.
            # The buffer is for the burst of answers that follows a burst of mail.
            servers = [str(self.server)] if self.server else None
            self._client = aiodns.DNSResolver(
                servers, timeout=0.5, tries=5, socket_receive_buffer_size=1 << 20
            )
        return self._client

    def _answered(self, client: object, question: Question, query: "asyncio.Future[Any]") -> None:
        """`client` is passed so that one which has been replaced lives until its last answer."""
        error = None if query.cancelled() else query.exception()
        status = error.args[0] if error else None
        answer: Answer
        if query.cancelled() or error:
            answer = _ABSENT.get(status or 0)
            seconds = _FAILED_SECONDS if answer is None else _ABSENT_SECONDS
        else:
            answer, seconds = _records(query.result().answer, question[1])
        if status in _UNREACHABLE:
            self.probe()
        else:
            self._silent_since = None
        self._keep(question, answer, seconds)
        self._in_flight.pop(question).set_result(answer)

    def _keep(self, question: Question, answer: Answer, seconds: float) -> None:
        if self._cache_bytes > _MAX_CACHE_BYTES:
            self.cache.clear()
            self._cache_bytes, self._client = 0, None  # c-ares has a cache too, with no limit on its size.
        self._cache_bytes += _ENTRY_BYTES + sum(map(len, answer or ()))
        self.cache[question] = time.monotonic() + seconds, answer


def _records(records: list[Any], kind: Kind) -> tuple[tuple[str, ...], int]:
    """The values of the wanted type, without the aliases that led to them, and how long they may be kept."""
    code, attribute = _RECORDS[kind]
    values = [getattr(record.data, attribute) for record in records if record.type == code]
    seconds = min([_MAX_SECONDS, *(record.ttl for record in records)])
    if kind == "TXT":
        return tuple(value.decode("latin-1") for value in values if len(value) <= _MAX_TEXT), seconds
    return tuple(value.lower().rstrip(".") for value in values[:_MAX_HOSTS]), seconds
