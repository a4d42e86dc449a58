"""Who reads which address, and handing one person's mail and lists to another.

These ask the mail server's maps and remember the answers. If the maps cannot be read, the admin is alerted
and the last answers stand; an address that was never looked up then belongs to nobody.
"""

import logging
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from hamgate.daemon.config.values import address_or_domain
from hamgate.daemon.core.addresses import domain_of, plain
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.sync import sync_rules
from hamgate.daemon.policy.people import Directory
from hamgate.daemon.policy.postfix import Postfix
from hamgate.daemon.policy.postmap import MapError
from hamgate.daemon.store.people import Ownership as Ownership

log = logging.getLogger(__name__)

RECENT_SECONDS = 10
"""An answer of this age is good enough for showing a person their mail."""
# A catch-all can collect more addresses than a directory server should be asked about at once.
_RENEWED_BY_JOB, _RENEWED_ON_DEMAND = 2000, 200


class Handover(NamedTuple):
    """How many held messages and list entries went to the successor."""

    messages: int
    entries: int
    successor: str


def checked_address(text: str) -> str:
    """One whole address, from what someone typed."""
    try:
        if "@" in (address := address_or_domain(text)):
            return address
    except ValueError:
        pass
    raise HamgateError(f"expected a whole address, such as ann@example.com, not {one_line(text, 80)}")


def owners_of(
    installation: Installation, addresses: Iterable[str], max_age: float = 0
) -> dict[str, Ownership]:
    """Who reads each address. An answer of up to `max_age` seconds is not looked up again."""
    store, wanted = installation.store, set(addresses)
    found = store.people.get(wanted, max_age) if max_age else {}
    if missing := wanted - found.keys():
        try:
            found |= look_up(installation, missing)
        except MapError as error:
            _alert(installation, error)
            found |= dict.fromkeys(missing, Ownership()) | store.people.get(missing)
    return found


def look_up(installation: Installation, addresses: Collection[str]) -> dict[str, Ownership]:
    """Like `owners_of`, but maps that cannot be read are an error."""
    answers = _directory(installation).ownership(addresses)
    if installation.store.people.get(addresses, RECENT_SECONDS) != answers:
        installation.store.people.remember(answers)
    return answers


def _directory(installation: Installation) -> Directory:
    return Directory(installation.settings, Postfix.of(installation.settings))


def _alert(installation: Installation, error: MapError) -> None:
    log.error("%s", error)
    text = (
        "Postfix's aliases cannot be read, so new addresses get no digest. `hamgate people check` says why."
    )
    installation.store.alerts.add("alias maps", text)


def is_person(installation: Installation, address: str) -> bool:
    """Whether this is a person's own mailbox. Nothing else may be sent a token or a link."""
    return address in owners_of(installation, [address])[address].people


def person_of(installation: Installation, address: str) -> str | None:
    """The one person whom an address stands for. A shared or an outside address stands for nobody."""
    mailbox = installation.policy.owner(address)
    people, shared = owners_of(installation, [mailbox])[mailbox]
    return mailbox if mailbox in people else people[0] if people and not shared else None


def mailboxes_of(installation: Installation, person: str) -> list[str]:
    """The person's own address, then the aliases and shared addresses that they are known to read."""
    catch_up(installation)
    return installation.store.people.mailboxes(person)


def catch_up(installation: Installation) -> None:
    """Bring the owners of held mail up to date. Call it before a query that uses `owned_by`."""
    store = installation.store
    due = _due(store.people.with_held_mail(), store.people.checked(), RECENT_SECONDS, _RENEWED_ON_DEMAND)
    owners_of(installation, due)


def _due(addresses: set[str], checked: dict[str, float], max_age: float, most: int) -> list[str]:
    """Those never looked up, and the stalest of the others."""
    now = time.time()
    ages = {address: abs(now - checked[address]) for address in addresses & checked.keys()}
    stale = sorted(
        (address for address in ages if ages[address] >= max_age), key=lambda address: -ages[address]
    )
    return [*addresses - checked.keys(), *stale[:most]]


def refresh(installation: Installation) -> None:
    """The daemon's job: look up every alias and every address that has had mail, and forget the rest."""
    store, settings = installation.store, installation.settings
    try:
        directory, checked = _directory(installation), store.people.checked()
        wanted = directory.known_addresses() | store.people.with_held_mail()
        wanted |= {name for name, owners in settings.aliases.items() if "@" in name and len(owners) > 1}
        wanted |= {owner for owner in store.people.in_history() if domain_of(owner) in settings.domains}
        store.people.remember(
            directory.ownership(_due(wanted, checked, 0, _RENEWED_BY_JOB)), checked.keys() - wanted
        )
    except MapError as error:
        _alert(installation, error)
    sync_rules(settings, store)


def check(installation: Installation) -> list[str]:
    """The maps that are read. Raises if one of them cannot be."""
    settings = installation.settings
    if postfix := Postfix.of(settings):
        postfix.expand([f"postmaster@{domain}" for domain in settings.domains])
    return [*postfix.virtual_maps, *postfix.alias_maps] if postfix else []


def hand_over(installation: Installation, leaver: str, successor: str) -> Handover:
    """Give the successor the leaver's held mail and list entries. The successor's own entries prevail."""
    store, policy = installation.store, installation.policy
    leaver, heir = plain(checked_address(leaver)), person_of(installation, checked_address(successor))
    if heir is None:
        raise HamgateError(f"{one_line(successor)} is not one person's mailbox at one of `domains`")
    if leaver == heir:
        raise HamgateError("the leaver and the successor are the same person")
    catch_up(installation)
    mailboxes = store.people.mailboxes(leaver, alone=True)
    own = policy.entries(heir)
    entries = {pattern: kind for pattern, kind in policy.entries(leaver).items() if pattern not in own}
    store.rules.move_entries(leaver, heir, entries)
    sync_rules(installation.settings, store)
    return Handover(store.quarantine.hand_over(mailboxes, heir), len(entries), heir)
