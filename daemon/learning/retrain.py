"""Refit from the stored samples and traffic, and let the result go live if it passes its trial."""

import dataclasses
import json
import signal
import subprocess
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import locked
from hamgate.daemon.learning import requests, wording
from hamgate.daemon.learning.samples import as_example
from hamgate.daemon.learning.sync import last_refit, sync_model
from hamgate.daemon.learning.traffic import row_of, sampled
from hamgate.daemon.learning.watch import note_trial
from hamgate.daemon.store import Store, labels
from hamgate.daemon.store.models import Version
from hamgate.models import Model, background
from hamgate.models.model import logistic
from hamgate.models.sample import Example
from hamgate.models.sufficiency import Lack
from hamgate.models.thresholds import DEFAULT_TAG

if TYPE_CHECKING:
    from hamgate.models.training import Refit
    from hamgate.models.training.trial import HeldOut

TRAINED = "labels:trained"
MAX_SECONDS = 2 * 3600
_MOST_PLOTTED = 4000


def label_state(settings: Settings, store: Store) -> str:
    """A text that changes whenever the labels or the set of features do."""
    return json.dumps([*store.shared.numbers(labels.LAST, labels.REWRITES), settings.scoring.features])


def retrain(settings: Settings, store: Store) -> Version:
    """Refit in this process. A model that learned from withdrawn labels is retired whatever the result."""
    with locked(settings.state_dir / "train.lock"):
        live, before = last_refit(settings, store)
        if before and store.models.is_withdrawn(before.id):
            live, before = Model.starter(live.features), None
        asked, state, known = requests.latest(store), label_state(settings, store), store.labels.ids()
        [last] = store.shared.numbers(labels.LAST)
        version = _record(settings, store, _refit(settings, store, live, before, last), last)
        store.models.drop_withdrawn()
        undone_meanwhile = set(known).difference(store.labels.ids())
        if undone_meanwhile and store.models.mark_withdrawn(min(undone_meanwhile)):
            requests.request(store)
        store.shared.set_text(TRAINED, state)
        requests.answer(store, asked)
        sync_model(settings, store)
    return version


def _record(settings: Settings, store: Store, result: "Refit | Lack", last: int) -> Version:
    ham, spam = store.labels.counts()
    facts = {"features": settings.scoring.features, "last_label": last, "ham": ham, "spam": spam}
    if isinstance(result, Lack):
        return store.models.add(None, {}, reason=wording.ADVICE[result], figures={}, **facts)
    data = result.model.to_bytes() if result.trial.passed else None
    held_out, figures = _results(result.trial.held_out, settings.thresholds.tag or DEFAULT_TAG)
    version = store.models.add(data, held_out, reason=wording.reason(result), figures=figures, **facts)
    if not data:
        store.alerts.add("model refused", f"Model {version.id} was refused: {version.reason}")
    return version


def _refit(
    settings: Settings, store: Store, live: Model, before: Version | None, last: int
) -> "Refit | Lack":
    from hamgate.models.training import refit  # This imports scikit-learn.

    fitted_through, fitted_at = (before.last_label, before.at) if before else (0, 0.0)
    labelled = [
        as_example(settings, *row, row[0].id <= fitted_through) for row in store.labels.current(0, last)
    ]
    traffic = sampled(settings, store)
    presumed = [
        Example(row_of(x), False, arrived=x.arrived, fitted=x.at <= fitted_at)
        for x in traffic
        if not x.flagged
    ]
    result = refit(labelled, presumed, live, Model.starter(live.features), background.shipped(live.features))
    if not isinstance(result, Lack):
        note_trial(result.model, result.trial.traffic.flagged / max(result.trial.traffic.ham, 1), traffic)
    return result


def _results(held_out: "HeldOut", threshold: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """A sample of the held-out scores for plots, and each model's figures on all of them."""
    from hamgate.models.evaluation.metrics import measure

    if not len(held_out.spam):
        return {}, {}
    scored = {name: [*map(logistic, getattr(held_out, name))] for name in ("candidate", "live")}
    figures = {
        name: dataclasses.asdict(measure(held_out.spam, each, threshold)) for name, each in scored.items()
    }
    step = int(np.ceil(len(held_out.spam) / _MOST_PLOTTED))
    return {
        name: each[::step] for name, each in {"labels": held_out.spam.tolist(), **scored}.items()
    }, figures


def retrain_apart(config: ConfigFile, store: Store) -> Version:
    """Retrain in a process of its own, so that the daemon never holds scikit-learn or the samples."""
    asked = requests.latest(store)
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
    if child.returncode == -signal.SIGTERM:  # The service is being stopped, so any request stands.
        raise HamgateError("retraining was stopped")
    if child.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
        store.alerts.add("training stalled", "Retraining failed; the log has the cause.")
        requests.answer(store, asked, f"retraining failed: {cause}")
        raise HamgateError(f"retraining failed: {cause}")
    return Version(*json.loads(output))
