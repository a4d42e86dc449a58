"""Write the bot's mail, and find our token again in a reply to it.

The Message-ID is <hamgate.PAGE.TOKEN@DOMAIN>, which every mail program returns in In-Reply-To; the links
that draft a reply put the same in the subject. Our mail is marked as automatic (RFC 3834), is sent with
the null sender, and carries the mark that keeps it out of training.
"""

import binascii
import re
from email.header import Header
from email.utils import formatdate
from typing import NamedTuple
from urllib.parse import quote

from hamgate.daemon.actions import tokens
from hamgate.daemon.actions.links import personal_link
from hamgate.daemon.bot.quoting import MARKER
from hamgate.daemon.bot.render import as_html, as_text
from hamgate.daemon.bot.reply import Reply
from hamgate.daemon.checks.signing import signed
from hamgate.daemon.config.bot import at_domain
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.language import Language
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import OWN_HEADER, own_mark
from hamgate.features import Mail

DAY = 86400
_REFERENCE = re.compile(rf"\[?hamgate\.([0-9a-f]{{16}})\.({tokens.PATTERN})\]?")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
_BOUNDARY = "=_hamgate"  # Quoted-printable text cannot hold "=_".


class Reference(NamedTuple):
    """The page and the token that a letter says it answers."""

    page: str
    token: str

    def holder(self, installation: Installation) -> str | None:
        return tokens.verify(installation, self.token, f"page {self.page}")


def reference_in(mail: Mail) -> Reference | None:
    for text in mail.header("In-Reply-To"), mail.subject, mail.header("References"):
        if found := _REFERENCE.findall(text):
            return Reference(*found[-1])
    return None


def answer_subject(mail: Mail, _: Language) -> str:
    subject = " ".join(one_line(_REFERENCE.sub("", mail.subject), 200).split())
    return f"Re: {re.sub(r'(?i)^(?:re: ?)+', '', subject) or _('Your mail filter')}"


def compose(
    installation: Installation, to: str, subject: str, reply: Reply, *, answering: Mail | None = None
) -> bytes:
    """Write a reply as a signed message. `to` must be a person, as `recipients` finds them."""
    settings, _ = installation.settings, reply.language
    bot = at_domain(settings.bot.address, domain_of(to))
    token = tokens.issue(installation, to, f"page {reply.page}", settings.bot.token_days * DAY)
    reference = f"hamgate.{reply.page}.{token}"
    message_id = f"<{reference}@{domain_of(bot)}>"
    headers = automatic_headers(bot, to, subject, message_id) | {
        OWN_HEADER: own_mark(installation.store, message_id),
        "Content-Language": _.code,
        "Content-Type": f'multipart/alternative; boundary="{_BOUNDARY}"',
    }
    if answering:
        headers["Auto-Submitted"] = "auto-replied"
        if _MESSAGE_ID.fullmatch(answering.message_id):
            headers["In-Reply-To"] = headers["References"] = answering.message_id
    link = personal_link(installation, to)
    opening = [_(MARKER), *([f"{_('Your held mail on the web')}: {link}"] if link else [])]
    draft = f"mailto:{quote(bot, '@')}?subject={reference}&body="  # RFC 6068
    html = as_html(reply, _(MARKER), lambda command: draft + quote(command), link)
    parts = _part("plain", "\n\n".join([*opening, as_text(reply)])) + _part("html", html)
    return _signed(installation, b"%b%b\r\n--%b--\r\n" % (header_block(headers), parts, _BOUNDARY.encode()))


def queue_mail(
    installation: Installation, to: str, subject: str, reply: Reply, *, answering: Mail | None = None
) -> None:
    installation.store.bot.outbox.add(
        "mail", to, compose(installation, to, subject, reply, answering=answering)
    )


def automatic_headers(bot: str, to: str, subject: str, message_id: str) -> dict[str, str]:
    return {
        "From": f"Mail filter <{bot}>",
        "To": to,
        "Subject": _encoded(subject),
        "Date": formatdate(localtime=True),
        "Message-ID": message_id,
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
        "MIME-Version": "1.0",
    }


def header_block(headers: dict[str, str]) -> bytes:
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode()


def _signed(installation: Installation, raw: bytes) -> bytes:
    """A DKIM key that cannot be used must not stop the digests."""
    try:
        return signed(raw, installation.settings)
    except HamgateError as error:
        installation.store.alerts.add("dkim", str(error))
        return raw


def _encoded(subject: str) -> str:
    plain = subject.isascii() and "=?" not in subject
    return subject if plain else Header(subject, "utf-8", header_name="Subject").encode(linesep="\r\n")


def _part(kind: str, text: str) -> bytes:
    head = (
        f"\r\n--{_BOUNDARY}\r\nContent-Type: text/{kind}; charset=utf-8\r\n"
        "Content-Transfer-Encoding: quoted-printable\r\n\r\n"
    )
    return head.encode() + binascii.b2a_qp(f"{text}\n".encode(errors="replace")).replace(b"\n", b"\r\n")
