"""Google Takeout puts all of a mailbox in one mbox, and names each message's folders in X-Gmail-Labels."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from hamgate.daemon.sources import paths
from hamgate.daemon.sources.folders import FolderNames, Kind
from hamgate.daemon.sources.found import Found
from hamgate.features.decoding import decode_words
from hamgate.features.headers import first, split_fields
from hamgate.features.mime import read_header

_PRECEDENCE = (Kind.TRASH, Kind.DRAFTS, Kind.JUNK, Kind.DOUBTFUL, Kind.SENT, Kind.INBOX, Kind.HAM, Kind.OTHER)


@dataclass(frozen=True)
class TakeoutFolder:
    """The messages in a Takeout mbox whose labels make them one kind of mail."""

    file: str
    kind: Kind
    messages: int
    names: FolderNames

    @property
    def place(self) -> str:
        return f"{self.file} ({self.kind})"

    def count(self) -> int:
        return self.messages

    def read(self, skip: int = 0) -> Iterator[Found]:
        mine = (found for found in paths.read_or_skip(self.file) if _kind(found, self.names) is self.kind)
        return islice(mine, skip, None)


def takeout_folders(file: str, names: FolderNames) -> list[TakeoutFolder]:
    """Return nothing if this is an ordinary mbox."""
    if b"\nX-Gmail-Labels:" not in paths.start_of(file):
        return []
    counts = Counter(_kind(found, names) for found in paths.read_or_skip(file))
    return [TakeoutFolder(file, kind, counts[kind], names) for kind in _PRECEDENCE if kind in counts]


def _kind(found: Found, names: FolderNames) -> Kind:
    labels = decode_words(first(split_fields(read_header(found.raw)[0]), "x-gmail-labels"))
    return min((names.kind(label.strip('" ')) for label in labels.split(",")), key=_PRECEDENCE.index)
