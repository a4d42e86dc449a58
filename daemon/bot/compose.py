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
from hamgate.daemon.bot.quoting import MARKER
from hamgate.daemon.bot.render import as_html, as_text
from hamgate.daemon.bot.reply import Reply, Section
from hamgate.daemon.config.bot import at_domain
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import OWN_HEADER, own_mark
from hamgate.features import Mail

DAY = 86400
_REFERENCE = re.compile(rf"\[?hamgate\.([0-9a-f]{{16}})\.({tokens.PATTERN})\]?")
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_MAILABLE = re.compile(rf"{_ATOM}(?>\.{_ATOM})*+@[\w.-]++")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
_BOUNDARY = "=_hamgate"  # quoted-printable text cannot hold "=_"


class Reference(NamedTuple):
    """What a letter says that it answers."""

    page: str
    token: str

    def holder(self, installation: Installation) -> str | None:
        return tokens.verify(installation, self.token, f"page {self.page}")


def reference_in(mail: Mail) -> Reference | None:
    for text in mail.header("In-Reply-To"), mail.subject, mail.header("References"):
        if found := _REFERENCE.findall(text):
            return Reference(*found[-1])
    return None


def is_mailable(installation: Installation, owner: str) -> bool:
    """Whether the bot writes to this address: a person at one of the site's domains, and not itself."""
    settings = installation.settings
    ours = domain_of(owner) in settings.domains and len(owner.encode()) <= 254
    return (
        ours and bool(_MAILABLE.fullmatch(owner)) and owner not in settings.bot.addresses((domain_of(owner),))
    )


def admins(installation: Installation) -> list[str]:
    named = installation.settings.bot.admins or [
        f"postmaster@{domain}" for domain in installation.settings.domains[:1]
    ]
    owners = dict.fromkeys(installation.policy.owner(address) for address in named)
    return [owner for owner in owners if is_mailable(installation, owner)]


def answer_subject(mail: Mail) -> str:
    subject = re.sub(
        r"(?i)^(?:re: ?)+", "", " ".join(one_line(_REFERENCE.sub("", mail.subject), 200).split())
    )
    return f"Re: {subject or 'Your mail filter'}"


def compose(
    installation: Installation,
    to: str,
    subject: str,
    reply: Reply,
    *,
    answering: Mail | None = None,
    link: str | None = None,
) -> bytes:
    """`to` must be mailable."""
    bot = at_domain(installation.settings.bot.address, domain_of(to))
    token = tokens.issue(installation, to, f"page {reply.page}", installation.settings.bot.token_days * DAY)
    reference = f"hamgate.{reply.page}.{token}"
    message_id = f"<{reference}@{domain_of(bot)}>"
    headers = {
        "From": f"Mail filter <{bot}>",
        "To": to,
        "Subject": _encoded(subject),
        "Date": formatdate(localtime=True),
        "Message-ID": message_id,
        "Auto-Submitted": "auto-replied" if answering else "auto-generated",
        "X-Auto-Response-Suppress": "All",
        OWN_HEADER: own_mark(installation.store, message_id),
        "MIME-Version": "1.0",
        "Content-Type": f'multipart/alternative; boundary="{_BOUNDARY}"',
    }
    if answering and _MESSAGE_ID.fullmatch(answering.message_id):
        headers["In-Reply-To"] = headers["References"] = answering.message_id
    sections = [Section(MARKER), *reply.sections]
    draft = f"mailto:{quote(bot, '@')}?subject={quote(f'Held mail [{reference}]')}&body="  # RFC 6068
    text = as_text([*sections, Section(f"Your held mail on the web: {link}" if link else "")])
    html = as_html(sections, lambda command: draft + command.replace(" ", "%20"), link)
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return b"%b%b%b\r\n--%b--\r\n" % (
        head.encode(),
        _part("plain", text),
        _part("html", html),
        _BOUNDARY.encode(),
    )


def _encoded(subject: str) -> str:
    plain = subject.isascii() and "=?" not in subject
    return subject if plain else Header(subject, "utf-8", header_name="Subject").encode(linesep="\r\n")


def _part(kind: str, text: str) -> bytes:
    head = (
        f"\r\n--{_BOUNDARY}\r\nContent-Type: text/{kind}; charset=utf-8\r\n"
        "Content-Transfer-Encoding: quoted-printable\r\n\r\n"
    )
    return head.encode() + binascii.b2a_qp(f"{text}\n".encode(errors="replace")).replace(b"\n", b"\r\n")
