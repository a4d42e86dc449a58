"""/metrics and /healthz. They hold only counts and flags, and still answer while the store is down."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from aiohttp import web

from hamgate.daemon.actions import health, models
from hamgate.daemon.core.counters import FAULTS, OUTCOMES, Counters
from hamgate.daemon.core.decision import ACTIONS
from hamgate.daemon.installation import Installation
from hamgate.daemon.listeners.clients import is_trusted
from hamgate.daemon.store.database import StoreError
from hamgate.daemon.web import access, api
from hamgate.daemon.web.threads import INSTALLATION, blocking

COUNTERS = web.AppKey("counters", Counters)
_SECRETS = web.AppKey("scraping secrets", list[str])
_PROXIED = ("Forwarded", "X-Forwarded-For", "X-Real-IP")
_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

if TYPE_CHECKING:
    from prometheus_client import Metric


class _Collector:
    """Reads the shared counters and the store for prometheus_client."""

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
    installation = request.app[INSTALLATION]
    direct = not installation.settings.web.url and not any(name in request.headers for name in _PROXIED)
    if direct and (not request.remote or is_trusted(request.remote, installation.settings.trusted_networks)):
        return True
    return any(access.same(api.bearer(request), secret) for secret in _scraping_secrets(request))


def _scraping_secrets(request: web.Request) -> list[str]:
    """While the store is down the last secrets read are used, since then the metrics matter most."""
    installation, known = request.app[INSTALLATION], request.app[_SECRETS]
    with suppress(StoreError):
        known[:] = access.metrics_token(installation), access.credential(installation)
    return known


def _scrape(request: web.Request) -> web.Response:
    from prometheus_client import generate_latest  # Only a site that scrapes pays for its memory.

    if not _may_scrape(request):
        return api.error(401, "send the metrics token that `hamgate console` prints, as a bearer token")
    body = generate_latest(_Collector(request.app[INSTALLATION], request.app[COUNTERS]))
    return web.Response(body=body, headers={"Content-Type": _CONTENT_TYPE})


class _Health:
    """Runs the checks of `actions.health` at most once a second, since anyone may ask for them."""

    def __init__(self) -> None:
        self._lock, self._fresh_until = asyncio.Lock(), 0.0
        self._failing: set[str] = set()

    async def answer(self, request: web.Request) -> web.Response:
        async with self._lock:
            if time.monotonic() >= self._fresh_until:
                found = await blocking(request, lambda: health.check(request.app[INSTALLATION]))
                self._failing = {one.check for one in found if one.level == "problem"}
                self._fresh_until = time.monotonic() + 1
        workers, failing = int(request.app[COUNTERS].total("up")), self._failing
        well = workers > 0 and not failing
        passed = {
            "store": failing.isdisjoint(["store", "disk"]),
            "next_hop": "next_hop" not in failing,
            "jobs": "jobs" not in failing,
        }
        return web.json_response({"ok": well, "workers": workers, **passed}, status=200 if well else 503)


async def _metrics(request: web.Request) -> web.Response:
    return await blocking(request, lambda: _scrape(request))


def mount(app: web.Application, counters: Counters) -> None:
    app[COUNTERS], app[_SECRETS] = counters, []
    app.add_routes([web.get("/metrics", _metrics), web.get("/healthz", _Health().answer)])
