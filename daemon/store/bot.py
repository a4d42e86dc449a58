"""The bot's part of the store, and its expiry."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from hamgate.daemon.store.bot_conversations import PENDING_SECONDS, Pages, UndoLog
from hamgate.daemon.store.bot_digests import DigestStore
from hamgate.daemon.store.bot_limits import Limits
from hamgate.daemon.store.bot_outbox import OutboxStore
from hamgate.daemon.store.bot_preferences import PreferenceStore
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import held
from hamgate.daemon.store.schema_bot import limits, listed, outbox, pages, rescored, undo_log

DAY = 86400
OUTBOX_SECONDS, CLAIM_SECONDS = 3 * DAY, 14 * DAY
BATCH = 2000


class Bot:
    """All that the bot stores, apart from its inbox."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self.pages = Pages(database)
        self.undo_log = UndoLog(database)
        self.limits = Limits(database)
        self.outbox = OutboxStore(database)
        self.digests = DigestStore(database)
        self.preferences = PreferenceStore(database)

    def expire(self, before: float) -> None:
        """Forget conversations from before that moment, and whatever else has served its purpose."""
        now = time.time()
        gone = ~sa.exists().where(held.c.id == listed.c.id)
        for table, old in (
            (pages, (pages.c.at < before) | (~pages.c.is_sent & (pages.c.at < now - PENDING_SECONDS))),
            (undo_log, undo_log.c.at < before),
            (limits, limits.c.at < sa.case((limits.c.kind == "", now - CLAIM_SECONDS), else_=now - DAY)),
            (outbox, outbox.c.at < now - OUTBOX_SECONDS),
            (listed, gone & ((listed.c.kind != "question") | (listed.c.at < before))),
            (rescored, ~sa.exists().where(held.c.id == rescored.c.id)),
        ):
            for names in self._batches(table, old):
                with self._db.write() as connection:
                    connection.execute(table.delete().where(table.c.id.in_(names), old))
        for names in self._batches(
            pages, pages.c.pending.is_not(None) & (pages.c.at < now - PENDING_SECONDS)
        ):
            with self._db.write() as connection:
                connection.execute(pages.update().where(pages.c.id.in_(names)).values(pending=None))

    def _batches(self, table: sa.Table, where: sa.ColumnElement[bool]) -> list[Sequence[Any]]:
        """Find ids without a lock and in small groups, so that holding mail never waits long."""
        with self._db.read() as connection:
            return list(connection.scalars(sa.select(table.c.id).where(where)).partitions(BATCH))
