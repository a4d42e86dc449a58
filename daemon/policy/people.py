"""Who reads the mail for an address, by the `aliases` setting and then by the mail server's own maps.

A person is an address at one of the site's domains that has a mailbox of its own, and whose mail goes to
nobody outside the site. Only a person may be sent a token or a link.
"""

import re
from collections.abc import Collection

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of, owner_of, plain
from hamgate.daemon.policy.postfix import PROGRAM, Postfix
from hamgate.daemon.store.people import Ownership

# Postfix may route a local part with %, ! or a second @ onward, and postmap cannot be asked about a space.
_PLAIN = re.compile(r"[^\s%!@]+@[^@]+")


class Directory:
    """One round of look-ups. It blocks, and raises MapError if the mail server's maps cannot be read."""

    def __init__(self, settings: Settings, postfix: Postfix | None) -> None:
        self._domains, self._aliases, self._postfix = settings.domains, settings.aliases, postfix
        self._names: dict[str, str | None] = {}

    def known_addresses(self) -> set[str]:
        """Aliases that can be known before any mail comes for them. `@domain` stands for a catch-all."""
        listed, complete = self._postfix.listed if self._postfix else (set[str](), False)
        ours = {owner_of(address, self._aliases) for address in listed if domain_of(address) in self._domains}
        return ours | {f"@{domain}" for domain in self._domains if complete}

    def ownership(self, addresses: Collection[str]) -> dict[str, Ownership]:
        members = {address: self._members(address) for address in addresses}
        ends = self._expand({member for group in members.values() for member in group})
        readers = {
            address: {
                self._name_of(mailbox, member) or mailbox for member in group for mailbox in ends[member]
            }
            for address, group in members.items()
        }
        people = self._people({name for names in readers.values() for name in names})
        return {
            address: Ownership(tuple(sorted(names & people)), len(names) > 1)
            for address, names in readers.items()
        }

    def _members(self, address: str) -> set[str]:
        """The address itself, or the owners that the config gives it."""
        members, seen, waiting = set(), set(), [owner_of(address, self._aliases)]
        while waiting:
            seen.add(name := waiting.pop())
            owners = self._aliases.get(name) or self._aliases.get(domain_of(name), ())
            targets = {owner_of(owner, self._aliases) for owner in owners} if len(owners) > 1 else {name}
            members |= targets & {name}
            waiting += targets - seen
        return members

    def _expand(self, addresses: Collection[str]) -> dict[str, frozenset[str]]:
        ends = {address: frozenset([address]) for address in addresses}
        if self._postfix:
            ends |= self._postfix.expand([address for address in addresses if "@" in address])
        return ends

    def _is_ours(self, address: str) -> bool:
        return bool(_PLAIN.fullmatch(address)) and domain_of(address) in self._domains

    def _name_of(self, mailbox: str, asked: str) -> str | None:
        """The address by which a mailbox is known here, or None if it is outside the site."""
        if "@" in mailbox:
            return name if self._is_ours(name := owner_of(mailbox, self._aliases)) else None
        if not self._postfix or mailbox in (PROGRAM, ""):
            return None
        if mailbox not in self._names:
            self._names[mailbox] = self._name_of_user(mailbox, self._postfix)
        alone = self._is_ours(asked) and self._expand([asked])[asked] == {mailbox}
        return self._names[mailbox] or (asked if alone else None)

    def _name_of_user(self, user: str, postfix: Postfix) -> str | None:
        """A user of the mail server's machine has their own name at one of our domains, or else an alias."""
        alike = self._expand([plain(f"{user}@{domain}") for domain in self._domains])
        names = [address for address, ends in alike.items() if user in ends]
        if not names:
            listed = self._expand(sorted(filter(self._is_ours, postfix.listed[0])))
            names = [address for address, ends in listed.items() if ends == {user}]
        return owner_of(names[0], self._aliases) if names else None

    def _people(self, names: set[str]) -> set[str]:
        ends = self._expand(set(filter(self._is_ours, names)))
        reached = {name: {self._name_of(mailbox, name) for mailbox in ends[name]} for name in ends}
        return {name for name, readers in reached.items() if name in readers and None not in readers}
