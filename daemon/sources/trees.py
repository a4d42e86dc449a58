"""Find the mail folders below a path, and the name that each has in its owner's mailbox.

It knows Maildir++, Maildirs nested as plain folders, folders of mboxes (Dovecot, Thunderbird, Apple
Mail) and folders of message files, for one person or a whole server. Folders above a mailbox are no
part of a name, so the Inbox of a user called "spam" is still an Inbox.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from imapclient import imap_utf7

from hamgate.daemon.sources import maildir, paths
from hamgate.daemon.sources.folders import FolderNames, Kind, Parts
from hamgate.daemon.sources.found import Found, SourceError, reading
from hamgate.daemon.sources.takeout import TakeoutFolder, takeout_folders

_SUFFIX = re.compile(r"(\.(sbd|mbox|mbx))?(\.(gz|bz2|xz))?$", re.IGNORECASE)
_ENCODED = re.compile(r"(?:[ -%'-~]|&[A-Za-z0-9+,]*-)+")  # RFC 3501, 5.1.3


@dataclass(frozen=True)
class LocalFolder:
    """A Maildir, an mbox, or a folder of message files."""

    place: str
    kind: Kind
    files: tuple[str, ...] = ()
    """Its message files. Without any, `place` is a Maildir or an mbox."""

    def count(self) -> int:
        if self.files:
            return len(self.files)
        if os.path.isdir(self.place):
            return len(maildir.message_files(self.place))
        return sum(1 for _ in self.read())

    def read(self, skip: int = 0) -> Iterator[Found]:
        """Each message after the first `skip`, which as a rule are the oldest."""
        if self.files:
            return chain.from_iterable(map(paths.read_or_skip, self.files[skip:]))
        if os.path.isdir(self.place):
            return chain.from_iterable(map(paths.read_maildir_file, maildir.message_files(self.place)[skip:]))
        return islice(paths.read_or_skip(self.place), skip, None)


Folder = LocalFolder | TakeoutFolder


def find_folders(path: str, names: FolderNames) -> Sequence[Folder]:
    """Raises `SourceError` if the path is missing or unreadable, or has no mail folder."""
    with reading(path):
        name = _name(path)
        if not os.path.isdir(path):
            os.stat(path)
            found = _mbox_folders(path, name, names) if os.path.isfile(path) else []
        else:
            kind = Kind.OTHER if _holds_mailbox(path, names) else names.kind(name)
            parts = None if kind is Kind.OTHER else (name,)
            found = list(_walk(path, parts, names, (), kind in (Kind.OTHER, Kind.DOUBTFUL)))
    if not found:
        raise SourceError(f"{path} has no Maildir, mbox or .eml files; read other formats over IMAP")
    return found


def _walk(
    path: str, parts: Parts | None, names: FolderNames, above: Parts, outside: bool
) -> Iterator[Folder]:
    """`parts` is the folder's name so far, if it has one. While `outside`, a mailbox may yet start below."""
    if (real := os.path.realpath(path)) in above:
        return
    if _is_maildir_root(path) or (outside and _holds_mailbox(path, names)):
        parts, outside = (), False
    children = _children(path)
    if maildir.is_maildir(path):
        parts, outside = parts or (), False
        yield LocalFolder(path, names.kind("/".join(parts) or "INBOX"))
    else:
        files = [child for child in children if os.path.isfile(child) and paths.is_mail(child)]
        mboxes, name = dict.fromkeys(filter(paths.is_mbox, files)), "/".join(parts or ())
        if messages := tuple(file for file in files if file not in mboxes):
            yield LocalFolder(path, names.kind(name) if name else Kind.DOUBTFUL, messages)
        for file in mboxes:
            exported = parts and os.path.basename(file) == "mbox"  # Apple Mail writes Junk.mbox/mbox.
            yield from _mbox_folders(
                file, name if exported else "/".join([*(parts or ()), _name(file)]), names
            )
    for child in filter(os.path.isdir, children):
        yield from _walk(
            child, None if parts is None else (*parts, _name(child)), names, (*above, real), outside
        )


def _mbox_folders(file: str, name: str, names: FolderNames) -> Sequence[Folder]:
    kind = names.kind(name)
    by_label = takeout_folders(file, names) if kind in (Kind.OTHER, Kind.DOUBTFUL) else []
    return by_label or [LocalFolder(file, kind)]


def _children(path: str) -> list[str]:
    """Without hidden entries, unless they are Maildirs, and without a Maildir's own three folders."""
    own = ("cur", "new", "tmp") if maildir.is_maildir(path) else ()
    entries = ((name, os.path.join(path, name)) for name in sorted(os.listdir(path)) if name not in own)
    return [child for name, child in entries if not name.startswith(".") or maildir.is_maildir(child)]


def _is_maildir_root(path: str) -> bool:
    if not maildir.is_maildir(path):
        return False
    dotted = any(os.path.basename(child).startswith(".") for child in _children(path))
    return dotted or _name(path).lower() == "maildir"


def _holds_mailbox(path: str, names: FolderNames) -> bool:
    """Whether the entries here are one person's folders, rather than people or domains."""
    children = _children(path)
    homes = (home for child in children for home in (child, os.path.join(child, "Maildir")))
    kinds = {names.kind(_name(child)) for child in children}
    if Kind.INBOX in kinds:
        return True
    return bool(kinds & {Kind.JUNK, Kind.HAM, Kind.SENT, Kind.TRASH}) and not any(
        map(_is_maildir_root, homes)
    )


def _name(path: str) -> str:
    name = os.path.basename(os.path.abspath(path))
    name = name[1:] if name.startswith(".") else _SUFFIX.sub("", name)
    if _ENCODED.fullmatch(name):
        with suppress(UnicodeDecodeError):
            return str(imap_utf7.decode(name.encode()))
    return name
