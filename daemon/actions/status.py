"""How the site is doing, and what needs an admin's attention."""

import time
from typing import NamedTuple

from hamgate.daemon.actions import health, labels, models
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.live import version_of

DAY = 86400
_FAULTS = {"next hop": "The next hop", "store": "The store"}
"""The kinds of alert that say "mail is being deferred", with what they are about."""


class Status(NamedTuple):
    """A summary of the installation. Its fields are the keys of `hamgate status --json`."""

    store: str
    model: str
    """As in X-Hamgate: the refit (0 is the starter), then the last label learned."""
    trained_at: float | None
    ham_labels: int
    spam_labels: int
    thresholds: dict[str, float | None]
    shadow: bool
    last_day: dict[str, int]
    """Messages by the action that was decided."""
    last_day_outcomes: dict[str, int]
    """Messages by what became of them."""
    held: int
    unseen: int
    healthy: bool
    """False while any of the checks in `actions.health` finds a problem."""
    attention: list[str]

    def lines(self) -> list[str]:
        trained = self.trained_at and time.strftime("trained %Y-%m-%d %H:%M", time.localtime(self.trained_at))
        limits = ", ".join(
            f"{name} {'off' if value is None else value}" for name, value in self.thresholds.items()
        )
        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in self.last_day_outcomes.items())
        return [
            f"Store:       {self.store}",
            f"Model:       {self.model} ({trained or 'the starter'})",
            f"Labels:      {self.ham_labels} ham, {self.spam_labels} spam",
            f"Thresholds:  {limits}{' (shadow mode)' if self.shadow else ''}",
            f"Last day:    {outcomes or 'no mail'}",
            f"Quarantine:  {self.held} held",
            *(f"! {text}" for text in self.attention),
        ]


def status(installation: Installation) -> Status:
    store, now = installation.store, time.time()
    version, (ham, spam), counts = models.live(installation), store.labels.counts(), store.quarantine.counts()
    findings = health.check(installation)
    attention = [
        *(f"{one.text} {one.advice}" for one in findings if one.level != "ok"),
        *_about_config(installation),
        labels.advice(installation),
        counts["unseen"]
        and f"{counts['unseen']} held messages have been shown to nobody, so they cannot expire: "
        "see `hamgate quarantine list`.",
        counts["damaged"] and f"{counts['damaged']} held messages are damaged and were set aside.",
        *recent_alerts(installation, findings),
    ]
    return Status(
        store=store.database.name,
        model=version_of(installation.screener.model),
        trained_at=version.at if version else None,
        ham_labels=ham,
        spam_labels=spam,
        thresholds=dict(installation.settings.thresholds),
        shadow=installation.settings.shadow,
        last_day=dict(store.history.totals(now - DAY, "action")),
        last_day_outcomes=dict(store.history.totals(now - DAY, "fate")),
        held=counts["held"],
        unseen=counts["unseen"],
        healthy=all(one.level != "problem" for one in findings),
        attention=[text for text in attention if isinstance(text, str)],
    )


def _about_config(installation: Installation) -> list[str]:
    config, settings, found = installation.config, installation.settings, []
    if config.error:
        found.append(f"The last edit of the config was refused: {config.error}")
    if config.awaiting_restart:
        found.append(f"Restart to change {', '.join(config.awaiting_restart)}.")
    if settings.database and settings.sqlite_file.exists():
        found.append(
            f"{settings.sqlite_file} is not in use, since `database` is set: see `hamgate move-store`."
        )
    return found


def recent_alerts(installation: Installation, findings: list[health.Finding]) -> list[str]:
    """The last day's alerts. One about a fault that the findings show to be over says so instead."""
    failing = {"store" if one.check == "disk" else one.check for one in findings if one.level == "problem"}
    return [
        f"{alert.when}: {_FAULTS[alert.kind]} failed, and works again now."
        if alert.kind in _FAULTS and alert.kind.replace(" ", "_") not in failing
        else f"{alert.when}: {alert.text}"
        for alert in installation.store.alerts.latest(time.time() - DAY)
    ]
