"""To whom the bot may write. Its mail carries a token, so it goes only to a known person's own mailbox."""

import re

from hamgate.daemon.actions import people
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.installation import Installation

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_MAILABLE = re.compile(rf"{_ATOM}(?>\.{_ATOM})*+@[\w.-]++")


def is_mailable(settings: Settings, address: str) -> bool:
    """Whether an address is at one of the site's domains, is safe in a header, and is not the bot's own."""
    domain = domain_of(address)
    is_plain = len(address.encode(errors="replace")) <= 254 and _MAILABLE.fullmatch(address) is not None
    return is_plain and domain in settings.domains and address not in settings.bot.addresses((domain,))


def person_of(installation: Installation, address: str) -> str | None:
    """The one person whom an address stands for, if the bot can write to them."""
    settings = installation.settings
    if domain_of(installation.policy.owner(address)) not in settings.domains:
        return None
    person = people.person_of(installation, address)
    return person if person and is_mailable(settings, person) else None


def named_by_admin(installation: Installation, typed: str) -> str:
    """The person whom a typed address stands for, or else its mailbox, such as a shared one."""
    address = people.checked_address(typed)
    return people.person_of(installation, address) or installation.policy.owner(address)


def admin_addresses(settings: Settings) -> list[str]:
    return list(settings.bot.admins) or [f"postmaster@{domain}" for domain in settings.domains[:1]]


def admins(installation: Installation) -> list[str]:
    """The people who read the admins' addresses."""
    mailboxes = [installation.policy.owner(address) for address in admin_addresses(installation.settings)]
    owners = people.owners_of(installation, mailboxes, people.RECENT_SECONDS)
    found = dict.fromkeys(person for mailbox in mailboxes for person in owners[mailbox].people)
    return [person for person in found if is_mailable(installation.settings, person)]
