"""Remove one person from the installation: what is theirs, what they sent, and what was learned from it.

A person is an address with its plus tags and the aliases that nobody else reads. Stored mail is decoded
before it is searched. Every place where the address may remain is reported.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hamgate.daemon.actions import labels, people
from hamgate.daemon.admin import backup
from hamgate.daemon.core.addresses import plain
from hamgate.daemon.installation import Installation
from hamgate.daemon.store import erasure
from hamgate.features.decoding import decode_words, to_text
from hamgate.features.mime import read_parts

_AT_SIGN = r"(?:@|%40|&#64;|&#x40;)"
_ENCODED = re.compile(r"base64|quoted-printable|=\?")
_MAX_PARTS, _MAX_DEPTH = 10_000, 5
_KEPT = {
    "bodies": "held messages of other people are from the address or name it",
    "inbox": "messages from other people to the bot name the address",
    "list_entries": "allow or block entries of other people name the address",
    "site_rules": "rules name the address",
}


class Erasure(NamedTuple):
    """What was erased, or would be."""

    person: str
    rows: dict[str, int]
    """The number of rows in each table."""
    kept: list[str]
    """Where the address remains."""


class _Person:
    """Recognises one person's addresses, alone and within text or mail."""

    def __init__(self, installation: Installation, address: str) -> None:
        self._owner_of: Callable[[str], str] = installation.policy.owner
        self.address, self.alias_of = self._owner_of(address), ""
        if self.address.rpartition("@")[0] != plain(address).rpartition("@")[0]:
            # This may be a leaver whose mail now goes to a successor, who must not be erased with them.
            self.address, self.alias_of, self._owner_of = plain(address), self.address, plain
        local, aliases = self.address.rpartition("@")[0], installation.settings.aliases
        candidates = [self.address, *(name if "@" in name else f"{local}@{name}" for name in aliases)]
        self._mailboxes = set(installation.store.people.mailboxes(self.address, alone=True))
        self.addresses = sorted({*self._mailboxes, *filter(self.has, candidates)})
        parts = [name.rpartition("@") for name in self.addresses]
        forms = (
            rf"{re.escape(user)}(?:\+[^\s@<>]{{0,64}})?{_AT_SIGN}{re.escape(domain)}"
            for user, _, domain in parts
        )
        self._users = {user for user, _, _ in parts}
        self._mention = re.compile(rf"(?<![\w.+-])(?:{'|'.join(forms)})(?![\w-]|\.\w)", re.ASCII)

    def has(self, address: str | None) -> bool:
        return address is not None and self._owner_of(address) in self._mailboxes

    def is_named_in(self, value: bytes | str, depth: int = 0) -> bool:
        """Bytes are also read as a message, with its header words and its parts decoded."""
        text = (value if isinstance(value, str) else value.decode(errors="replace")).lower()
        if any(user in text for user in self._users) and self._mention.search(text):
            return True
        if isinstance(value, str) or depth == _MAX_DEPTH or not _ENCODED.search(text):
            return False
        for part in read_parts(value, limit=_MAX_PARTS):
            decoded: list[bytes | str] = [decode_words(part.header)]
            if part.is_encoded and not part.children:
                decoded.append(data := part.data())
                decoded += [to_text(data, charset)] if (charset := part.parameter("charset")) else []
            if any(self.is_named_in(each, depth + 1) for each in decoded):
                return True
        return False


def erase(installation: Installation, address: str, *, dry_run: bool = False) -> Erasure:
    """This is safe beside a running daemon, and can be run again if it is interrupted."""
    person = _Person(installation, people.checked_address(address))
    traces = erasure.find(installation.store.database, person)
    if not dry_run:
        _remove(installation, person, traces.keys)
    kept = [f"{count} {_KEPT[table]}" for table, count in traces.kept.items()]
    if person.alias_of:
        kept.append(f"the address is an alias of {person.alias_of}, who is not erased unless you name them")
    rows = {table: len(keys) for table, keys in traces.keys.items()}
    return Erasure(person.address, rows, [*kept, *_files_kept(installation, person)])


def _remove(installation: Installation, person: _Person, keys: dict[str, list[erasure.Key]]) -> None:
    """Labels go before their samples, so that a second run finds what a first one left."""
    store, learned = installation.store, {name: keys.get(name, []) for name in ("labels", "samples")}
    erasure.delete(store.database, {name: rows for name, rows in keys.items() if name not in learned})
    labels.erase(installation, [name for (name,) in learned["labels"]], traffic="traffic" in keys)
    erasure.delete(store.database, learned)
    for address in person.addresses:
        store.correspondents.erase(address)
        store.reputation.erase(address)
    installation.sync()
    backup.remove_unfinished(installation)
    installation.settings.live_model_file.with_suffix(".damaged").unlink(missing_ok=True)
    erasure.empty_log(store.database)


def _files_kept(installation: Installation, person: _Person) -> list[str]:
    settings, config = installation.settings, installation.config
    kept = [f"{config.path} names the address"] * person.is_named_in(config.text)
    for pattern in "before-restore-*.db", "before-restore-*.db-wal", "*.db.moved":
        kept += [
            f"{file} is an earlier store, which is not searched" for file in settings.state_dir.glob(pattern)
        ]
    if settings.database and settings.sqlite_file.exists():
        kept.append(f"{settings.sqlite_file} is an earlier store, which is not searched")
    kept += [
        f"{path} is an unfinished copy, which is not searched" for path in backup.unfinished(installation)
    ]
    maildir = Path(settings.hop.endpoint.host) if settings.hop.protocol == "maildir" else None
    if maildir and any(maildir.glob("*/*")):
        kept.append(f"{maildir} holds delivered mail, which is not searched")
    return kept
