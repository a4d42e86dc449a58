"""Write the history in batches, from a thread, so that mail never waits for the database.

While the database is down, up to MAX_EVENTS rows wait in memory; beyond that only the log has them.
"""

import logging
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from hamgate.daemon.learning.traffic import TrafficSampler
from hamgate.daemon.store import Store
from hamgate.daemon.store.database import BadValue
from hamgate.daemon.store.history import Copy, Event

log = logging.getLogger(__name__)

SECONDS = 0.25
MAX_EVENTS, MAX_COPIES = 100_000, 2000


class Recorder:
    """A queue of history rows, sampled traffic and alerts, with the thread that writes them."""

    def __init__(self, store: Store) -> None:
        self._store, self.traffic = store, TrafficSampler()
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._copies: deque[Copy] = deque(maxlen=MAX_COPIES)
        self._alerts: dict[str, str] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def add(self, events: Iterable[Event], copy: Copy | None) -> None:
        self._events.extend(events)
        if copy:
            self._copies.append(copy)

    def alert(self, kind: str, text: str) -> None:
        self._alerts[kind] = text

    def _run(self) -> None:
        failing = last = False
        while not last:
            last = self._closing.wait(2 if failing else SECONDS)
            try:
                self._flush()
                failing = False
            except Exception as error:
                if not failing:
                    log.error("the history is waiting in memory: %s", error)
                failing = True

    def _flush(self) -> None:
        events = [self._events.popleft() for _ in range(len(self._events))]
        copies = [self._copies.popleft() for _ in range(len(self._copies))]
        try:
            self._write(events, copies)
        except Exception:
            self._events.extendleft(reversed(events))
            self._copies.extendleft(reversed(copies))
            raise
        self.traffic.flush(self._store)
        for kind, text in list(self._alerts.items()):
            self._store.alerts.add(kind, text)
            del self._alerts[kind]

    def _write(self, events: list[Event], copies: list[Copy]) -> None:
        """Skip a row that the store cannot take. If this raises, the lists hold what is still unwritten."""
        try:
            if events or copies:
                self._store.history.record(events, copies)
        except BadValue:
            while events:
                try:
                    self._store.history.record(events[:1])
                except BadValue as error:
                    log.error("the history cannot keep %s: %s", events[0].id, error)
                    self.alert("history", "A message is missing from the history; the log has the details.")
                del events[0]
            with suppress(BadValue):
                self._store.history.record([], copies)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(15)
