"""Go back to the model before: when an admin asks, or when a new model flags far more mail than in its trial.

A wave of spam also raises the share that is flagged, so two things must hold as well. The flagged mail is
varied, as a campaign is not. And the model before does not see a wave in the same mail.
"""

import math
import time
from collections.abc import Sequence

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.learning.live import read_live
from hamgate.daemon.learning.sync import ROLLED_BACK, sync_model
from hamgate.daemon.learning.traffic import DAY, layout, row_of
from hamgate.daemon.store import Store, labels
from hamgate.daemon.store.models import Version
from hamgate.daemon.store.traffic import Seen
from hamgate.models import Model, ModelError
from hamgate.models.columns import Row
from hamgate.models.memory import SITE, LabelMemory, Remembered, signature
from hamgate.models.thresholds import TAG_LOG_ODDS

WATCHED_SECONDS = 2 * DAY
LEAST_MESSAGES, _MOST_MESSAGES = 40, 500
_GROWTH = 1.2  # The closer look is slow, so it is repeated only when the count has grown by this factor.
_FACTOR, _EXCESS = 1.5, 0.15  # "Far more" is this many times the share in the trial, and this much on top.
# In a wave of spam, the new model's share rises by at most so many times as much as that of the model before.
_WAVE_AGAINST_REFIT, _WAVE_AGAINST_STARTER = 2, 10


def note_trial(model: Model, flagged_share: float, traffic: Sequence[Seen]) -> None:
    """Record in a candidate the share of the traffic that it would flag, and the share that was."""
    before = sum(seen.flagged for seen in traffic) / max(len(traffic), 1)
    model.meta.update(flagged_before=before, flagged_in_trial=before + (1 - before) * flagged_share)


def roll_back(settings: Settings, store: Store, version: Version, why: str = "") -> bool:
    """Restore the model before, without the labels given since. False if this one is gone already."""
    store.shared.claim(ROLLED_BACK, *store.shared.numbers(labels.LAST))
    retired = store.models.retire(version.id, "rolled back", why)
    sync_model(settings, store)
    return retired


def watch(settings: Settings, store: Store) -> None:
    version = store.models.live(settings.scoring.features)
    if not version or time.time() - version.at > WATCHED_SECONDS:
        return
    judged, flagged = store.traffic.judged_by(version.id, version.at)
    if judged < LEAST_MESSAGES or not (live := read_live(settings)) or live.meta.get("refit") != version.id:
        return
    in_trial = live.meta.get("flagged_in_trial", 1.0)
    if not _is_far_more(flagged / judged, in_trial):
        return
    if not store.shared.claim(f"watched:{version.id}", int(math.log(judged, _GROWTH))):
        return
    seen = store.traffic.newest(layout(live.features), _MOST_MESSAGES, imported=False, refit=version.id)
    rows = _distinct([row_of(each) for each in seen])
    if len(rows) < LEAST_MESSAGES or not _is_far_more(share := _flagged_share(live, rows), in_trial):
        return
    before = _model_before(store, version)
    wave = max(_flagged_share(before, rows) - live.meta["flagged_before"], 0.0)
    if share - in_trial > wave * (_WAVE_AGAINST_REFIT if before.site else _WAVE_AGAINST_STARTER):
        why = f"It flagged {share:.0%} of the live traffic, against {in_trial:.0%} in its trial."
        if roll_back(settings, store, version, why):
            advice = "Look through the quarantine, and through `hamgate labels list` for wrong labels."
            store.alerts.add(
                "model rolled back", f"Model {version.id} was rolled back. {why} {advice}", quiet_seconds=0
            )


def _is_far_more(share: float, in_trial: float) -> bool:
    return share > min(_FACTOR * in_trial + _EXCESS, (1 + in_trial) / 2)


def _flagged_share(model: Model, rows: Sequence[Row]) -> float:
    return sum(model.evaluate(row).total >= TAG_LOG_ODDS for row in rows) / len(rows)


def _distinct(rows: Sequence[Row]) -> list[Row]:
    """The first of each set of near copies."""
    memory, distinct = LabelMemory.of(), []
    for number, row in enumerate(rows):
        if not len(memory.copies(row)):
            distinct.append(row)
            if row.split:
                memory = memory.adding(Remembered(SITE, number, True, signature(row)))
    return distinct


def _model_before(store: Store, version: Version) -> Model:
    earlier = store.models.live(version.features, before=version.id)
    try:
        return Model.from_bytes(store.models.data(earlier.id)) if earlier else Model.starter(version.features)
    except ModelError:
        return Model.starter(version.features)
