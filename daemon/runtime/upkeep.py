"""The daemon's own chores: its scheduled jobs, and keeping this node in step with the store."""

import logging
import time

from hamgate.daemon.actions import models, people
from hamgate.daemon.actions.jobs import Job
from hamgate.daemon.core.files import leftovers, remove_leftovers, stamp_of
from hamgate.daemon.installation import Installation
from hamgate.daemon.store import labels, rules
from hamgate.daemon.store.models import CHANGES

log = logging.getLogger(__name__)
DAY = 86400


def jobs(installation: Installation) -> list[Job]:
    return [
        *models.jobs(installation),
        Job("expire", "@every 10m", expire, deletes=True),
        Job("recover releases", "@every 15s", lambda installation: installation.store.quarantine.recover()),
        Job("people", "@every 1m", people.refresh),
        Job("index", "@every 1m", lambda installation: installation.store.history.blooms.update()),
    ]


def expire(installation: Installation) -> None:
    store, keep, now = installation.store, installation.settings.retention, time.time()
    if count := store.quarantine.expire(now - keep.quarantine_days * DAY):
        log.info("%d held messages expired", count)
    store.history.expire(now - keep.history_days * DAY, now - min(keep.copy_days, keep.history_days) * DAY)
    store.alerts.expire(now - keep.history_days * DAY)
    store.comparing.expire(now - keep.history_days * DAY)
    store.correspondents.expire(installation.settings.outgoing)
    store.reputation.expire(now - keep.history_days * DAY)
    remove_leftovers(leftovers(installation.settings.state_dir))


class Follower:
    """Notices labels, lists and models from other processes and nodes, with one small query.

    Its first step also sets aside held mail whose stored bytes are missing.
    """

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._seen: object = None
        self._checked = False

    def step(self) -> None:
        installation, settings = self._installation, self._installation.settings
        numbers = installation.store.shared.numbers(labels.LAST, labels.REWRITES, CHANGES, rules.CHANGES)
        state = numbers, settings.scoring, stamp_of(settings.live_model_file), stamp_of(settings.rules_file)
        if state != self._seen:
            installation.sync()
            self._seen = state
        if not self._checked:
            if count := installation.store.quarantine.set_aside_damaged():
                installation.store.alerts.add(
                    "damaged mail", f"{count} held messages are damaged and were set aside."
                )
            self._checked = True
