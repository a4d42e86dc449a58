"""Label the mail that a site already has, by the folders that it is in.

Folders on disk are taught together, so that their ham and spam fall into one order of arrival. An IMAP
account is taught in rounds that take a share of every folder, and its positions are saved only after
a round's labels are: an interrupted import repeats at most one round and skips nothing.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hamgate.daemon.sources.folders import FolderNames, Kind, folder_label
from hamgate.daemon.sources.found import Found
from hamgate.daemon.sources.imap import Connection, Position, RemoteFolder
from hamgate.daemon.sources.trees import LocalFolder

if TYPE_CHECKING:
    pass
from hamgate.daemon.installation import Installation

ROUND = 1000
MARKS = "import:"
Item = tuple[Found, bool]


@dataclass
class Line:
    """What became of a folder. One without a label is not opened, so it has no count."""

    place: str
    kind: Kind
    spam: bool | None
    messages: int | None = None


@dataclass
class Importer:
    names: FolderNames
    installation: Installation | None
    """None for a dry run."""
    saved: dict[str, str]
    """The store's texts under `MARKS`."""
    progress: Callable[[Iterable[Item], str, int], Iterator[Item]]
    inbox: bool = False
    reporter: str = ""
    lines: list[Line] = field(default_factory=list)
    read: int = 0
    new: int = 0

    def take_local(self, folders: Iterable[LocalFolder]) -> None:
        chosen, total = [], 0
        for folder in folders:
            line = self._line(folder.place, folder.name)
            if line.spam is not None:
                line.messages = folder.count()
                total += line.messages
                chosen.append((folder, line.spam))
        chosen.sort(key=lambda pair: not pair[1])  # Ham last, so that it wins if a message is in both.
        if self.installation and total:
            items = ((found, spam) for folder, spam in chosen for found in folder.read())
            self._teach(self.installation, self.progress(items, "Importing", total))

    def take_remote(self, connection: Connection) -> None:
        chosen: list[tuple[RemoteFolder, bool, list[Position]]] = []
        for folder in connection.folders():
            line = self._line(folder.place, folder.name, folder.flags)
            if line.spam is not None:
                waiting = connection.waiting(folder, self._position(folder, line.spam))
                line.messages = len(waiting)
                chosen.append((folder, line.spam, waiting))
        if not self.installation:
            return
        chosen.sort(key=lambda entry: not entry[1])
        rounds = math.ceil(sum(len(waiting) for *_, waiting in chosen) / ROUND)
        for turn in range(rounds):
            shares = [
                (folder, spam, share)
                for folder, spam, waiting in chosen
                if (share := waiting[len(waiting) * turn // rounds : len(waiting) * (turn + 1) // rounds])
            ]
            items = (
                (found, spam) for folder, spam, share in shares for found in connection.read(folder, share)
            )
            total = sum(len(share) for *_, share in shares)
            self._teach(
                self.installation, self.progress(items, f"Importing part {turn + 1} of {rounds}", total)
            )
            for folder, spam, share in shares:
                validity, uid = share[-1]
                self.installation.store.shared.set_text(MARKS + folder.place, f"{spam:d} {validity} {uid}")

    def _line(self, place: str, name: str, flags: tuple[str, ...] = ()) -> Line:
        spam = folder_label(name, self.names, flags, inbox=self.inbox)
        self.lines.append(Line(place, self.names.kind(name, flags), spam))
        return self.lines[-1]

    def _position(self, folder: RemoteFolder, spam: bool) -> Position:
        """A folder whose label has changed since is read again."""
        label, validity, uid = map(int, self.saved.get(folder.place, "0 0 0").split())
        return Position(validity, uid) if label == spam else Position()

    def _teach(self, installation: Installation, items: Iterable[Item]) -> None:
        taught = installation.teach(items, self.reporter, sync=False)
        self.read += taught.read
        self.new += taught.new
