"""The first page: what became of the mail, its scores, the live model, and what needs attention.

The tiles and both charts count the same messages, and for a day so does `hamgate status`.
"""

import time

from aiohttp import web

from hamgate.daemon.actions import models, overview
from hamgate.daemon.actions.status import status
from hamgate.daemon.web import plots
from hamgate.daemon.web.request import PageRequest


def show(request: PageRequest) -> web.Response:
    installation, found, now = request.installation, status(request.installation), time.time()
    period = plots.PERIODS[request.choice("period", list(plots.PERIODS))]
    volume = overview.volume(installation, period.start(now))
    return request.render(
        "overview",
        status=found,
        live=models.live(installation),
        periods=plots.PERIODS,
        period=period,
        volume=volume,
        over_time=plots.volume(volume.by_hour, period, now),
        scores=plots.scores(overview.scores(installation, period.start(now)), found.thresholds),
    )
