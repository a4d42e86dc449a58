"""/metrics and /healthz. They hold counts only, and still answer while the store is down."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from aiohttp import web

from hamgate.daemon.actions import models
from hamgate.daemon.core.counters import FAULTS, OUTCOMES, Counters
from hamgate.daemon.core.decision import ACTIONS
from hamgate.daemon.installation import Installation
from hamgate.daemon.listeners.clients import is_trusted
from hamgate.daemon.store.database import StoreError
from hamgate.daemon.web import access, api
from hamgate.daemon.web.threads import SITE, blocking

COUNTERS = web.AppKey("counters", Counters)
_SECRETS = web.AppKey("scraping secrets", list[str])
_PROXIED = ("Forwarded", "X-Forwarded-For", "X-Real-IP")
_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

if TYPE_CHECKING:
    from prometheus_client import Metric


class _Collector:
    def __init__(self, installation: Installation, counters: Counters) -> None:
        self._installation, self._counters = installation, counters

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily

        total = self._counters.total
        for name, label, values, text in (
            ("verdicts", "action", ACTIONS, "Verdicts, one for each message and recipient."),
            ("outcomes", "outcome", OUTCOMES, "What became of each message, for each recipient."),
            ("faults", "fault", FAULTS, "Faults on the mail path."),
        ):
            counter = CounterMetricFamily(f"hamgate_{name}", text, labels=[label])
            for value in values:
                counter.add_metric([value], total(f"{label}:{value}"))
            yield counter
        scoring = total("screened"), total("scoring_seconds")
        yield SummaryMetricFamily(
            "hamgate_scoring_seconds", "Time spent scoring.", int(scoring[0]), scoring[1]
        )
        for name, text, level in self._gauges():
            yield GaugeMetricFamily(f"hamgate_{name}", text, level)

    def _gauges(self) -> Iterator[tuple[str, str, float]]:
        installation, total = self._installation, self._counters.total
        yield "workers", "Workers that are running.", total("up")
        yield "connections", "Open connections from clients.", total("connections")
        yield "transit_bytes", "Mail in memory.", total("bytes_in_transit")
        yield (
            "config_ok",
            "0 while the last edit of the config is refused.",
            installation.config.error is None,
        )
        try:
            held, (ham, spam), live = (
                installation.store.quarantine.counts(),
                installation.store.labels.counts(),
                models.live(installation),
            )
        except StoreError:
            yield "store_up", "Whether the store answers.", 0
            return
        yield "store_up", "Whether the store answers.", 1
        yield "held_messages", "Messages in the quarantine.", held["held"]
        yield "unseen_messages", "Held messages that nobody has been shown.", held["unseen"]
        yield "ham_samples", "Messages labelled as good mail.", ham
        yield "spam_samples", "Messages labelled as spam.", spam
        yield "model", "The number of the live model; 0 is the starter.", live.id if live else 0


def _may_scrape(request: web.Request) -> bool:
    """Behind a proxy every client looks local, so there the token is always needed."""
    installation = request.app[SITE]
    direct = not installation.settings.web.url and not any(name in request.headers for name in _PROXIED)
    if direct and (not request.remote or is_trusted(request.remote, installation.settings.trusted_networks)):
        return True
    return any(access.same(api.bearer(request), secret) for secret in _scraping_secrets(request))


def _scraping_secrets(request: web.Request) -> list[str]:
    """As last read, if the store is down: that is when the metrics matter most."""
    installation, known = request.app[SITE], request.app[_SECRETS]
    with suppress(StoreError):
        known[:] = access.metrics_token(installation), access.credential(installation)
    return known


def _scrape(request: web.Request) -> web.Response:
    from prometheus_client import generate_latest  # a site that never scrapes does not pay its memory

    if not _may_scrape(request):
        return api.error(401, "send the metrics token that `hamgate console` prints, as a bearer token")
    body = generate_latest(_Collector(request.app[SITE], request.app[COUNTERS]))
    return web.Response(body=body, headers={"Content-Type": _CONTENT_TYPE})


def _health(request: web.Request) -> web.Response:
    workers, store = int(request.app[COUNTERS].total("up")), True
    try:
        request.app[SITE].store.shared.numbers()
    except StoreError:
        store = False
    well = workers > 0 and store
    return web.json_response({"ok": well, "workers": workers, "store": store}, status=200 if well else 503)


async def _metrics(request: web.Request) -> web.Response:
    return await blocking(request, lambda: _scrape(request))


async def _healthz(request: web.Request) -> web.Response:
    return await blocking(request, lambda: _health(request))


def mount(app: web.Application, counters: Counters) -> None:
    app[COUNTERS], app[_SECRETS] = counters, []
    app.add_routes([web.get("/metrics", _metrics), web.get("/healthz", _healthz)])
