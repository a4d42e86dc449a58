"""Save the store in one SQLite file, bring it back into either kind of store, or move it to PostgreSQL.

A backup appears whole or not at all. A restore never changes the backup, and never destroys the store
that it replaces: that is kept as a file in the state folder. If a restore is killed, the daemon finds the
old store, the new one, or a reason to refuse to start.
"""

import os
import shutil
import socket
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from hamgate.daemon.checks.signing import key_folder
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core import files
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store import labels, rules, transfer
from hamgate.daemon.store.database import Database, StoreError, UnusableStore
from hamgate.daemon.store.shared import SharedValues

_DRAFT = f"backup-draft:{socket.gethostname()}:"
"""The store remembers each unfinished backup, since it may be in any folder on any node."""
_DKIM_KEY = "dkim-key:"


class Transferred(NamedTuple):
    """The result of a restore or a move."""

    store: str
    rows: dict[str, int]
    kept: Path | None
    """The file that now holds the earlier store, if there was one."""


def backup(installation: Installation, path: Path) -> dict[str, int]:
    """Save the store as it stands at one moment, and the DKIM keys. Returns the rows in each table."""
    if path.exists():
        raise HamgateError(f"{path} exists; name a new file")
    if not path.parent.is_dir():
        raise HamgateError(f"there is no folder {path.parent}")
    shared = installation.store.shared
    with files.scratch_folder(path.parent) as scratch:
        with suppress(StoreError):  # A store on a full disk can still be saved.
            shared.set_text(f"{_DRAFT}{scratch}", "")
        keys = {file.name: file.read_text() for file in key_folder(installation.settings).glob("*.key")}
        counts = _save(installation.store.database, scratch / "hamgate.db", keys)
        (scratch / "hamgate.db").replace(path)
    files.sync_folder(path.parent)
    with suppress(StoreError):
        remove_unfinished(installation)
    return counts


def _save(source: Database, path: Path, keys: dict[str, str]) -> dict[str, int]:
    with closing(Database(path)) as target:
        counts = transfer.copy_store(source, target)
        for name, key in keys.items():
            SharedValues(target).set_text(_DKIM_KEY + name, key)
        transfer.make_single_file(target)
    return counts


def unfinished(installation: Installation) -> list[Path]:
    """The files and folders of backups, restores and other writes that are under way or were killed."""
    drafts = [Path(name) for name in installation.store.shared.texts(_DRAFT) if not _is_gone(name)]
    return sorted({*drafts, *files.leftovers(installation.settings.state_dir)})


def remove_unfinished(installation: Installation) -> None:
    """Delete the copies of mail that killed backups and restores have left behind."""
    files.remove_leftovers(unfinished(installation))
    shared = installation.store.shared
    if gone := [_DRAFT + name for name in shared.texts(_DRAFT) if _is_gone(name)]:
        shared.remove(*gone)


def _is_gone(name: str) -> bool:
    """A path that this user may not look at could still be there."""
    try:
        os.lstat(name)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def restore(config: ConfigFile, path: Path, *, replace: bool) -> Transferred:
    settings, state_dir = config.settings, config.settings.state_dir
    files.make_state_dir(state_dir)
    with files.daemon_stopped(state_dir), files.scratch_folder(state_dir) as scratch:
        os.close(files.open_private(copy := scratch / "hamgate.db"))
        shutil.copyfile(path, copy)  # Opening a backup migrates it, so only a copy is opened.
        if problem := transfer.problem_with_backup(copy):
            raise HamgateError(f"{path} is damaged, or is not a hamgate backup ({problem})")
        with closing(Database(copy)) as source, closing(Database(_location(settings))) as target:
            in_use = _is_in_use(settings, target)
            if in_use and not replace:
                raise HamgateError(f"the store at {target.name} is not empty; --replace sets it aside")
            kept = state_dir / f"before-restore-{time.time_ns() // 1_000_000}.db" if in_use else None
            _prepare(settings, source)
            counts = transfer.count_rows(source)
            if target.is_sqlite:
                transfer.make_single_file(source)
                target.close()
                _swap_files(settings, copy, kept or scratch / "empty.db")
            else:
                target.check_encoding()
                if kept:
                    _save(target, scratch / "kept.db", {})
                    (scratch / "kept.db").replace(kept)
                transfer.copy_store(source, target, replace=True)
        _take_effect(config)
    return Transferred(target.name, counts, kept)


def _location(settings: Settings) -> Path | str:
    return settings.database or settings.sqlite_file


def _is_in_use(settings: Settings, target: Database) -> bool:
    if target.is_sqlite and not settings.sqlite_file.exists():
        return Path(f"{settings.sqlite_file}-wal").exists()
    try:
        return not transfer.is_empty(target)
    except UnusableStore:
        if not target.is_sqlite:
            raise
        return True  # A damaged file is set aside like any other.


def _prepare(settings: Settings, source: Database) -> None:
    """Unpack the DKIM keys that are missing here, and make every node rebuild its model and lists."""
    shared, folder = SharedValues(source), key_folder(settings)
    for name, key in shared.texts(_DKIM_KEY).items():
        if not (file := folder / Path(name).name).exists():
            files.make_folder(folder)
            files.write_whole(file, key.encode())
        shared.remove(_DKIM_KEY + name)
    with source.write() as connection:
        for counter in labels.REWRITES, rules.CHANGES:
            shared.add(connection, counter, time.time_ns() // 1_000_000)


def _swap_files(settings: Settings, new: Path, aside: Path) -> None:
    files.write_whole(settings.state_dir / files.STORE_MARKER, str(settings.sqlite_file).encode())
    for suffix in "", "-wal", "-shm":
        if (file := Path(f"{settings.sqlite_file}{suffix}")).exists():
            file.replace(f"{aside}{suffix}")
    new.replace(settings.sqlite_file)
    files.sync_folder(settings.state_dir)


def _take_effect(config: ConfigFile) -> None:
    installation = Installation(config)
    with closing(installation.store):
        installation.sync()


def move_store(config: ConfigFile) -> Transferred:
    """Copy this node's SQLite store into the empty PostgreSQL database that the config names."""
    settings = config.settings
    if not settings.database:
        raise HamgateError(f"set `database: postgresql://...` in {config.path} first")
    if not settings.sqlite_file.exists():
        raise HamgateError(f"there is no {settings.sqlite_file} to move")
    with files.daemon_stopped(settings.state_dir):
        with closing(Database(settings.sqlite_file)) as source, closing(Database.of(settings)) as target:
            target.check_encoding()
            counts = transfer.copy_store(source, target)
        kept = settings.sqlite_file.replace(settings.sqlite_file.with_suffix(".db.moved"))
        _take_effect(config)
    return Transferred(target.name, counts, kept)
