"""Keep a rolling sample of incoming mail, as features, for refits and for the guard.

The mail path only appends to a queue, which the recorder's thread writes. A worker takes every message until
it has taken a whole sample's worth, and then a sample's worth a week. So a quiet site learns from all its
mail, a busy one pays next to nothing, and a flood cannot push the usual mail out.
"""

import time
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.text import one_line
from hamgate.daemon.store import Store
from hamgate.daemon.store.traffic import Seen
from hamgate.features import FEATURE_VERSION, Mail
from hamgate.features.grams import SLOTS
from hamgate.models import Model, Score
from hamgate.models.columns import DENSE, NAMED, SIGNAL_COLUMN, SIGNAL_NAMES, Row

DAY = 86400
_REFILL_SECONDS = 7 * DAY
_FOR_A_NEW_MODEL = 500  # The watch on a new model needs this many messages soon.
_MAX_WAITING = 5000


class TrafficSampler:
    """One worker's share of the sampling. `offer` is for the mail path, and `flush` for another thread."""

    def __init__(self) -> None:
        self._waiting: deque[Seen] = deque(maxlen=_MAX_WAITING)
        self._allowance, self._counted_at, self._refit = float("inf"), time.time(), 0

    def offer(
        self,
        settings: Settings,
        model: Model,
        message_id: str,
        mail: Mail,
        score: Score,
        owners: Sequence[str],
        flagged: bool,
    ) -> None:
        """`flagged` says whether the model's verdict was to tag the message, or worse."""
        size, now, refit = settings.learning.traffic_messages, time.time(), model.meta.get("refit", 0)
        if refit != self._refit:
            self._refit, self._allowance = refit, max(self._allowance, _FOR_A_NEW_MODEL)
        earned = max(now - self._counted_at, 0) * size / _REFILL_SECONDS
        self._allowance, self._counted_at = min(self._allowance + earned, size), now
        if self._allowance >= 1 and score.row:
            self._allowance -= 1
            facts = describe(score.row, mail.context.envelope_sender, owners, model.features)
            self._waiting.append(Seen(message_id, now, now, False, flagged, refit, *facts))

    def flush(self, store: Store) -> None:
        """Write what is waiting. If the store fails, it goes on waiting."""
        if batch := [self._waiting.popleft() for _ in range(len(self._waiting))]:
            try:
                store.traffic.add(batch)
            except Exception:
                self._waiting.extendleft(reversed(batch))
                raise


def layout(features: str) -> str:
    return f"{features} {FEATURE_VERSION}"


def describe(
    row: Row, sender: str | None, owners: Iterable[str], features: str
) -> tuple[str, str, str, str, str, bytes]:
    """The fields of `Seen` from `sender` on. Signals are kept by name, since a release may add some."""
    signals = " ".join([SIGNAL_NAMES[column - NAMED.start] for column in row.signals])
    values = row.dense.astype("<f4").tobytes() + row.slots.astype("<u4", copy=False).tobytes()
    people = " ".join(map(one_line, owners))
    return one_line(sender or ""), one_line(row.author), people, layout(features), signals, values


def row_of(seen: Seen) -> Row:
    dense = np.frombuffer(seen.features, "<f4", DENSE.stop)
    slots = np.frombuffer(seen.features, "<u4", offset=dense.nbytes)
    signals = [SIGNAL_COLUMN[name] for name in seen.signals.split() if name in SIGNAL_COLUMN]
    return Row(dense.astype(np.float64), signals, slots, int(slots.searchsorted(SLOTS)), seen.from_address)


def sampled(settings: Settings, store: Store, limit: int | None = None) -> list[Seen]:
    """The newest imported messages, then the newest that the daemon saw: at most `limit` of each."""
    size, name = settings.learning.traffic_messages, layout(settings.scoring.features)
    size = size if limit is None else min(size, limit)
    return [
        seen for imported in (True, False) for seen in store.traffic.newest(name, size, imported=imported)
    ]


def expire_traffic(settings: Settings, store: Store) -> None:
    days = min(settings.learning.traffic_days, settings.retention.history_days)
    store.traffic.expire(time.time() - days * DAY, settings.learning.traffic_messages)
