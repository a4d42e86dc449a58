"""Turn messages into labelled samples or presumed ham in the store, and stored samples into the model's."""

import hashlib
import heapq
import hmac
import logging
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from hamgate.daemon.checks.reputation import note_label
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import named_in_to
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.learning.traffic import describe, expire_traffic
from hamgate.daemon.sources.wrappers import original_of
from hamgate.daemon.store import Store
from hamgate.daemon.store.labels import Label, StoredSample, Verdict
from hamgate.daemon.store.traffic import Seen
from hamgate.features import NO_FINDINGS, Findings, arrival_time, excerpt, fingerprint, parse
from hamgate.features.headers import first, split_fields
from hamgate.features.mime import read_header
from hamgate.models import Sample
from hamgate.models.columns import encode
from hamgate.models.sample import Example, example_of

log = logging.getLogger(__name__)

OWN_HEADER = "X-Hamgate-Bot"
_BATCH = 200
_STAMPED_ID = re.compile(r"\bid=([0-9a-f]+)")


class Lesson(NamedTuple):
    """A message to learn from."""

    raw: bytes
    spam: bool
    arrived: float | None = None
    sender: str | None = None
    """The envelope's, if it is known."""
    owner: str = ""
    findings: Findings = NO_FINDINGS
    outgoing: bool = False
    """Whether one of the site's own people sent it."""
    presumed: bool = False
    """Whether it is ham only in that nobody reported it. It then joins the traffic sample, with no label."""
    message: str = ""
    """Its id in the history, if that is known."""


class Taught(NamedTuple):
    """What became of some lessons."""

    read: int
    new: int
    """How many labels were stored. Repeats and our own mail are not."""
    ids: list[int]
    presumed: int = 0
    """How many messages were kept as presumed ham."""


def own_mark(store: Store, message_id: str) -> str:
    """The value of OWN_HEADER on mail that we write. It keeps that mail out of training, and no more."""
    secret = store.shared.secret("site").encode()
    return hmac.new(secret, message_id.strip("<> ").encode(errors="replace"), hashlib.sha256).hexdigest()[:32]


def fingerprint_of(settings: Settings, raw: bytes) -> str:
    """The name under which a message is stored when it is labelled."""
    return fingerprint(excerpt(original_of(raw)), settings.context())


def store_lessons(settings: Settings, store: Store, lessons: Iterable[Lesson], reporter: str) -> Taught:
    """Label in order of arrival, so that the model learns ham and spam mixed, as they came.

    If reading the lessons fails part-way, nothing is labelled. A message given twice takes its last label,
    and one that cannot be parsed is skipped.
    """
    intake, read = _Intake(settings, store), 0
    for read, lesson in enumerate(lessons, 1):
        try:
            intake.take(lesson)
        except HamgateError:
            raise
        except Exception as error:
            log.warning("message %d could not be read, and is skipped: %r", read, error)
    ids, presumed = intake.finish(reporter)
    return Taught(read, len(ids), ids, presumed)


class _Intake:
    """Lessons on their way into the store. Only a batch of the messages is in memory at a time."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store, self._now = settings, store, time.time()
        self._bot = settings.bot.addresses(settings.domains)
        self._verdicts: dict[str, tuple[float, Verdict]] = {}
        self._batch: list[StoredSample] = []
        self._presumed: list[tuple[float, Seen]] = []  # A heap, with the oldest message first.

    def take(self, lesson: Lesson) -> None:
        raw = excerpt(original_of(lesson.raw))
        fields = split_fields(read_header(raw)[0])
        if self._is_bots_mail(fields, lesson.spam):
            return
        name, arrived = fingerprint(raw, self._settings.context()), arrival_time(raw) or lesson.arrived
        lesson = lesson._replace(raw=raw)
        arrived = min(arrived or self._now, self._now)
        if lesson.presumed:
            self._presume(name, arrived, lesson)
        else:
            self._label(name, arrived, self._as_it_arrived(lesson, fields))

    def _is_bots_mail(self, fields: dict[str, list[str]], spam: bool) -> bool:
        """The bot's letters quote spam, and so do people's reports and replies in their Sent folders."""
        mark = first(fields, OWN_HEADER.lower()).strip()
        if mark and mark == own_mark(self._store, first(fields, "message-id")):
            return True
        return bool(not spam and self._bot and self._bot & named_in_to(fields))

    def _as_it_arrived(self, lesson: Lesson, fields: dict[str, list[str]]) -> Lesson:
        """Add what the history knows of a message that comes back from a mailbox with our stamp on it."""
        if lesson.message or not (stamped := _STAMPED_ID.search(first(fields, "x-hamgate"))):
            return lesson
        events = self._store.history.get(stamped[1])
        if not events or events[0].from_address != parse(lesson.raw).from_address:
            return lesson
        return lesson._replace(message=events[0].id, sender=events[0].sender, findings=events[0].findings)

    def _label(self, name: str, arrived: float, lesson: Lesson) -> None:
        if lesson.findings != NO_FINDINGS:
            mail = parse(lesson.raw, self._settings.context(lesson.sender, lesson.findings))
            note_label(self._store, mail, spam=lesson.spam)
        self._verdicts[name] = arrived, Verdict(name, lesson.spam, lesson.message)
        facts = lesson.sender, lesson.owner, arrived, lesson.raw, lesson.findings, lesson.outgoing
        self._batch.append(StoredSample(name, *facts))
        if len(self._batch) == _BATCH:
            self._store.labels.keep(self._batch)
            self._batch = []

    def _presume(self, name: str, arrived: float, lesson: Lesson) -> None:
        features = self._settings.scoring.features
        row = encode(parse(lesson.raw, self._settings.context(lesson.sender, lesson.findings)), features)
        owners = {lesson.owner, *named_in_to(split_fields(read_header(lesson.raw)[0]))}
        seen = Seen(
            name, self._now, arrived, True, False, 0, *describe(row, lesson.sender, sorted(owners), features)
        )
        heapq.heappush(self._presumed, (arrived, seen))
        if len(self._presumed) > self._settings.learning.traffic_messages:
            heapq.heappop(self._presumed)

    def finish(self, reporter: str) -> tuple[list[int], int]:
        """Store the rest. Returns the ids of the new labels, and the number of presumed ham."""
        if self._batch:
            self._store.labels.keep(self._batch)
        if self._presumed:
            self._store.traffic.add([seen for _, seen in self._presumed])
            expire_traffic(self._settings, self._store)
        verdicts = [verdict for _, verdict in sorted(self._verdicts.values())]
        return self._store.labels.add(verdicts, reporter), len(self._presumed)


def as_example(settings: Settings, label: Label, stored: StoredSample, fitted: bool = False) -> Example:
    context = settings.context(stored.sender, stored.findings)
    sample = Sample(
        stored.raw, label.spam, context, label.reporter, stored.arrived, fitted, label.id, stored.outgoing
    )
    return example_of(sample, settings.scoring.features)
