"""The bot's work in the daemon: its scheduled jobs, and the step that reads and sends its mail."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from hamgate.daemon.actions.jobs import Job
from hamgate.daemon.bot import alerts, letters, outbox
from hamgate.daemon.bot.digests import Busy, Tally, send_owed, send_scheduled
from hamgate.daemon.bot.rescore import rescore_if_retrained
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.database import StoreError
from hamgate.daemon.store.inbox import Letter

log = logging.getLogger(__name__)

DAY = 86400
LETTERS_PER_STEP = 20


def jobs(installation: Installation) -> list[Job]:
    schedule = installation.settings.bot.digest_schedule if installation.settings.domains else None
    return [
        Job("digests", schedule, partial(_digests, send_scheduled)),
        Job("owed digests", schedule and "@every 5m", partial(_digests, send_owed)),
        Job("watch", "@every 5m", alerts.watch),
        Job("expire conversations", "@every 1h", expire, deletes=True),
    ]


def _digests(send: Callable[[Installation], Tally], installation: Installation) -> None:
    rescore_if_retrained(installation)
    with suppress(Busy):
        tally = send(installation)
        if tally.digests:
            log.info("sent %d digests of %d held messages", tally.digests, tally.messages)
        if tally.unowned:
            text = f"{tally.unowned} held messages have no owner, and no admin's mailbox took their digest."
            installation.store.alerts.add("mail without an owner", text, quiet_seconds=DAY)


def expire(installation: Installation) -> None:
    days = max(installation.settings.retention.quarantine_days, installation.settings.bot.token_days)
    installation.store.bot.expire(time.time() - days * DAY)


def step(installation: Installation) -> None:
    """Answer waiting letters and send what is queued. This is called in a thread, a few times a second."""
    if not installation.settings.domains and not outbox.webhooks(installation.settings):
        return
    for _ in range(LETTERS_PER_STEP):
        if not (letter := installation.store.inbox.take()):
            break
        _read(installation, letter)
    alerts.queue_for_chat(installation)
    outbox.send_due(installation)


def _read(installation: Installation, letter: Letter) -> None:
    """If the store fails, the letter comes round again. Any other fault would only repeat itself."""
    try:
        log.info("mail for the bot from <%s>: %s", letter.sender, letters.handle(installation, letter))
    except StoreError:
        raise
    except Exception:
        log.exception("could not answer mail for the bot from <%s>", letter.sender)
        installation.store.alerts.add("bot", "The bot could not answer a message; the log has the details.")
    installation.store.inbox.done(letter)
