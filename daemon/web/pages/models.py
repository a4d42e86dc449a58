"""Each model with its held-out figures and plots; retrain and roll back."""

import logging
import threading

from aiohttp import web
from markupsafe import Markup

from hamgate.daemon.actions import NotFound, models
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.models import Version
from hamgate.daemon.web.visit import Notice, Visit
from hamgate.models.evaluation import charts
from hamgate.models.evaluation.metrics import Metrics
from hamgate.models.evaluation.report import figures

log = logging.getLogger(__name__)
STRONGEST = 12


class Trainer:
    """Retraining outlasts a request, so it runs in a thread, one at a time."""

    def __init__(self) -> None:
        self.problem = ""
        self.busy = threading.Lock()

    def start(self, installation: Installation) -> None:
        if self.busy.acquire(blocking=False):
            self.problem = ""
            threading.Thread(target=self._run, args=[installation], daemon=True).start()

    def _run(self, installation: Installation) -> None:
        try:
            models.retrain(installation)
        except HamgateError as error:
            self.problem = str(error)
            log.error("%s", error)
        finally:
            self.busy.release()


TRAINER = web.AppKey("trainer", Trainer)
_ROLLING_BACK = threading.Lock()


def show(visit: Visit) -> web.Response:
    installation, trainer = visit.installation, visit.request.app[TRAINER]
    training = trainer.busy.locked()  # first, so that a page which says "done" has the result
    versions, live = installation.store.models.versions(), models.live(installation)
    versions += [live] if live and live not in versions else []
    chosen = versions[0] if versions else None
    if wanted := visit.text("version"):
        chosen = next((version for version in versions if str(version.id) == wanted), None)
        if not chosen and wanted != "0":
            raise NotFound("no recent model has that number")
    plots = _plots(installation, chosen) if chosen else []
    if chosen == live:
        strongest = [
            (r.description or r.name, r.weight) for r in installation.screener.model.strongest(STRONGEST)
        ]
        plots.append(("Strongest weights", "Left for good mail, right for spam.", charts.weights(strongest)))
    return visit.render(
        "models",
        versions=versions,
        live=live,
        chosen=chosen,
        figures=_figures(chosen) if chosen else [],
        plots=[(title, caption, Markup(svg)) for title, caption, svg in plots],
        training=training,
        problem=trainer.problem,
    )


def _figures(version: Version) -> list[tuple[str, str, str, str]]:
    """Each figure's name, value and meaning, and its value for the model that was live at the time."""
    if not version.figures:
        return []
    new, old = (figures(Metrics(**version.figures[name])) for name in ("candidate", "live"))
    return [(*figure, before[1]) for figure, before in zip(new, old, strict=True)]


def _plots(installation: Installation, version: Version) -> list[tuple[str, str, str]]:
    if not (version.figures and (held_out := installation.store.models.held_out(version.id))):
        return []
    scored, thresholds = (held_out["labels"], held_out["candidate"]), dict(installation.settings.thresholds)
    metrics = Metrics(**version.figures["candidate"])
    return [
        ("Mistakes", f"At a threshold of {metrics.threshold:g}.", charts.confusion(metrics)),
        ("ROC", "Nearer the top left is better. Dots are the thresholds.", charts.roc(*scored, thresholds)),
        ("Precision and recall", "At each threshold.", charts.precision_recall(*scored, thresholds)),
        ("Calibration", "Larger dots stand for more messages.", charts.calibration(*scored)),
        ("The sigmoid", "Where the held-out mail fell.", charts.sigmoid(thresholds, *scored)),
    ]


def retrain(visit: Visit) -> web.Response:
    visit.request.app[TRAINER].start(visit.installation)
    return visit.redirect("/models")


def rollback(visit: Visit) -> web.Response:
    """The form names the model, so that a second click does not roll back a second one."""
    with _ROLLING_BACK:
        if (live := models.live(visit.installation)) and str(live.id) != visit.text("version"):
            raise HamgateError(f"model {live.id} is live now, so nothing was rolled back")
        was, now = models.rollback(visit.installation)
    successor = f"model {now.id}" if now else "the starter"
    return visit.redirect("/models", Notice(f"Model {was.id} is rolled back; {successor} is live."))
