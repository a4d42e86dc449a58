"""The `bot` group of config.yaml. It is read at every start, so it imports little."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from hamgate.daemon.config.values import Listed, Pattern, Schedule, Section, typed
from hamgate.daemon.core.language import LanguageCode


def _mailbox(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*(@[\w-]+(\.[\w-]+)*)?", text := text.strip(" <>").lower(), re.A):
        raise ValueError("expected a name such as hamgate, or a whole address, without a plus tag")
    return text


def _address(text: str) -> str:
    if "@" not in text:
        raise ValueError("expected an address, such as postmaster@example.com")
    return text


def _url(text: str) -> str:
    url = urlsplit(text := text.strip())
    if url.scheme not in ("http", "https") or not url.hostname or not re.fullmatch("[!-~]+", text):
        raise ValueError("expected a URL that starts with https://")
    return text


Mailbox = Annotated[str, AfterValidator(_mailbox)]
Secret = Annotated[str, Field(min_length=8)]
Webhook = Annotated[str, AfterValidator(_url)]
Users = Annotated[tuple[str, ...], Listed]


class Slack(Section):
    """Admin commands and alerts in Slack."""

    signing_secret: Secret | None = Field(default=None, repr=False)
    """Turns on the slash command at /chat/slack on web.listen."""
    users: Users = ()
    """The member ids of those who may use it. They act as admins."""
    webhook: Webhook | None = Field(default=None, repr=False)
    """An incoming webhook's URL, for alerts."""


class Mattermost(Section):
    """Admin commands and alerts in Mattermost."""

    token: Secret | None = Field(default=None, repr=False)
    """Turns on the slash command at /chat/mattermost on web.listen."""
    users: Users = ()
    """The user ids of those who may use it. They act as admins."""
    webhook: Webhook | None = Field(default=None, repr=False)
    """An incoming webhook's URL, for alerts."""


class BotSettings(Section):
    """Digests, and the commands that people send by mail or in chat."""

    address: Mailbox = "hamgate"
    """Sends digests and takes commands. A bare name stands for that name at each of `domains`."""
    spam_address: Mailbox = "hamgate-spam"
    """People forward missed spam here."""
    ham_address: Mailbox = "hamgate-ham"
    """People forward good mail that was tagged here."""
    admins: Annotated[tuple[Annotated[Pattern, AfterValidator(_address)], ...], Listed] = ()
    """They get the digest of mail that nobody owns, and may use the admin commands. They must be at one
    of `domains`. With none, it is postmaster at the first."""
    language: LanguageCode = "en"
    """The language of the bot, the digests and a person's pages, until that person chooses another:
    en, de, fr or es."""
    digest_schedule: Schedule = "0 8 * * *"
    """When to send digests, written like retrain.schedule; null is never."""
    digest_size: Annotated[int, Field(ge=1, le=1000)] = 200
    """The most held messages in one digest. The rest wait for the next."""
    token_days: Annotated[float, Field(gt=0, le=365)] = 14
    """How long a reply to the bot's mail is obeyed without confirmation."""
    trust_authenticated: bool = True
    """Obey mail from a person who logged in to your mail server, which the milter reports. Without this, only
    replies to the bot's own mail are obeyed unconfirmed."""
    slack: Slack = typed({})
    mattermost: Mattermost = typed({})

    def addresses(self, domains: tuple[str, ...]) -> frozenset[str]:
        """The recipients, in lower case and without plus tags, whose mail is for the bot."""
        names = (self.address, self.spam_address, self.ham_address)
        return frozenset(at_domain(name, domain) for name in names for domain in domains)


def at_domain(name: str, domain: str) -> str:
    return name if "@" in name else f"{name}@{domain}"
