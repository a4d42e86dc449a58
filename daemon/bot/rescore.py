"""Second chances: after a refit, find the held mail that the new model would have delivered.

Nothing is released. The owner's next digest says so, once.
"""

import logging
from contextlib import suppress
from itertools import groupby

from hamgate.daemon.actions import models, quarantine
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.installation import Installation
from hamgate.daemon.policy.case import Case
from hamgate.daemon.policy.decide import Policy
from hamgate.daemon.store.quarantine import DamagedMessage, Held
from hamgate.features import parse

log = logging.getLogger(__name__)
RESCORED = "bot:rescored"


def rescore_if_retrained(installation: Installation) -> None:
    """A rollback counts too, since it withdraws the second chances that no digest has listed yet."""
    version = str(live.id if (live := models.live(installation)) else 0)
    if installation.store.shared.texts(RESCORED).get("", "0") != version:
        installation.sync()
        log.info("after model %s, %d held messages look good", version, rescore(installation))
        installation.store.shared.set_text(RESCORED, version)


def rescore(installation: Installation) -> int:
    model, policy = installation.screener.model, installation.policy
    found: dict[str, tuple[str, float]] = {}
    for _, group in groupby(installation.store.bot.digests.all_held(), lambda row: row.body):
        rows = list(group)
        with suppress(DamagedMessage):
            raw, envelope = quarantine.raw(installation, rows[0]), Envelope(rows[0].sender)
            mail = parse(raw, installation.settings.context(envelope.sender, rows[0].findings))
            now = model.probability(mail)
            case = Case(envelope, mail, raw, now)
            found |= {row.id: (row.owner, now) for row in rows if _now_passes(policy, row, case)}
    installation.store.bot.digests.set_rescored(found)
    return len(found)


def _now_passes(policy: Policy, row: Held, case: Case) -> bool:
    """Mail that a list, a rule or the next hop kept back was not the model's mistake."""
    if row.cause.kind != "thresholds":
        return False

    def passes(score: float | None) -> bool:
        return policy.decide(case._replace(probability=score), [row.recipient])[0].action == "deliver"

    return passes(case.probability) and not passes(row.probability)
