"""The one limit on every change to the live model: how much good mail it may get tagged.

Good mail is the site's own (ham labels, and delivered mail that nobody reported) and the public background.
A refit puts its threshold no lower than `lowest_threshold` allows. An instant step goes no further than the
same function allows. Importing this loads SciPy, so the mail path does not.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from hamgate.features.grams import SLOTS, Slots
from hamgate.models.columns import GRAMS, NO_SLOTS, Row, Vector, gram_value
from hamgate.models.model import Model
from hamgate.models.thresholds import TAG_LOG_ODDS

SITE_SHARE, BACKGROUND_SHARE = 0.002, 0.01
"""The shares of the site's good mail and of the background that may lie above the threshold."""

# The model has learned the guarded mail, so that mail scores lower than new good mail will. Instant learning
# may therefore raise a message only so far, in log odds: the further, the more good mail the site has shown.
_KNOWN_HAM = (0, 300, 2000)
_ROOM_ON_STARTER, _ROOM_ON_REFIT = (0.1, 0.15, 0.6), (0.15, 0.3, 1.6)
_SAFE_SCORE, _LEAST_ROOM = TAG_LOG_ODDS - 1.0, 0.3
_COMMON = 0.01  # A gram that this share of good mail has gets half of a step.
_SAME_CAMPAIGN = 0.4


def lowest_threshold(site: Vector, background: Vector) -> float:
    """The lowest value that only the allowed shares of the scores exceed."""
    return max(_top(site, SITE_SHARE), _top(background, BACKGROUND_SHARE))


def _top(scores: Vector, share: float) -> float:
    place = len(scores) - 1 - int(share * len(scores))
    return float(np.partition(scores, place)[place]) if len(scores) else -np.inf


def gram_matrix(rows: Sequence[Row]) -> csr_matrix:
    """The values of the messages' grams, with a column for each place within `GRAMS`."""
    counts = [count for row in rows for count in (row.split, len(row.slots) - row.split)]
    values = np.repeat(np.array([gram_value(count) for count in counts], np.float32), counts)
    columns = np.concatenate([NO_SLOTS, *(row.slots for row in rows)]).view(np.int32)
    return csr_matrix((values, columns, np.cumsum([0, *counts])[::2]), (len(rows), 2 * SLOTS))


class StepGuard:
    """Keeps track of how far instant learning has raised good mail since the last refit."""

    def __init__(
        self, base: Model, live: Model, ham: Sequence[Row], traffic: Sequence[Row], background: Sequence[Row]
    ) -> None:
        """`base` is the last refit or the starter, and `live` is that with the steps taken so far."""
        rows = [*ham, *traffic, *background]
        self._traffic = slice(len(ham), len(ham) + len(traffic))
        self._matrix = gram_matrix(rows).tocsc()
        scores = np.array([base.evaluate(row).total for row in rows])
        self._most_room = _ROOM_ON_REFIT if base.site else _ROOM_ON_STARTER
        self._room = np.maximum(_SAFE_SCORE - scores, _LEAST_ROOM)
        self._rise = self._matrix @ (live.weights[GRAMS] - base.weights[GRAMS]).astype(np.float64)
        self._rise[self._traffic][
            scores[self._traffic] >= TAG_LOG_ODDS
        ] = -np.inf  # That is likely to be spam.
        self._rarity = 1 / (1 + np.diff(self._matrix.indptr) / (_COMMON * max(len(rows), 1)))

    def rarity(self, slots: Slots) -> Vector:
        """For each gram, from near 0 if most good mail has it to 1 if none has."""
        return np.asarray(self._rarity[slots])

    def allow(self, slots: Slots, direction: Vector, step: float, known_ham: int) -> float:
        """Return as much of the step as is safe, and count it as taken.

        A step of 1 along `direction` must raise the labelled message by 1. A step down is always safe.
        """
        effect, site = self._matrix[:, slots] @ direction, self._traffic.stop
        if step > 0:
            self._rise[self._traffic][effect[self._traffic] > _SAME_CAMPAIGN] = -np.inf
            room = np.minimum(self._room, np.interp(known_ham, _KNOWN_HAM, self._most_room))
            overrun = (self._rise - room) / np.maximum(effect, 1e-9)
            step = min(step, max(0.0, -lowest_threshold(overrun[:site], overrun[site:])))
        self._rise += step * effect
        return step
