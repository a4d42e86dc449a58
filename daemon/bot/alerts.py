"""Watch for trouble that no single message shows, and pass the site's alerts on to chat.

An alert holds counts and the names of our own parts, never anything from mail.
"""

import json
import logging
import time
from email.utils import make_msgid

from hamgate.daemon.actions import models
from hamgate.daemon.bot.compose import automatic_headers, header_block
from hamgate.daemon.bot.outbox import post_json, webhooks
from hamgate.daemon.bot.recipients import admin_addresses, is_mailable
from hamgate.daemon.bot.render import as_chat
from hamgate.daemon.config.bot import at_domain
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.relay.outbox import Outbox

log = logging.getLogger(__name__)

HOUR, DAY = 3600, 86400
ENOUGH_LATELY, ENOUGH_BEFORE = 50, 200
JUMP_IN_SHARE, JUMP_IN_VOLUME = 0.2, 2.0


def queue_for_chat(installation: Installation) -> None:
    """Each alert goes to each webhook once, whichever node sees it first."""
    store, services = installation.store, webhooks(installation.settings)
    recent = store.alerts.since(time.time() - DAY) if services else []
    due = {f"alert:{service}:{a.id}:{a.at}": (service, a) for a in recent for service in services}
    done = store.bot.limits.claimed(*due) if due else set()
    for name, (service, alert) in due.items():
        if name not in done and store.bot.limits.claim(name):
            text = as_chat(service, f"hamgate, {alert.when}, {alert.kind}: {alert.text}")
            store.bot.outbox.add(service, "", json.dumps({"text": text}).encode())


def send_at_once(settings: Settings, text: str) -> None:
    """Tell the webhooks and the admins once, without using the store, for when it has failed."""
    for service, url in webhooks(settings).items():
        try:
            post_json(url, {"text": as_chat(service, f"hamgate: {text}")})
        except HamgateError as error:
            log.warning("could not send an alert to %s: %s", service, error)
    for admin in admin_addresses(settings):
        try:
            if is_mailable(settings, admin):
                with Outbox(settings) as outbox:
                    outbox.send("", admin, _alert_mail(settings, admin, text))
        except HamgateError as error:
            log.warning("could not send an alert to <%s>: %s", admin, error)


def _alert_mail(settings: Settings, to: str, text: str) -> bytes:
    bot = at_domain(settings.bot.address, domain_of(to))
    headers = automatic_headers(bot, to, "hamgate needs attention", make_msgid(domain=domain_of(bot)))
    headers["Content-Type"] = "text/plain; charset=utf-8"
    return header_block(headers) + f"\r\n{one_line(text, 900)}\r\n".encode()


def watch(installation: Installation) -> None:
    now = time.time()
    if text := _spam_jump(installation, now):
        installation.store.alerts.add("spam rate", text, quiet_seconds=6 * HOUR)
    if models.is_overdue(installation, now):
        text = "New labels have waited past the scheduled retraining. Try `hamgate train`."
        installation.store.alerts.add("training stalled", text, quiet_seconds=DAY)


def _spam_jump(installation: Installation, now: float) -> str | None:
    """Compare this hour and the last with the week. At night spam's share rises, but not its volume."""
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
