"""A worker's copy of the correspondents and of the reputations, so that mail never waits for the database.

A thread writes what this worker has learned and reads what the others have, about once a second. While
the database is down, the copy stays as it was and a bounded amount waits to be written.
"""

import logging
import threading
import time
from array import array
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from hamgate.daemon.store import Store
from hamgate.daemon.store.correspondents import RELOADS, Entry, Hasher, Kind
from hamgate.daemon.store.reputation import MIN_MESSAGES

log = logging.getLogger(__name__)

_STEP_SECONDS, _REPUTATION_SECONDS, _RELOAD_SECONDS = 1, 5, 3600
_OVERLAP_SECONDS = 3  # A row is committed a little after its time was taken.
_START_SECONDS = 2
_MAX_WAITING, _MAX_RECENT = 100_000, 50_000
_T = TypeVar("_T")


class Memory:
    """No method but `close` blocks. Creating it waits a moment for the first copy."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.watched_since: float | None = None
        """When the site first saw its own outgoing mail."""
        self._key_of: Hasher | None = None
        self._keys = array("q")  # Sorted, at eight bytes a key.
        self._recent: set[int] = set()
        self._reputations: dict[int, str] = {}
        self._new_entries: deque[Entry] = deque(maxlen=_MAX_WAITING)
        self._new_verdicts: deque[tuple[str, bool]] = deque(maxlen=_MAX_WAITING)
        self._reloads: int | None = None
        self._reloaded_at = self._reputation_at = time.monotonic()
        self._keys_read_at = self._reputations_read_at = 0.0
        self._started, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="correspondents", daemon=True)
        self._thread.start()
        self._started.wait(_START_SECONDS)

    @property
    def is_empty(self) -> bool:
        """Whether no outgoing mail is remembered."""
        return not (self._keys or self._recent)

    def knows(self, kind: Kind, text: str) -> bool:
        if not self._key_of:
            return False
        key, keys = self._key_of(kind, text), self._keys
        return key in self._recent or ((index := bisect_left(keys, key)) < len(keys) and keys[index] == key)

    def reputation(self, sender: str) -> str:
        return self._reputations.get(self._key_of("sender", sender), "") if self._key_of else ""

    def add(self, entries: list[Entry]) -> None:
        self._new_entries.extend(entries)
        if self._key_of and entries:
            self.watched_since = self.watched_since or time.time()
            if len(self._recent) < 2 * _MAX_RECENT:
                self._recent.update([self._key_of(*entry) for entry in entries])

    def count(self, sender: str, *, spam: bool) -> None:
        self._new_verdicts.append((sender, spam))

    def close(self) -> None:
        self._closing.set()
        self._thread.join(15)

    def _run(self) -> None:
        failing = False
        while True:
            is_last = self._closing.is_set()
            try:
                self._step(is_last)
                failing = False
            except Exception as error:
                if not failing:
                    log.error("correspondents and reputations are not being kept up: %s", error)
                failing = True
            self._started.set()
            if is_last:
                return
            self._closing.wait(_STEP_SECONDS)

    def _step(self, is_last: bool) -> None:
        store, now = self._store, time.monotonic()
        with _taken(self._new_entries) as entries:
            if entries:
                store.correspondents.add(set(entries))
        if is_due := is_last or now - self._reputation_at > _REPUTATION_SECONDS:
            self._reputation_at = now
            self._write_verdicts()
        if is_last:
            return
        (reloads,) = store.shared.numbers(RELOADS)
        if (
            reloads != self._reloads
            or now - self._reloaded_at > _RELOAD_SECONDS
            or len(self._recent) > _MAX_RECENT
        ):
            self._reload()
            self._reloads, self._reloaded_at = reloads, now
        else:
            self._catch_up(is_due)

    def _write_verdicts(self) -> None:
        with _taken(self._new_verdicts) as verdicts:
            if counts := Counter(verdicts):
                self._store.reputation.add(
                    {name: (counts[name, False], counts[name, True]) for name, _ in counts}
                )

    def _reload(self) -> None:
        store, now = self._store, time.time()
        key_of = store.correspondents.hasher()
        self._keys = store.correspondents.keys()
        self._recent = set()
        self._recent.update([key_of(*entry) for entry in self._new_entries.copy()])
        counts = store.reputation.counts()
        self._reputations = {key: name for key, good, spam in counts if (name := _standing(good, spam))}
        self.watched_since = store.correspondents.watched_since()
        self._key_of, self._keys_read_at, self._reputations_read_at = key_of, now, now

    def _catch_up(self, with_reputations: bool) -> None:
        store, now = self._store, time.time()
        if keys := store.correspondents.keys(self._keys_read_at - _OVERLAP_SECONDS):
            self._recent.update(keys)
            self.watched_since = self.watched_since or store.correspondents.watched_since()
        self._keys_read_at = now
        if with_reputations:
            for key, good, spam in store.reputation.counts(self._reputations_read_at - _OVERLAP_SECONDS):
                if name := _standing(good, spam):
                    self._reputations[key] = name
                else:
                    self._reputations.pop(key, None)
            self._reputations_read_at = now


def _standing(good: int, spam: int) -> str:
    if good + spam < MIN_MESSAGES:
        return ""
    return "good" if spam * 20 <= good else "bad" if good * 4 <= spam else ""


@contextmanager
def _taken(queue: deque[_T]) -> Iterator[list[_T]]:
    """Take all that is in the queue, and put it back if the block fails."""
    items = [queue.popleft() for _ in range(len(queue))]
    try:
        yield items
    except Exception:
        queue.extendleft(reversed(items))
        raise
