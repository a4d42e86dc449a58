"""Counters in memory that all the daemon's processes share. Each worker writes only its own row."""

import mmap

from hamgate.daemon.core.decision import ACTIONS

OUTCOMES = ("delivered", "held", "rejected", "deferred", "refused", "scored")
FAULTS = ("next_hop", "store", "unscored", "loop", "internal")
GAUGES = ("connections", "bytes_in_transit", "up")
NAMES = (
    *(f"action:{name}" for name in ACTIONS),
    *(f"outcome:{name}" for name in OUTCOMES),
    *(f"fault:{name}" for name in FAULTS),
    "screened",
    "scoring_seconds",
    *GAUGES,
)


class Counters:
    """One number for each name and worker. Make it before forking."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._cells = memoryview(mmap.mmap(-1, 8 * len(NAMES) * workers)).cast("d")
        self.use_row(0)

    def use_row(self, worker: int) -> None:
        self._places = {name: index * self.workers + worker for index, name in enumerate(NAMES)}

    def clear_gauges(self, worker: int) -> None:
        """Reset the levels of a worker that has died. Its counts are kept."""
        for name in GAUGES:
            self._cells[NAMES.index(name) * self.workers + worker] = 0.0

    def add(self, name: str, amount: float = 1) -> None:
        self._cells[self._places[name]] += amount

    def total(self, name: str) -> float:
        start = NAMES.index(name) * self.workers
        return sum(self._cells[start : start + self.workers])
