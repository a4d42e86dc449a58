"""Send the queued answers and alerts. What cannot be sent now is tried again, less and less often."""

import json
import logging
import time
import urllib.error
import urllib.request
from http.client import HTTPException

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.relay.outbox import Outbox, Refused
from hamgate.daemon.store.bot_outbox import Outgoing

log = logging.getLogger(__name__)

WEBHOOK_SECONDS = 5
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 2, 900


def send_due(installation: Installation) -> None:
    queue = installation.store.bot.outbox
    while message := queue.take():
        try:
            _send(installation, message)
        except Refused as error:
            log.warning("gave up on a message by %s: %s", message.channel, error)
        except HamgateError as error:
            log.warning("a message by %s will be tried again: %s", message.channel, error)
            queue.put_off(
                message, min(FIRST_RETRY_SECONDS + abs(time.time() - message.at), LAST_RETRY_SECONDS)
            )
            return
        queue.done(message)


def _send(installation: Installation, message: Outgoing) -> None:
    if message.channel == "mail":
        with Outbox(installation.settings) as outbox:
            outbox.send("", message.owner, message.body)
    elif url := webhooks(installation.settings).get(message.channel):
        post_json(url, json.loads(message.body))


def webhooks(settings: Settings) -> dict[str, str]:
    bot = settings.bot
    urls = {"slack": bot.slack.webhook, "mattermost": bot.mattermost.webhook}
    return {name: url for name, url in urls.items() if url}


def post_json(url: str, payload: object) -> None:
    """A webhook's URL is its password, so no error names it."""
    if not url.startswith(("https://", "http://")):
        raise Refused("the webhook is not a web address")
    request = urllib.request.Request(url, json.dumps(payload).encode(), {"Content-Type": "application/json"})
    try:
        urllib.request.urlopen(request, timeout=WEBHOOK_SECONDS).close()
    except urllib.error.HTTPError as error:
        lasting = error.code < 500 and error.code not in (408, 429)
        raise (Refused if lasting else HamgateError)(f"the webhook answered {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None) or type(error).__name__
        raise HamgateError(f"the webhook cannot be reached: {cause}") from None
