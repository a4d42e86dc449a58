"""Each model, with why it went live or did not, its figures and its plots. Retrain and roll back."""

import threading

from aiohttp import web
from markupsafe import Markup

from hamgate.daemon.actions import NotFound, models
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.models import Version
from hamgate.daemon.web.notices import Notice
from hamgate.daemon.web.request import PageRequest
from hamgate.models.evaluation import charts
from hamgate.models.evaluation.metrics import Metrics
from hamgate.models.evaluation.report import figures

STRONGEST = 12
_ROLLING_BACK = threading.Lock()


def show(request: PageRequest) -> web.Response:
    installation = request.installation
    retraining = models.retraining(installation)  # This is read first, so that "done" comes with the result.
    versions, live = models.versions(installation), models.live(installation)
    versions += [live] if live and live not in versions else []
    chosen = versions[0] if versions else None
    if wanted := request.text("version"):
        chosen = next((version for version in versions if str(version.id) == wanted), None)
        if not chosen and wanted != "0":
            raise NotFound("no recent model has that number")
    plots = _plots(installation, chosen) if chosen else []
    if chosen == live:
        strongest = [
            (r.description or r.name, r.weight) for r in installation.screener.model.strongest(STRONGEST)
        ]
        plots.append(("Strongest weights", "Left for good mail, right for spam.", charts.weights(strongest)))
    return request.render(
        "models",
        versions=versions,
        live=live,
        chosen=chosen,
        figures=_figures(chosen) if chosen else [],
        plots=[(title, caption, Markup(svg)) for title, caption, svg in plots],
        retraining=retraining,
    )


def _figures(version: Version) -> list[tuple[str, str, str, str]]:
    """Each figure's name, value and meaning, and its value for the model that was live at the time."""
    if not version.figures:
        return []
    new, old = (figures(Metrics(**version.figures[name])) for name in ("candidate", "live"))
    return [(*figure, before[1]) for figure, before in zip(new, old, strict=True)]


def _plots(installation: Installation, version: Version) -> list[tuple[str, str, str]]:
    if not (version.figures and (held_out := models.held_out(installation, version.id))):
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


def retrain(request: PageRequest) -> web.Response:
    models.request_retraining(request.installation)
    return request.redirect("/models")


def rollback(request: PageRequest) -> web.Response:
    """The form names the model, so that an old page cannot roll back a newer one."""
    if not request.is_confirmed:
        detail = "The model before it goes live again."
        return request.ask(f"Roll back model {request.text('version')}?", detail, "Roll back")
    with _ROLLING_BACK:
        if (live := models.live(request.installation)) and str(live.id) != request.text("version"):
            raise HamgateError(f"model {live.id} is live now, so nothing was rolled back")
        was, now = models.rollback(request.installation)
    successor = f"model {now.id}" if now else "the starter"
    return request.redirect("/models", Notice(f"Model {was.id} is rolled back; {successor} is live."))
