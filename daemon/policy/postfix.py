"""Follow addresses through Postfix's alias maps, as virtual(5) and aliases(5) describe.

`postconf` names the maps and `postmap` reads them, so files, LDAP and SQL all work. Each step runs a program
and may wait for a server, so this is never called on the mail path. Any failure is a MapError.
"""

import os
import re
from collections.abc import Collection
from email.utils import getaddresses
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of, plain
from hamgate.daemon.policy.postmap import MapError, Tables, find_program, items_of, lines_of

PROGRAM = "|"
"""Stands for a program or a file that an alias delivers to. Who reads that is not known."""
MAX_DEPTH = 30
_PARAMETERS = ("virtual_alias_maps", "alias_maps", "mydestination", "myorigin", "recipient_delimiter")
_FILE_TYPES = ("btree:", "cdb:", "dbm:", "hash:", "inline:", "lmdb:", "sdbm:", "texthash:")
_PATTERN_TYPES = ("pcre:", "regexp:", "socketmap:", "static:", "tcp:")  # These get only whole addresses.


class Postfix:
    """One Postfix instance. It remembers its answers, so make a new one to see changes.

    A mailbox is given as an address, or as a bare name if it is a user of the mail server's own machine.
    """

    def __init__(self, folder: Path | None) -> None:
        self._tables = Tables(folder)
        virtual, local, self._destinations, origin, self._delimiters = self._tables.settings(*_PARAMETERS)
        self.virtual_maps, self.alias_maps = items_of(virtual), items_of(local)
        self._origin = "".join(lines_of(origin)[:1] if origin.startswith("/") else origin).strip().lower()
        self._local: dict[str, bool] = {}
        self._steps: dict[str, list[str]] = {}

    @classmethod
    def of(cls, settings: Settings) -> "Postfix | None":
        """The instance that `people.postfix` names, if any."""
        if (folder := settings.people.postfix) != "auto":
            return cls(Path(folder)) if folder else None
        if settings.hop.protocol == "maildir" or not find_program("postconf"):
            return None
        try:
            return cls(None)
        except MapError as error:
            if "main.cf: No such file" in str(error):  # Postfix is installed, but has never been set up.
                return None
            raise

    def _user(self, name: str) -> str:
        """The local part, without any extension after one of `recipient_delimiter`."""
        local = name.rsplit("@", 1)[0]
        return "".join(takewhile(lambda character: character not in self._delimiters, local)) or local

    def _is_extended(self, name: str) -> bool:
        return self._user(name) != name.rsplit("@", 1)[0]

    def _is_local(self, domain: str) -> bool:
        if domain not in self._local:
            given = items_of(self._destinations)
            items = [
                one
                for item in given
                for one in (items_of(" ".join(lines_of(item))) if item[0] == "/" else [item])
            ]
            self._local[domain] = any(
                self._tables.look_up(item, [domain]) if ":" in item else item.lower() == domain
                for item in items
            )
        return self._local[domain]

    @cached_property
    def listed(self) -> tuple[set[str], bool]:
        """The addresses in the virtual maps that can be listed, and whether all the maps could be."""
        addresses, complete = set(), all(table.startswith(_FILE_TYPES) for table in self.virtual_maps)
        for table in self.virtual_maps:
            try:
                keys = self._tables.all_keys(table) if table.startswith(_FILE_TYPES) else []
            except MapError:  # Some builds can look a key up in a cdb file, but not list it.
                keys, complete = [], False
            addresses |= {plain(key) for key in keys if "@" in key[1:]}
        return addresses, complete

    def expand(self, addresses: Collection[str]) -> dict[str, frozenset[str]]:
        """The mailboxes in which each address's mail ends up. All are looked up together, by level."""
        level = set(addresses) - self._steps.keys()
        for _ in range(MAX_DEPTH):
            if not level:
                return {address: self._ends(address) for address in addresses}
            steps = self._virtual({name for name in level if "@" in name})
            steps |= self._aliases({name for name in level if "@" not in name})
            self._steps |= steps
            level = {target for targets in steps.values() for target in targets} - self._steps.keys()
        raise MapError(f"Postfix's aliases are nested more than {MAX_DEPTH} deep")

    def _ends(self, address: str) -> frozenset[str]:
        seen, waiting = {address}, [address]
        while waiting:
            new = set(self._steps[waiting.pop()]) - seen
            seen |= new
            waiting += new
        return frozenset(name for name in seen if name in self._steps[name])

    def _virtual(self, addresses: set[str]) -> dict[str, list[str]]:
        """The next step from each address. One that is a mailbox leads to itself."""
        found: dict[str, str] = {}
        own = {one for one in addresses if domain_of(one) == self._origin or self._is_local(domain_of(one))}
        for whole, keys in (
            (True, {one: one for one in addresses}),
            (
                False,
                {one: f"{self._user(one)}@{domain_of(one)}" for one in addresses if self._is_extended(one)},
            ),
            (False, {one: one.rpartition("@")[0] for one in own}),
            (False, {one: self._user(one) for one in own if self._is_extended(one)}),
            (False, {one: f"@{domain_of(one)}" for one in addresses}),
        ):
            tables = [table for table in self.virtual_maps if whole or not table.startswith(_PATTERN_TYPES)]
            found = self._tables.first_found(tables, keys, found)
        steps = {}
        for address in addresses:
            value = found.get(address, "")
            value = address.rpartition("@")[0] + value if value.startswith("@") else value
            targets = self._addresses(value) if value else [address]
            steps[address] = [self._delivered(one) if one == address else one for one in targets]
        return steps

    def _aliases(self, names: set[str]) -> dict[str, list[str]]:
        found: dict[str, str] = {}
        for keys in (
            {one: one for one in names - {PROGRAM}},
            {one: self._user(one) for one in names if self._is_extended(one)},
        ):
            found = self._tables.first_found(self.alias_maps, keys, found)
        return {name: self._alias_targets(found[name]) if name in found else [name] for name in names}

    def _alias_targets(self, value: str, depth: int = 0) -> list[str]:
        targets = []
        for item in re.findall(r'(?:"[^"]*"|[^,"])+', value):
            item = item.strip().lstrip("\\")
            if (bare := item.strip('"')).lower().startswith(":include:") and depth < MAX_DEPTH:
                targets += self._alias_targets(",".join(lines_of(bare[9:].strip())), depth + 1)
            elif not bare.startswith(("|", "/", ":")):
                targets += map(self._delivered, self._addresses(item))
            elif bare != os.devnull:
                targets.append(PROGRAM)
        return targets

    def _addresses(self, value: str) -> list[str]:
        """Postfix takes white space between addresses as it does a comma."""
        value = value if re.search('["<(]', value) else ",".join(value.replace(",", " ").split())
        names = [address for _, address in getaddresses([value]) if address]
        return [plain(name if "@" in name else f"{name}@{self._origin}") for name in names]

    def _delivered(self, address: str) -> str:
        return address.rpartition("@")[0] if self._is_local(domain_of(address)) else address
