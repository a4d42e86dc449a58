"""Ask the DNS lists (RFC 5782) about the client and about the domains of a message.

A hit only adds to the score. It counts only if the list also denies a name that no list may hold, so a
list that has begun to answer everything never flags a message. Such a list, one that answers with an
error, and one that keeps failing are suspended for a while, with an alert.
"""

import time
from collections.abc import Sequence

from hamgate.daemon.checks.client import Address, reversed_address
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.presets import Zone
from hamgate.daemon.checks.resolver import Alert, Answer
from hamgate.features.findings import Listing

SUSPENDED_SECONDS = 600
_FAILING_SECONDS = 60
_MAX_FAILURES = 5
_PROBE_SECONDS = 5


def never_listed(zone: Zone) -> list[str]:
    """The RFC's test point, and a name that changes every few seconds, which no cache can answer for long."""
    number = int(time.time() // _PROBE_SECONDS) & 0xFFFF
    if zone.of == "client":
        return [f"1.0.0.127.{zone.zone}", f"{number & 255}.{number >> 8}.100.127.{zone.zone}"]
    return [f"invalid.{zone.zone}", f"probe-{number}.invalid.{zone.zone}"]


class WatchedList:
    """One list, and whether it is suspended."""

    def __init__(self, zone: Zone, alert: Alert) -> None:
        self.zone, self._alert = zone, alert
        self._suspended_until = 0.0
        self._failures = 0

    def check(self, dns: Lookups, client: Address | None, domains: Sequence[str]) -> Listing | None:
        """The weightiest hit. A list counts once, however many of a message's domains are on it."""
        zone = self.zone
        names = domains if zone.of == "domain" else [reversed_address(client)] if client else []
        if not names or time.monotonic() < self._suspended_until:
            return None
        answers = dns.get_all([f"{name}.{zone.zone}" for name in names], "A")
        self._count_failure(answers)
        if not (codes := [code for answer in answers for code in answer or ()]):
            return None
        if error := next(filter(zone.is_error, codes), None):
            self._suspend(f"answers with the error code {error}", SUSPENDED_SECONDS)
            return None
        denials = dns.get_all(never_listed(zone), "A")
        if any(denials):
            self._suspend("lists everything", SUSPENDED_SECONDS)
        if any(denials) or None in denials:
            return None
        return max(filter(None, map(zone.listing, codes)), key=lambda hit: abs(hit.weight), default=None)

    def _count_failure(self, answers: list[Answer]) -> None:
        self._failures = self._failures + 1 if all(answer is None for answer in answers) else 0
        if self._failures >= _MAX_FAILURES:
            self._suspend("refuses queries or does not answer", _FAILING_SECONDS)

    def _suspend(self, fault: str, seconds: float) -> None:
        self._suspended_until, self._failures = time.monotonic() + seconds, 0
        self._alert(
            f"dns list {self.zone.name}",
            f"The DNS list {self.zone.name} {fault}, so it is suspended until it works again. "
            "`hamgate doctor` tests it.",
        )
