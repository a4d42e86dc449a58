"""Learn from the mail that a site already has, going by the folders that it is in.

Junk is spam, and Sent and Archive are ham. The Inbox and people's own folders may hold missed spam, so
their newest mail is only presumed to be ham, like delivered mail that nobody reports.

Folders on disk are learned together, so that their ham and spam fall into one order of arrival. An IMAP
account is learned in rounds that take a share of every folder, and its positions are saved only after a
round's labels are. An interrupted import therefore repeats at most one round, and skips nothing.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from hamgate.daemon.checks.correspondents import remember_sent
from hamgate.daemon.core.stamp import header_end
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.sources.folders import FolderNames, Kind
from hamgate.daemon.sources.found import Found
from hamgate.daemon.sources.imap import Connection, Position
from hamgate.daemon.sources.trees import Folder

ROUND = 1000
_POSITIONS = "import:"
_LABELS = {Kind.JUNK: True, Kind.HAM: False, Kind.SENT: False}
_PRESUMED = 2  # A saved position starts with this, or with 1 for spam or 0 for ham.


@dataclass
class FolderReport:
    """What becomes of one folder. A folder that is skipped is not opened, so it has no count."""

    place: str
    kind: Kind
    spam: bool | None
    """The label that its messages get, if they get one."""
    presumed: bool
    """Whether its messages are presumed to be ham, without a label."""
    messages: int | None = None

    @property
    def taken(self) -> bool:
        return self.presumed or self.spam is not None


@dataclass
class Importer:
    """One run of `hamgate import`, with its totals."""

    names: FolderNames
    installation: Installation | None
    """This is None for a dry run."""
    positions: Mapping[str, str]
    """Where earlier runs stopped in each IMAP folder, from `saved_positions`."""
    progress: Callable[[Iterable[Lesson], str, int], Iterator[Lesson]]
    most_presumed: int
    inbox_is_ham: bool = False
    reporter: str = ""
    reports: list[FolderReport] = field(default_factory=list)
    read: int = 0
    new: int = 0
    presumed: int = 0

    def take_local(self, folders: Iterable[Folder]) -> None:
        reported = [(self._report(folder.place, folder.kind), folder) for folder in folders]
        chosen = [(report, folder, folder.count()) for report, folder in reported if report.taken]
        self._share_out([(report, count) for report, _, count in chosen])
        chosen.sort(key=lambda entry: not entry[0].spam)  # Ham goes last, and wins if a message is in both.
        lessons = (
            self._lesson(found, report)
            for report, folder, count in chosen
            for found in folder.read(skip=count - (report.messages or 0))
        )
        self._learn(lessons, "Importing", sum(report.messages or 0 for report, _, _ in chosen))

    def take_remote(self, connection: Connection) -> None:
        chosen = []
        for folder in connection.folders():
            report = self._report(folder.place, self.names.kind(folder.name, folder.flags))
            if report.taken:
                chosen.append((report, folder, connection.waiting(folder, self._position(report))))
        self._share_out([(report, len(waiting)) for report, _, waiting in chosen])
        if not self.installation:
            return
        chosen.sort(key=lambda entry: not entry[0].spam)
        for report, _, waiting in chosen:
            del waiting[: len(waiting) - (report.messages or 0)]
        rounds = math.ceil(sum(len(waiting) for *_, waiting in chosen) / ROUND)
        for number in range(rounds):
            shares = [
                (report, folder, share)
                for report, folder, waiting in chosen
                if (share := waiting[len(waiting) * number // rounds : len(waiting) * (number + 1) // rounds])
            ]
            lessons = (
                self._lesson(found, report)
                for report, folder, share in shares
                for found in connection.read(folder, share)
            )
            self._learn(lessons, f"Importing part {number + 1} of {rounds}", sum(len(s) for *_, s in shares))
            for report, _, share in shares:
                position = f"{_use_of(report)} {share[-1].validity} {share[-1].uid}"
                self.installation.store.shared.set_text(_POSITIONS + report.place, position)

    def _report(self, place: str, kind: Kind) -> FolderReport:
        spam = False if kind is Kind.INBOX and self.inbox_is_ham else _LABELS.get(kind)
        self.reports.append(
            FolderReport(place, kind, spam, spam is None and kind in (Kind.INBOX, Kind.OTHER))
        )
        return self.reports[-1]

    def _share_out(self, counts: list[tuple[FolderReport, int]]) -> None:
        """Only so much presumed ham is kept, so each such folder gives its share and the rest is not read."""
        part = min(self.most_presumed / max(sum(count for report, count in counts if report.presumed), 1), 1)
        for report, count in counts:
            report.messages = math.ceil(count * part) if report.presumed else count

    def _lesson(self, found: Found, report: FolderReport) -> Lesson:
        lesson = Lesson(found.raw, bool(report.spam), found.arrived, owner=self.reporter)
        return lesson._replace(outgoing=report.kind is Kind.SENT, presumed=report.presumed)

    def _position(self, report: FolderReport) -> Position:
        """A folder that is taken in another way than last time is read again."""
        use, validity, uid = map(int, self.positions.get(report.place, "0 0 0").split())
        return Position(validity, uid) if use == _use_of(report) else Position()

    def _learn(self, lessons: Iterable[Lesson], description: str, total: int) -> None:
        if self.installation and total:
            lessons = _noting_correspondents(self.installation, lessons)
            taught = self.installation.learn(
                self.progress(lessons, description, total), self.reporter, sync=False
            )
            self.read += taught.read
            self.new += taught.new
            self.presumed += taught.presumed


def saved_positions(installation: Installation) -> dict[str, str]:
    return installation.store.shared.texts(_POSITIONS)


def _noting_correspondents(installation: Installation, lessons: Iterable[Lesson]) -> Iterator[Lesson]:
    """Pass the lessons on, and remember whom the sent mail among them was written to."""
    headers: list[bytes] = []
    for lesson in lessons:
        yield lesson
        if lesson.outgoing:
            headers.append(lesson.raw[: header_end(lesson.raw)])
        if len(headers) == ROUND:
            remember_sent(installation.store, installation.settings, headers)
            headers.clear()
    remember_sent(installation.store, installation.settings, headers)


def _use_of(report: FolderReport) -> int:
    return _PRESUMED if report.spam is None else int(report.spam)
