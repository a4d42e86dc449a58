"""Bring this node's two files, the live model and the lists, up to date with the store.

Both can always be rebuilt, so a damaged one costs nothing. Nodes that have seen the same labels and the same
traffic have the same model.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

import hamgate
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.files import locked, write_whole
from hamgate.daemon.learning import requests
from hamgate.daemon.learning.live import read_live
from hamgate.daemon.learning.samples import as_example
from hamgate.daemon.learning.traffic import row_of, sampled
from hamgate.daemon.store import Store, labels, rules
from hamgate.daemon.store.models import Version
from hamgate.models import Model, ModelError, StaleModel, background
from hamgate.models.instant import InstantLearner

if TYPE_CHECKING:
    from hamgate.models.guard import StepGuard

ROLLED_BACK = "labels:rolled-back"
"""The newest label at the last rollback. Until the next refit, labels up to it act only for their givers."""
GUARDED_HAM, GUARDED_TRAFFIC = 300, 600


def last_refit(settings: Settings, store: Store) -> tuple[Model, Version | None]:
    """The newest promoted refit that loads, or else the starter."""
    while version := store.models.live(settings.scoring.features):
        try:
            return Model.from_bytes(store.models.data(version.id)), version
        except StaleModel:
            store.models.retire(version.id, "outdated")
            store.alerts.add("model outdated", "The features have changed; retraining from the kept samples.")
        except ModelError:
            store.models.retire(version.id, "damaged")
            store.alerts.add("model damaged", f"Model {version.id} is damaged; the one before it is live.")
        requests.request(store)
    return Model.starter(settings.scoring.features), None


def refit_is_lost(settings: Settings, store: Store) -> bool:
    """Whether the starter is live only because the last refit cannot be used, and has not been made again."""
    lost = any(version.status in ("outdated", "damaged") for version in store.models.versions(50))
    return lost and not store.models.live(settings.scoring.features) and requests.state(store).pending


def sync_model(settings: Settings, store: Store) -> None:
    with locked(settings.state_dir / "model.lock"):
        last, rewrites, rolled_back = store.shared.numbers(labels.LAST, labels.REWRITES, ROLLED_BACK)
        origin = {"rewrites": rewrites, "release": hamgate.__version__, "store": _identity(store)}
        model, version = _readable_live(settings, store), store.models.live(settings.scoring.features)
        wanted = origin | _state_of_refit(settings, store, version)
        if model and wanted.items() <= model.meta.items() and model.meta["last_label"] <= last:
            if (after := model.meta["last_label"]) == last:
                return
        else:
            model, version = last_refit(settings, store)
            standing = np.isin(model.memory.labels, store.labels.ids())
            model, after = (
                replace(model, memory=model.memory.keeping(standing)),
                version.last_label if version else 0,
            )
        learner = InstantLearner(model, lambda live: _guard(settings, store, live))
        for label, stored in store.labels.current(after, last):
            if label.id > rolled_back:
                learner.learn(as_example(settings, label, stored))
            elif label.reporter:
                learner.remember(as_example(settings, label, stored), label.reporter)
        meta = {
            **learner.model.meta,
            **origin,
            **_state_of_refit(settings, store, version),
            "last_label": last,
        }
        write_whole(settings.live_model_file, replace(learner.model, meta=meta).to_bytes())


def _state_of_refit(settings: Settings, store: Store, version: Version | None) -> dict[str, object]:
    return {
        "refit": version.id if version else 0,
        "refit_lost": not version and refit_is_lost(settings, store),
    }


def _guard(settings: Settings, store: Store, live: Model) -> "StepGuard":
    from hamgate.models.guard import StepGuard  # This imports SciPy.

    labelled = store.labels.newest(GUARDED_HAM, spam=False)
    ham = [as_example(settings, label, stored).row for label, stored in labelled if not stored.outgoing]
    traffic = [row_of(seen) for seen in sampled(settings, store, GUARDED_TRAFFIC) if not seen.flagged]
    return StepGuard(
        last_refit(settings, store)[0], live, ham, traffic, background.shipped(live.features).rows
    )


def _identity(store: Store) -> str:
    return hashlib.sha256(store.shared.secret("site").encode()).hexdigest()[:16]


def _readable_live(settings: Settings, store: Store) -> Model | None:
    try:
        return read_live(settings)
    except StaleModel:
        return None
    except ModelError:
        settings.live_model_file.replace(settings.live_model_file.with_suffix(".damaged"))
        store.alerts.add("model file", "The live model's file was damaged; it is set aside and rebuilt.")
        return None


def sync_rules(settings: Settings, store: Store) -> None:
    with locked(settings.state_dir / "rules.lock"):
        origin = [_identity(store), *store.shared.numbers(rules.CHANGES)]
        with suppress(FileNotFoundError, ValueError):
            if json.loads(settings.rules_file.read_bytes()).get("origin") == origin:
                return
        write_whole(settings.rules_file, json.dumps({"origin": origin, **store.rules.snapshot()}).encode())
