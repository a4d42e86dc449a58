"""Send one message in by the way that mail from outside takes, and follow it out again.

The probe has no sender, so it can never bounce. It goes to the address that `hamgate setup postfix` has
Postfix discard after the filter. A server that does not know that address delivers it to the postmaster.
"""

import re
import secrets
import smtplib
import time
from contextlib import closing
from email.utils import formatdate

from hamgate.daemon.actions import quarantine
from hamgate.daemon.actions.health import Finding
from hamgate.daemon.admin.doctor import postfix
from hamgate.daemon.admin.setup.postfix_master import PROBE
from hamgate.daemon.checks.client import is_within, parse_address
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation

SECONDS = 30
HISTORY_SECONDS = 5
"""How long a message that has left the queue may take to appear in the history."""

_QUEUE_ID = re.compile(r"queued as (\w+)")
_SEE_LOGS = "See the logs of the mail server and the daemon. For Postfix, run `hamgate setup postfix` again."
_MESSAGE = (
    "From: hamgate doctor <{author}>\r\nTo: <{recipient}>\r\nDate: {date}\r\nSubject: Probe {token}\r\n"
    "Message-ID: <{token}@hamgate.invalid>\r\nAuto-Submitted: auto-generated\r\n\r\n"
    "`hamgate doctor` sent this message to check that mail flows. You can delete it.\r\n"
)


def check(config: ConfigFile, front: Endpoint | None, local: postfix.Postfix) -> Finding:
    server = front or next((feeder.address for feeder in local.feeders if not feeder.is_submission), None)
    if server is None or not server.port:
        text = "None was sent, since no Postfix on this machine passes incoming mail to hamgate."
        return Finding(
            "probe", "warning", text, "Run `hamgate setup postfix`, or name a server with --front."
        )
    token, installation = secrets.token_hex(8), Installation(config)
    try:
        reply = _send(server.host, server.port, config.settings.domains, token)
        with closing(installation.store):
            _follow(installation, server.host, token, None if front else set(_QUEUE_ID.findall(reply)))
    except smtplib.SMTPResponseException as error:
        said = error.smtp_error if isinstance(error.smtp_error, str) else error.smtp_error.decode("latin-1")
        text = f"{server} answered the probe with {error.smtp_code} {said}."
        if error.smtp_code >= 500 or re.search("(?i)gr[ae]y.?list", said):
            return Finding("probe", "warning", text, "Let this machine send to it, or use --no-probe.")
        return Finding("probe", "problem", text, _SEE_LOGS)
    except (OSError, HamgateError) as error:
        return Finding("probe", "problem", f"A probe sent to {server} failed: {error}.", _SEE_LOGS)
    return Finding("probe", "ok", f"A message sent to {server} went through hamgate and was passed on.")


def _send(host: str, port: int, domains: tuple[str, ...], token: str) -> str:
    """Return the server's last reply, or raise its refusal."""

    def expect_success(code: int, reply: bytes) -> str:
        if code != 250:
            raise smtplib.SMTPResponseException(code, reply)
        return reply.decode(errors="replace")

    domain = f"@{domains[0].encode('idna').decode()}" if domains else ""
    with closing(smtplib.SMTP(host, port, "[127.0.0.1]", timeout=SECONDS)) as client:
        client.ehlo_or_helo_if_needed()
        expect_success(*client.mail(""))
        for recipient in [PROBE + domain] * bool(domain) + [f"postmaster{domain}"]:
            if (answer := client.rcpt(recipient))[0] < 500:
                break
        expect_success(*answer)
        fields = {"author": PROBE + (domain or "@localhost"), "recipient": recipient, "token": token}
        return expect_success(*client.data(_MESSAGE.format(**fields, date=formatdate())))


def _sends_outgoing(installation: Installation, host: str) -> bool:
    """Whether the config says that this machine's mail is outgoing. It reaches itself from `host`."""
    return is_within(parse_address(host), installation.settings.milter.outgoing_networks)


def _follow(installation: Installation, host: str, token: str, queue_ids: set[str] | None) -> None:
    """Return once the probe is out, or raise the reason why not. Only a local Postfix's queue is known."""
    began = last_queued = time.monotonic()
    while time.monotonic() < began + SECONDS:
        event = next(iter(installation.store.history.search(subject=token, limit=1)), None)
        if event and event.findings.outgoing and not _sends_outgoing(installation, host):
            raise HamgateError("it counted as outgoing, so mail from outside is signed and not filtered")
        if event and event.outcome == "held":  # A release leaves by the same way as delivered mail.
            for held in installation.store.quarantine.find(event.id):
                quarantine.release(installation, held.id, learn=False)
            return
        if event and event.outcome in ("deferred", "refused", "rejected"):
            raise HamgateError(f"it reached hamgate, and was {event.outcome} ({event.detail or 'as spam'})")
        passed_on = _QUEUE_ID.findall(event.detail) if event else []
        waiting = postfix.waiting({*queue_ids, *passed_on}) if queue_ids else []
        if reason := next(filter(None, waiting), None):
            raise HamgateError(f"Postfix deferred it ({reason})")
        if waiting:
            last_queued = time.monotonic()
        elif event:
            return
        elif queue_ids and time.monotonic() > last_queued + HISTORY_SECONDS:
            raise HamgateError("it left Postfix without passing through hamgate")
        time.sleep(0.25)
    raise HamgateError(f"it did not come through hamgate within {SECONDS} seconds")
