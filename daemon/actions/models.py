"""Retrain, go back to the model before, and do learning's scheduled work."""

import logging
import socket
import time
from typing import Any

from hamgate.daemon.actions import campaigns
from hamgate.daemon.actions.jobs import Job
from hamgate.daemon.config.cron import next_due
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning import requests
from hamgate.daemon.learning.loading import daemon_is_running
from hamgate.daemon.learning.requests import Retraining
from hamgate.daemon.learning.retrain import MAX_SECONDS, TRAINED, label_state, retrain_apart
from hamgate.daemon.learning.traffic import DAY, expire_traffic
from hamgate.daemon.learning.watch import roll_back, watch
from hamgate.daemon.store.labels import LAST
from hamgate.daemon.store.models import Version

log = logging.getLogger(__name__)

NEW_TRAFFIC = 100
"""This many new messages in the traffic sample are worth a refit, even without a new label."""
_TRAINER = "retrain:node"


def live(installation: Installation) -> Version | None:
    """The live refit, or None while the starter is live."""
    return installation.store.models.live(installation.settings.scoring.features)


def versions(installation: Installation, limit: int = 50) -> list[Version]:
    """The newest refits first."""
    return installation.store.models.versions(limit)


def held_out(installation: Installation, version: int) -> dict[str, Any]:
    """A refit's trial, if it had one: `labels`, and the probabilities from `candidate` and `live`."""
    return installation.store.models.held_out(version)


def retrain(installation: Installation) -> Version:
    """Wait for a refit, which another process computes."""
    return retrain_apart(installation.config, installation.store)


def request_retraining(installation: Installation) -> None:
    """Ask the daemon to retrain soon. The request stands until that is done, even across a restart."""
    requests.request(installation.store)


def retraining(installation: Installation) -> Retraining:
    return requests.state(installation.store)


def retrain_if_no_daemon_will(installation: Installation) -> Version | None:
    """Answer a waiting request in this process, for a site where only commands are run."""
    if retraining(installation).pending and not daemon_is_running(installation.settings):
        return installation.retrain()
    return None


def rollback(installation: Installation) -> tuple[Version, Version | None]:
    """Returns the model that was live, and the one that now is (None for the starter)."""
    if (version := live(installation)) is None:
        raise HamgateError("the starter model is live, so there is nothing to roll back")
    roll_back(installation.settings, installation.store, version)
    return version, live(installation)


def is_overdue(installation: Installation, now: float) -> bool:
    """Whether a scheduled refit never began or never ended. One that fails raises an alert of its own."""
    store, schedule = installation.store, installation.settings.retrain.schedule
    if not schedule or not _labels_have_changed(installation):
        return False
    fitted = max((version.last_label for version in store.models.versions(1)), default=0)
    oldest = next(store.labels.current(fitted, *store.shared.numbers(LAST)), None)
    return oldest is not None and next_due(schedule, oldest[0].at) + MAX_SECONDS + 3600 < now


def jobs(installation: Installation) -> list[Job]:
    return [
        Job("retrain", installation.settings.retrain.schedule, retrain_if_news),
        Job("learn", "@every 5s", attend),
        Job("expire-learning", "@every 10m", expire, deletes=True),
    ]


def retrain_if_news(installation: Installation) -> None:
    """Refit if there is new mail to learn from. After a rollback, only a change to the labels counts."""
    store = installation.store
    if not any(store.labels.counts()):
        return
    newest = next(iter(store.models.versions(1)), None)
    by_traffic = (
        newest and newest.status != "rolled back" and store.traffic.count(since=newest.at) >= NEW_TRAFFIC
    )
    if by_traffic or _labels_have_changed(installation):
        _retrain_and_log(installation)


def _labels_have_changed(installation: Installation) -> bool:
    store = installation.store
    return store.shared.texts(TRAINED).get("") != label_state(installation.settings, store)


def attend(installation: Installation) -> None:
    """Watch a new model, announce campaigns, and answer a request to retrain."""
    watch(installation.settings, installation.store)
    campaigns.announce(installation)
    if retraining(installation).pending and _take_request(installation):
        try:
            _retrain_and_log(installation)
        finally:
            installation.store.shared.remove(_TRAINER)


def _take_request(installation: Installation) -> bool:
    """False while another node is at work on it. A node that was restarted takes it up again."""
    node, _, since = installation.store.shared.texts(_TRAINER).get("", "").rpartition(" ")
    if node not in ("", socket.gethostname()) and time.time() - float(since) < MAX_SECONDS:
        return False
    installation.store.shared.set_text(_TRAINER, f"{socket.gethostname()} {time.time()}")
    return True


def _retrain_and_log(installation: Installation) -> None:
    version = retrain(installation)
    log.info("model %d %s: %s", version.id, version.status, version.reason)


def expire(installation: Installation) -> None:
    """Apply the retention of labels and of the traffic sample. The live refit stays until the next one."""
    expire_traffic(installation.settings, installation.store)
    if days := installation.settings.retention.label_days:
        labels = installation.store.labels
        labels.remove(labels.ids(before=time.time() - days * DAY))
