"""Bring this node's two files, the live model and the lists, up to date with the store.

Both can always be rebuilt, so a damaged one costs nothing. Learning is deterministic: every node
that has seen the same labels has the same model.
"""

import hashlib
import json
from contextlib import suppress

import hamgate
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.files import locked, write_whole
from hamgate.daemon.learning.live import read_live
from hamgate.daemon.learning.samples import as_sample
from hamgate.daemon.store import Store, labels, rules
from hamgate.daemon.store.models import Version
from hamgate.models import Model, ModelError, StaleModel

RETRAIN_WANTED = "retrain:wanted"


def want_retraining(store: Store) -> None:
    """Ask a running daemon to retrain without waiting for the schedule."""
    with store.database.write() as connection:
        store.shared.add(connection, RETRAIN_WANTED)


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
        want_retraining(store)
    return Model.starter(settings.scoring.features), None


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


def sync_model(settings: Settings, store: Store) -> None:
    with locked(settings.state_dir / "model.lock"):
        last, rewrites = store.shared.numbers(labels.LAST, labels.REWRITES)
        version = store.models.live(settings.scoring.features)
        origin = {"rewrites": rewrites, "release": hamgate.__version__, "store": _identity(store)}
        model = _readable_live(settings, store)
        wanted = {**origin, "refit": version.id if version else 0}
        if model and wanted.items() <= model.meta.items() and model.meta["last_label"] <= last:
            if (after := model.meta["last_label"]) == last:
                return
        else:
            model, version = last_refit(settings, store)
            after = version.last_label if version else 0
        model = model.copy()
        for label, stored in store.labels.current(after, last):
            model.learn(as_sample(settings, label, stored))
        model.meta.update(origin, refit=version.id if version else 0, last_label=last)
        write_whole(settings.live_model_file, model.to_bytes())


def sync_rules(settings: Settings, store: Store) -> None:
    with locked(settings.state_dir / "rules.lock"):
        origin = [_identity(store), *store.shared.numbers(rules.CHANGES)]
        with suppress(FileNotFoundError, ValueError):
            if json.loads(settings.rules_file.read_bytes()).get("origin") == origin:
                return
        write_whole(settings.rules_file, json.dumps({"origin": origin, **store.rules.snapshot()}).encode())
