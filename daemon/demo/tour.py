"""Send mail through the demo's daemon by SMTP, and tell what really became of it."""

import mailbox
import random
import smtplib
import textwrap
import time
from collections.abc import Callable
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any, TypeVar

from hamgate.daemon.actions import history
from hamgate.daemon.bot.digests import send_digests
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import percent
from hamgate.daemon.demo import mail
from hamgate.daemon.demo.scratch import ANN, BOB, SALES
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.history import Event

T = TypeVar("T")
WAIT_SECONDS = 45
_SENT = [
    (mail.GOOD[0], ANN), (mail.GOOD[2], BOB), (mail.SPAM[3], BOB),
    (mail.SPAM[0], ANN), (mail.SPAM[1], SALES), (mail.NEWSLETTER, ANN),
]  # fmt: skip


def _until(find: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + WAIT_SECONDS
    while not (found := find()):
        if time.monotonic() > deadline:
            raise HamgateError(f"the demo waited in vain for {what}")
        time.sleep(0.1)
    return found


def _send(installation: Installation, sender: str, to: str, raw: bytes) -> None:
    listen = installation.settings.listen
    assert listen and listen.port
    with smtplib.SMTP(listen.host, listen.port, "demo.example", timeout=WAIT_SECONDS) as client:
        client.sendmail(sender, to, raw)


def _delivered(installation: Installation, header: str, value: str) -> Any:
    """The message in the Maildir that has this text in that header, once it is there."""
    box = mailbox.Maildir(installation.settings.hop.endpoint.host)

    def find() -> Any:
        for key in box.iterkeys():
            message = message_from_bytes(box.get_bytes(key), policy=policy.default)
            if value in message.get(header, ""):
                return message
        return None

    return _until(find, f"mail with {value} in {header}")


def _quote(text: str) -> None:
    print(textwrap.indent(text.strip(), "   | ", lambda _: True))


def _show(message: Any) -> None:
    _quote(f"Subject: {message['Subject']}\n\n{message.get_body(['plain']).get_content()}")


def filter_mail(installation: Installation, chance: random.Random) -> None:
    print(f"\n2. Six messages arrive by SMTP at {installation.settings.listen}.\n")
    began = time.time()
    for draft, to in _SENT:
        _send(installation, draft.sender, to, draft.written(to, time.time(), chance))

    def judged() -> list[Event] | None:
        events = history.search(installation, since=began)
        return events[::-1] if len(events) == len(_SENT) else None

    for event in _until(judged, "the history"):
        verdict = f"{event.fate:10}{percent(event.probability):>6} spam"
        print(f"   {verdict}  {event.recipient:19}{event.subject}")
    print("\n   Bob has turned holding off, so his spam is delivered with these headers:\n")
    tagged = _delivered(installation, "X-Spam-Flag", "YES")
    _quote("\n".join(f"{name}: {tagged[name]}" for name in ("X-Spam-Flag", "X-Spam-Status", "X-Hamgate")))


def talk_to_bot(installation: Installation) -> None:
    print("\n3. Ann gets a digest of her spam, that of sales@, and a newsletter that she once blocked:\n")
    command = "Please release the one about the seed swap"
    send_digests(installation, only=ANN)
    _show(digest := _delivered(installation, "Subject", "held message"))
    reply = EmailMessage(policy.SMTP)
    reply["From"], reply["To"] = ANN, (bot := (digest["Reply-To"] or digest["From"]).addresses[0].addr_spec)
    reply["Subject"], reply["In-Reply-To"] = f"Re: {digest['Subject']}", digest["Message-ID"]
    reply["Date"], reply["Message-ID"] = formatdate(), make_msgid(domain=mail.DOMAIN)
    reply.set_content(command)
    print(f'\n4. She wants the newsletter after all. She replies "{command}", and the bot answers:\n')
    _send(installation, ANN, bot, reply.as_bytes())
    _show(_delivered(installation, "In-Reply-To", reply["Message-ID"]))
