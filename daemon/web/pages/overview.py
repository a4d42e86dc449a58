"""The first page: volume, scores, the live model, and what needs attention."""

from aiohttp import web

from hamgate.daemon.actions import models
from hamgate.daemon.actions.status import status
from hamgate.daemon.web import plots
from hamgate.daemon.web.visit import Visit


def show(visit: Visit) -> web.Response:
    installation, found = visit.installation, status(visit.installation)
    period = plots.PERIODS.get(visit.text("period"), plots.PERIODS["day"])
    volume = plots.volume(installation, period)
    return visit.render(
        "overview",
        status=found,
        attention=[text.split("`") for text in found.attention],
        live=models.live(installation),
        periods=plots.PERIODS,
        period=period,
        volume=volume,
        spread=plots.spread(installation, period.seconds, found.thresholds),
    )
