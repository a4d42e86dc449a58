"""Preview other thresholds for the site, and write them to the config file."""

import threading
import time

from aiohttp import web

from hamgate.daemon.actions import overview, thresholds
from hamgate.daemon.config.values import probability
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.web import paging, plots
from hamgate.daemon.web.notices import Notice
from hamgate.daemon.web.request import PageRequest

_WRITING = threading.Lock()


def _running(request: PageRequest) -> dict[str, float | None]:
    return dict(request.installation.settings.thresholds)


def _changes(request: PageRequest) -> dict[str, float | None]:
    """An empty field turns its action off, and a missing one leaves it alone."""
    changes = {}
    for name, running in _running(request).items():
        try:
            if name in request.fields and (wanted := probability(request.text(name) or None)) != running:
                changes[name] = wanted
        except ValueError as error:
            raise HamgateError(f"{name}: {error}") from None
    return changes


def show(request: PageRequest) -> web.Response:
    running, page, problem = _running(request), paging.number_of(request), ""
    try:
        changes = _changes(request)
        shifts = (
            thresholds.preview(request.installation, changes, paging.offset_of(page), paging.PAGE_ROWS)
            if changes
            else []
        )
    except HamgateError as error:
        changes, shifts, problem = {}, [], request.describe(error)
    return request.render(
        "thresholds",
        400 if problem else 200,
        running=running,
        was=repr(running),
        changes=changes,
        shifts=shifts,
        problem=problem,
        page=paging.of_shifts(shifts, page),
        scores=plots.scores(
            overview.scores(request.installation, time.time() - thresholds.WEEK), running | changes
        ),
    )


def apply(request: PageRequest) -> web.Response:
    with _WRITING:
        if request.text("was") != repr(_running(request)):
            raise HamgateError("the thresholds have changed since that preview, so nothing was applied")
        if changes := _changes(request):
            thresholds.set_site(request.installation, changes)
    return request.redirect(
        "/thresholds", Notice(f"Applied, and saved in {request.installation.config.path}.")
    )
