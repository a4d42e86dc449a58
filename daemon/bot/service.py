"""The bot's place in the daemon."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from hamgate.daemon.bot import alerts, letters, post
from hamgate.daemon.bot.chances import rescore_if_retrained
from hamgate.daemon.bot.digests import Busy, Tally, send_digests, send_owed
from hamgate.daemon.runtime.jobs import Job
from hamgate.daemon.site import Site
from hamgate.daemon.store.database import StoreError
from hamgate.daemon.store.inbox import Letter

log = logging.getLogger(__name__)

DAY = 86400
LETTERS_A_STEP = 20


def jobs(site: Site) -> list[Job]:
    schedule = site.settings.bot.digest_schedule if site.settings.domains else None
    return [
        Job("digests", schedule, partial(_digests, send_digests)),
        Job("owed digests", schedule and "@every 5m", partial(_digests, send_owed)),
        Job("watch", "@every 5m", alerts.watch),
        Job("expire conversations", "@every 1h", expire),
    ]


def _digests(send: Callable[[Site], Tally], site: Site) -> None:
    rescore_if_retrained(site)
    with suppress(Busy):
        tally = send(site)
        if tally.digests:
            log.info("sent %d digests of %d held messages", tally.digests, tally.messages)
        if tally.unowned:
            text = f"{tally.unowned} held messages have no owner, and no admin's mailbox took their digest."
            site.store.alerts.add("mail without an owner", text, quiet_seconds=DAY)


def expire(site: Site) -> None:
    days = max(site.settings.retention.quarantine_days, site.settings.bot.token_days)
    site.store.bot.expire(time.time() - days * DAY)


def step(site: Site) -> None:
    """Called in a thread, a few times a second."""
    if not site.settings.domains and not post.webhooks(site):
        return
    for _ in range(LETTERS_A_STEP):
        if not (letter := site.store.inbox.take()):
            break
        _read(site, letter)
    alerts.queue_for_chat(site)
    post.send_due(site)


def _read(site: Site, letter: Letter) -> None:
    """If the store fails, the letter comes round again. Any other fault would only repeat itself."""
    try:
        log.info("mail for the bot from <%s>: %s", letter.sender, letters.handle(site, letter))
    except StoreError:
        raise
    except Exception:
        log.exception("could not answer mail for the bot from <%s>", letter.sender)
        site.store.alerts.add("bot", "The bot could not answer a message; the log has the details.")
    site.store.inbox.done(letter)
