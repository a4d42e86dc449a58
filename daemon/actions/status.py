"""How the site is doing, and what needs an admin's attention."""

import time
from typing import NamedTuple

from hamgate.daemon.actions import models
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.live import version_of

DAY = 86400
ENOUGH_LABELS = 10


class Status(NamedTuple):
    store: str
    model: str
    """As in X-Hamgate: the refit (0 is the starter), then the last label learned."""
    trained_at: float | None
    ham_labels: int
    spam_labels: int
    thresholds: dict[str, float | None]
    shadow: bool
    last_day: dict[str, int]
    """Messages by action."""
    held: int
    unseen: int
    attention: list[str]

    def lines(self) -> list[str]:
        trained = self.trained_at and time.strftime("trained %Y-%m-%d %H:%M", time.localtime(self.trained_at))
        limits = ", ".join(
            f"{name} {'off' if value is None else value}" for name, value in self.thresholds.items()
        )
        return [
            f"Store:       {self.store}",
            f"Model:       {self.model} ({trained or 'the starter'})",
            f"Labels:      {self.ham_labels} ham, {self.spam_labels} spam",
            f"Thresholds:  {limits}{' (shadow mode)' if self.shadow else ''}",
            f"Last day:    {', '.join(f'{n} {action}' for action, n in self.last_day.items()) or 'no mail'}",
            f"Quarantine:  {self.held} held",
            *(f"! {text}" for text in self.attention),
        ]


def label_advice(ham: int, spam: int) -> str | None:
    """What is missing from the labels, if anything."""
    if ham < ENOUGH_LABELS or ham * 20 < spam:
        return (
            f"More ham labels are needed ({ham} ham, {spam} spam): "
            "`hamgate import` takes good mail from Sent and Archive folders."
        )
    if spam < ENOUGH_LABELS:
        return f"More spam labels are needed ({ham} ham, {spam} spam): `hamgate import` reads Junk folders."
    return None


def status(installation: Installation) -> Status:
    store, now = installation.store, time.time()
    version = models.live(installation)
    ham, spam = store.labels.counts()
    counts = store.quarantine.counts()
    attention = [
        installation.config.error and f"The last edit of the config was refused: {installation.config.error}",
        installation.config.awaiting_restart
        and f"Restart to change {', '.join(installation.config.awaiting_restart)}.",
        installation.settings.database
        and installation.settings.sqlite_file.exists()
        and f"{installation.settings.sqlite_file} is not in use, since `database` is set: "
        "see `hamgate move-store`.",
        label_advice(ham, spam),
        counts["unseen"]
        and f"{counts['unseen']} held messages have been shown to nobody, so they cannot expire: "
        "see `hamgate quarantine list`.",
        counts["damaged"] and f"{counts['damaged']} held messages are damaged and were set aside.",
        *(f"{alert.when}: {alert.text}" for alert in store.alerts.latest(now - DAY)),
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
        held=counts["held"],
        unseen=counts["unseen"],
        attention=[text for text in attention if isinstance(text, str)],
    )
