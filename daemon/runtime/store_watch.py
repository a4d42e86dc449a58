"""Tell the admins when the store cannot be written, which is when it cannot carry an alert either."""

import logging
import time

from hamgate.daemon.actions import health
from hamgate.daemon.bot.alerts import send_at_once
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.alerts import QUIET_SECONDS

log = logging.getLogger(__name__)

CHECK_SECONDS = 30


class StoreWatch:
    """Checks the store now and then, and as soon as a worker has failed to write to it."""

    def __init__(self, installation: Installation, counters: Counters) -> None:
        self._installation, self._counters = installation, counters
        self._faults_seen, self._next_check, self._next_alert = 0.0, time.monotonic() + CHECK_SECONDS, 0.0

    def step(self) -> None:
        faults, now = self._counters.total("fault:store"), time.monotonic()
        if now < self._next_alert or (faults == self._faults_seen and now < self._next_check):
            return
        self._faults_seen, self._next_check = faults, now + CHECK_SECONDS
        for finding in health.store(self._installation), health.disk(self._installation.settings):
            if finding.level == "problem":
                self._next_alert, text = now + QUIET_SECONDS, f"{finding.text} {finding.advice}"
                log.warning("alert: %s", text)
                send_at_once(self._installation.settings, text)
                return
