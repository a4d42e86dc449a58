"""Preview other thresholds for the site, and write them to the config file."""

import threading

from aiohttp import web

from hamgate.daemon.actions import rules
from hamgate.daemon.config.values import probability
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.web import plots
from hamgate.daemon.web.visit import Notice, Visit

EXAMPLES = 10
_WRITING = threading.Lock()


def _running(visit: Visit) -> dict[str, float | None]:
    return dict(visit.installation.settings.thresholds)


def _changes(visit: Visit) -> dict[str, float | None]:
    """An empty field turns its action off, and a missing one leaves it alone."""
    changes = {}
    for name, running in _running(visit).items():
        try:
            if name in visit.fields and (wanted := probability(visit.text(name) or None)) != running:
                changes[name] = wanted
        except ValueError as error:
            raise HamgateError(f"{name}: {error}") from None
    return changes


def show(visit: Visit) -> web.Response:
    running, problem = _running(visit), ""
    try:
        changes = _changes(visit)
        shifts = rules.preview_thresholds(visit.installation, changes, examples=EXAMPLES)
    except HamgateError as error:
        changes, shifts, problem = {}, [], visit.failure(error).text
    return visit.render(
        "thresholds",
        400 if problem else 200,
        running=running,
        was=repr(running),
        changes=changes,
        shifts=shifts,
        problem=problem,
        spread=plots.spread(visit.installation, rules.WEEK, running | changes),
    )


def apply(visit: Visit) -> web.Response:
    with _WRITING:
        if visit.text("was") != repr(_running(visit)):
            raise HamgateError("the thresholds have changed since that preview, so nothing was applied")
        if changes := _changes(visit):
            rules.set_site_thresholds(visit.installation, changes)
    return visit.redirect("/thresholds", Notice(f"Applied, and saved in {visit.installation.config.path}."))
