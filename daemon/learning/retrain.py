"""Refit from the stored samples, and let the result go live only if it passes the gate."""

import dataclasses
import json
import subprocess
import sys
from typing import Any

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import locked
from hamgate.daemon.learning.samples import as_sample
from hamgate.daemon.learning.sync import last_refit, sync_model
from hamgate.daemon.store import Store, labels
from hamgate.daemon.store.models import Version
from hamgate.models.thresholds import DEFAULT_TAG

TRAINED = "labels:trained"
MAX_SECONDS = 2 * 3600


def label_state(settings: Settings, store: Store) -> str:
    """Changes whenever retraining could give another result."""
    return json.dumps([*store.shared.numbers(labels.LAST, labels.REWRITES), settings.scoring.features])


def retrain(settings: Settings, store: Store) -> Version:
    from hamgate.models.evaluation.metrics import measure
    from hamgate.models.training import refit  # imports scikit-learn

    with locked(settings.state_dir / "train.lock"):
        state = label_state(settings, store)
        [last] = store.shared.numbers(labels.LAST)
        live, before = last_refit(settings, store)
        fitted = before.last_label if before else 0
        samples = (as_sample(settings, *row, row[0].id <= fitted) for row in store.labels.current(0, last))
        result = refit(samples, live, features=settings.scoring.features)
        held_out: dict[str, Any] = {}
        figures: dict[str, Any] = {}
        if result.held_out:
            held_out["labels"] = [bool(spam) for spam in result.held_out.labels]
            for name in "candidate", "live":
                held_out[name] = [float(value) for value in getattr(result.held_out, name)]
                threshold = settings.thresholds.tag or DEFAULT_TAG
                figures[name] = dataclasses.asdict(measure(held_out["labels"], held_out[name], threshold))
        version = store.models.add(
            result.model.to_bytes() if result.promoted and result.model else None,
            held_out,
            reason=result.reason,
            features=settings.scoring.features,
            last_label=last,
            ham=result.ham,
            spam=result.spam,
            figures=figures,
        )
        store.shared.set_text(TRAINED, state)
    if result.held_out and not result.promoted:
        store.alerts.add("model refused", f"Model {version.id} was refused: {result.reason}")
    sync_model(settings, store)
    return version


def retrain_apart(config: ConfigFile, store: Store) -> Version:
    """Retrain in a process of its own, so that the daemon never holds scikit-learn or the samples."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "hamgate.daemon.learning.trainer", str(config.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        output, errors = child.communicate(config.text, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        output, errors = child.communicate()[0], b"it took too long"
    if child.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
        store.alerts.add("training stalled", "Retraining failed; the log has the cause.")
        raise HamgateError(f"retraining failed: {cause}")
    return Version(*json.loads(output))
