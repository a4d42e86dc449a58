"""Turn messages into labelled samples in the store, and stored samples into the model's."""

import hashlib
import hmac
import time
from collections.abc import Iterable
from typing import NamedTuple

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import named_in_to
from hamgate.daemon.store import Store
from hamgate.daemon.store.labels import Label, StoredSample
from hamgate.features import arrival_time, excerpt, fingerprint, parse
from hamgate.features.headers import split_fields
from hamgate.features.mime import read_header
from hamgate.models import Sample

OWN_HEADER = "X-Hamgate-Bot"
_BATCH = 200


class Lesson(NamedTuple):
    raw: bytes
    spam: bool
    arrived: float | None = None
    sender: str | None = None
    """The envelope's, if it is known."""
    owner: str = ""


class Taught(NamedTuple):
    read: int
    new: int
    """Labels that told us something: not repeats, and not our own mail."""
    ids: list[int]


def own_mark(store: Store, message_id: str) -> str:
    """The value of OWN_HEADER on mail that we write. It keeps that mail out of training, and no more."""
    secret = store.shared.secret("site").encode()
    return hmac.new(secret, message_id.strip("<> ").encode(errors="replace"), hashlib.sha256).hexdigest()[:32]


def _is_own(store: Store, raw: bytes) -> bool:
    if OWN_HEADER.encode() not in raw:
        return False
    mail = parse(raw)
    return mail.header(OWN_HEADER).strip() == own_mark(store, mail.message_id)


def _is_to_bot(bot: frozenset[str], raw: bytes) -> bool:
    """Sent folders hold people's reports and replies, which quote spam and must not count as ham."""
    return bool(bot and bot & named_in_to(split_fields(read_header(raw)[0])))


def store_lessons(settings: Settings, store: Store, lessons: Iterable[Lesson], reporter: str) -> Taught:
    """Label in order of arrival, so that the model learns ham and spam mixed, as they came.

    If reading fails part-way, nothing is labelled. A message given twice takes its last label.
    """
    verdicts: dict[str, tuple[float, str, bool]] = {}
    batch: list[StoredSample] = []
    read, now, bot = 0, time.time(), settings.bot.addresses(settings.domains)
    for lesson in lessons:
        read += 1
        raw = excerpt(lesson.raw)
        if _is_own(store, raw) or (not lesson.spam and _is_to_bot(bot, raw)):
            continue
        name = fingerprint(raw, settings.context())
        arrived = min(arrival_time(raw) or lesson.arrived or now, now)
        verdicts[name] = arrived, name, lesson.spam
        batch.append(StoredSample(name, lesson.sender, lesson.owner, arrived, raw))
        if len(batch) == _BATCH:
            store.labels.keep(batch)
            batch = []
    if batch:
        store.labels.keep(batch)
    ids = store.labels.add([(name, spam) for _, name, spam in sorted(verdicts.values())], reporter)
    return Taught(read, len(ids), ids)


def as_sample(settings: Settings, label: Label, stored: StoredSample, fitted: bool = False) -> Sample:
    context = settings.context(stored.sender)
    return Sample(stored.raw, label.spam, context, label.reporter, stored.arrived, fitted, label.at)
