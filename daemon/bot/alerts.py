"""Watch for trouble that no single message shows, and pass the site's alerts on to chat.

An alert holds counts and the names of our own parts, never anything from mail.
"""

import json
import time
from datetime import UTC, datetime

from hamgate.daemon.actions.jobs import trigger_for
from hamgate.daemon.bot.post import webhooks
from hamgate.daemon.bot.render import as_chat
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.retrain import MAX_SECONDS, TRAINED, label_state
from hamgate.daemon.store import labels

HOUR, DAY = 3600, 86400
ENOUGH_LATELY, ENOUGH_BEFORE = 50, 200
JUMP_IN_SHARE, JUMP_IN_VOLUME = 0.2, 2.0


def queue_for_chat(installation: Installation) -> None:
    """Each alert goes to each webhook once, whichever node sees it first."""
    store, services = installation.store, webhooks(installation)
    recent = store.alerts.since(time.time() - DAY) if services else []
    posts = {f"alert:{service}:{a.id}:{a.at}": (service, a) for a in recent for service in services}
    done = store.bot.turns.taken(*posts) if posts else set()
    for name, (service, alert) in posts.items():
        if name not in done and store.bot.turns.take(name):
            text = as_chat(service, f"hamgate, {alert.when}, {alert.kind}: {alert.text}")
            store.bot.unsent.add(service, "", json.dumps({"text": text}).encode())


def watch(installation: Installation) -> None:
    now = time.time()
    if text := _spam_jump(installation, now):
        installation.store.alerts.add("spam rate", text, quiet_seconds=6 * HOUR)
    if _training_is_overdue(installation, now):
        text = "New labels have waited past the scheduled retraining. Try `hamgate train`."
        installation.store.alerts.add("training stalled", text, quiet_seconds=DAY)


def _spam_jump(installation: Installation, now: float) -> str | None:
    """This hour and the last against the week before. At night the share rises but the volume does not."""
    boundary = int(now // HOUR) - 1
    rows = installation.store.history.totals(now - 7 * DAY, "hour", "action")
    lately, spam_lately = _sums([row for row in rows if row[0] >= boundary])
    before, spam_before = _sums([row for row in rows if row[0] < boundary])
    if lately < ENOUGH_LATELY or before < ENOUGH_BEFORE:
        return None
    share, usual = spam_lately / lately, spam_before / before
    expected = spam_before / (boundary - rows[0][0]) * (now / HOUR - boundary)
    if share < usual + min(JUMP_IN_SHARE, (1 - usual) / 2) or spam_lately < JUMP_IN_VOLUME * expected:
        return None
    return (
        f"The spam rate has jumped to {share:.0%} of the last {lately:,} messages, from {usual:.0%} before. "
        "This is a wave of spam, or a model or threshold that has gone wrong."
    )


def _sums(rows: list[tuple[int, str, int]]) -> tuple[int, int]:
    return sum(n for _, _, n in rows), sum(n for _, action, n in rows if action != "deliver")


def _training_is_overdue(installation: Installation, now: float) -> bool:
    """Catches a run that never ended or never began; one that fails raises its own alert."""
    store, schedule = installation.store, installation.settings.retrain.schedule
    if not schedule or store.shared.texts(TRAINED).get("") == label_state(installation.settings, store):
        return False
    fitted = max((version.last_label for version in store.models.versions(1)), default=0)
    oldest = next(store.labels.current(fitted, *store.shared.numbers(labels.LAST)), None)
    due = oldest and trigger_for(schedule).get_next_fire_time(None, datetime.fromtimestamp(oldest[0].at, UTC))
    return bool(due and due.timestamp() + MAX_SECONDS + HOUR < now)
