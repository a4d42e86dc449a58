"""Save the store in one SQLite file, and bring it back into either kind of store.

A backup appears whole or not at all. A restore never changes the backup, and never destroys the
store that it replaces: that is kept as a file in the state folder.
"""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import daemon_stopped, make_state_dir, sync_folder
from hamgate.daemon.installation import Installation
from hamgate.daemon.store import labels, rules
from hamgate.daemon.store.database import Database, StoreError
from hamgate.daemon.store.schema import metadata
from hamgate.daemon.store.transfer import copy_store, table_in_use


class Restored(NamedTuple):
    store: str
    rows: dict[str, int]
    kept: Path | None
    """What the store held before, if anything."""


def backup(source: Database, path: Path) -> dict[str, int]:
    """As the store stood at one moment, while the daemon runs. Returns the rows in each table."""
    if path.exists():
        raise HamgateError(f"{path} exists; name a new file")
    if not path.parent.is_dir():
        raise HamgateError(f"there is no folder {path.parent}")
    with _scratch_file(path.parent) as draft:
        draft.touch(0o600)
        target = Database.at(draft)
        try:
            counts = copy_store(source, target)
            with target.read() as connection:  # folds the log into the file, or fails
                connection.exec_driver_sql("PRAGMA journal_mode = DELETE")
        finally:
            target.engine.dispose()
        draft.replace(path)
    sync_folder(path.parent)
    return counts


def restore(config: ConfigFile, path: Path, *, replace: bool) -> Restored:
    state_dir = config.settings.state_dir
    make_state_dir(state_dir)
    with daemon_stopped(state_dir), _scratch_file(state_dir) as copy:
        shutil.copyfile(path, copy)  # opening it migrates it
        _check(copy, path)
        kept = _make_room(config, replace)
        source, installation = Database.at(copy), Installation(config)
        try:
            counts = copy_store(source, installation.store.database)
        except StoreError as error:
            raise StoreError(f"{error}; the store as it was is in {kept}" if kept else str(error)) from error
        finally:
            source.engine.dispose()
        with installation.store.database.write() as connection:
            for key in labels.REWRITES, rules.CHANGES:  # to values that no node's files were built from
                installation.store.shared.add(connection, key, time.time_ns() // 1_000_000)
        installation.sync()
        installation.store.close()
    return Restored(installation.store.database.name, counts, kept)


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".part-") as scratch:
        yield Path(scratch, "hamgate.db")


def _check(copy: Path, name: Path) -> None:
    try:
        with closing(sqlite3.connect(copy)) as connection:
            connection.execute("SELECT 1 FROM alembic_version, held, samples LIMIT 1")
            [problem] = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        problem = str(error)
    if problem != "ok":
        raise HamgateError(f"{name} is damaged, or is not a hamgate backup ({problem})")


def _is_empty(database: Database) -> bool:
    with database.read() as connection:
        return table_in_use(connection) is None


def _make_room(config: ConfigFile, replace: bool) -> Path | None:
    settings, database = config.settings, Database.of(config.settings)
    kept = settings.state_dir / f"before-restore-{time.time_ns() // 1_000_000}.db"
    try:
        try:
            if _is_empty(database):
                return None
        except StoreError:
            if not database.is_sqlite:  # a damaged file is set aside like any other
                raise
        if not replace:
            raise HamgateError(f"the store at {database.name} is not empty; --replace sets it aside")
        if not database.is_sqlite:
            backup(database, kept)
            with database.write() as connection:
                for table in reversed(metadata.sorted_tables):
                    connection.execute(table.delete())
            return kept
    finally:
        database.engine.dispose()
    for suffix in "", "-wal", "-shm":
        if (file := Path(f"{settings.sqlite_file}{suffix}")).exists():
            file.replace(f"{kept}{suffix}")
    return kept
