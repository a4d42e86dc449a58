"""The daemon's own chores: retraining, expiry, and keeping this node in step with the store."""

import logging
import threading
import time

from hamgate.daemon.actions import models
from hamgate.daemon.errors import HamgateError
from hamgate.daemon.files import stamp_of
from hamgate.daemon.learning.retrain import TRAINED, label_state
from hamgate.daemon.learning.sync import RETRAIN_WANTED
from hamgate.daemon.runtime.jobs import Job
from hamgate.daemon.site import Site
from hamgate.daemon.store import labels, rules, schema
from hamgate.daemon.store.models import CHANGES

log = logging.getLogger(__name__)
DAY = 86400


def jobs(site: Site) -> list[Job]:
    return [
        Job("retrain", site.settings.retrain.schedule, retrain_if_news),
        Job("expire", "@every 10m", expire),
        Job("index", "@every 1m", lambda site: site.store.history.blooms.update()),
    ]


def retrain_if_news(site: Site) -> None:
    """Without new labels a refit would repeat the last one, or undo a rollback."""
    trained = site.store.marks.texts(TRAINED).get("")
    if any(site.store.labels.counts()) and trained != label_state(site.settings, site.store):
        _retrain(site)


def _retrain(site: Site) -> None:
    try:
        version = models.retrain(site)
        log.info("model %d %s: %s", version.id, version.status, version.reason)
    except HamgateError as error:
        log.error("%s", error)


def expire(site: Site) -> None:
    store, keep, now = site.store, site.settings.retention, time.time()
    if count := store.quarantine.expire(now - keep.quarantine_days * DAY):
        log.info("%d held messages expired", count)
    store.history.expire(now - keep.history_days * DAY, now - min(keep.copy_days, keep.history_days) * DAY)
    store.alerts.expire(now - keep.history_days * DAY)
    if keep.label_days:
        store.labels.remove(schema.labels.c.at < now - keep.label_days * DAY)


class Follower:
    """Notices labels, lists and models from other processes and nodes, with one small query."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._seen: object = None
        self._checked = False

    def step(self) -> None:
        site, settings = self._site, self._site.settings
        keys = (RETRAIN_WANTED, labels.LAST, labels.REWRITES, CHANGES, rules.CHANGES)
        numbers = site.store.marks.numbers(*keys)
        state = numbers, settings.scoring, stamp_of(settings.live_model_file), stamp_of(settings.rules_file)
        if state != self._seen:
            site.sync()
            if numbers[0] and site.store.marks.claim("job:retrain-wanted", numbers[0]):
                threading.Thread(target=_retrain, args=[site], daemon=True).start()
            self._seen = state
        if not self._checked:
            if count := site.store.quarantine.set_aside_damaged():
                site.store.alerts.add(
                    "damaged mail", f"{count} held messages are damaged and were set aside."
                )
            self._checked = True
