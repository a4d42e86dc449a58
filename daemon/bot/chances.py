"""Second chances: after a refit, find the held mail that the new model would have delivered.

Nothing is released. The owner's next digest says so, once.
"""

import logging
from contextlib import suppress
from itertools import groupby

from hamgate.daemon.actions import models
from hamgate.daemon.screening.policy import Policy
from hamgate.daemon.site import Site
from hamgate.daemon.store.quarantine import DamagedMessage, Held
from hamgate.features import parse

log = logging.getLogger(__name__)
RESCORED = "bot:rescored"


def rescore_if_retrained(site: Site) -> None:
    """A rollback counts too, since it withdraws the chances that have not been told yet."""
    version = str(live.id if (live := models.live(site)) else 0)
    if site.store.marks.texts(RESCORED).get("", "0") != version:
        site.sync()
        log.info("after model %s, %d held messages look good", version, rescore(site))
        site.store.marks.set_text(RESCORED, version)


def rescore(site: Site) -> int:
    model, policy = site.screener.model, site.policy
    found: dict[str, tuple[str, float]] = {}
    for _, group in groupby(site.store.bot.news.waiting(), lambda row: row.body):
        rows = list(group)
        with suppress(DamagedMessage):
            mail = parse(site.store.quarantine.raw(rows[0]), site.settings.context(rows[0].sender))
            now = model.probability(mail)
            found |= {row.id: (row.owner, now) for row in rows if _now_passes(policy, row, now)}
    site.store.bot.news.set_chances(found)
    return len(found)


def _now_passes(policy: Policy, row: Held, probability: float) -> bool:
    """Mail that a list or the next hop kept back was not the model's mistake."""

    def passes(score: float | None) -> bool:
        return policy.decide(row.recipient, score, row.from_address, row.sender, False).action == "deliver"

    return passes(probability) and not passes(row.probability)
