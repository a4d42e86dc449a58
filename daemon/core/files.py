"""Files in the state folder: private to its owner, and replaced whole or not at all.

Root may run any command on another user's state; what it creates there is given to that user.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hamgate.daemon.core.errors import HamgateError

Stamp = tuple[int, int, int] | None

STORE_MARKER = "store.used"
"""The file in the state folder that names the store in use, so that a store that vanishes is missed."""
_UNFINISHED = ".part-"
_running_locks: list[int] = []


def stamp_of(path: Path) -> Stamp:
    """Return a value that changes when the file does, or None while there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def check_access(state_dir: Path) -> None:
    """Raise an error that names the owner if this user cannot work in the state folder."""
    try:
        owner = state_dir.stat().st_uid
    except FileNotFoundError:
        return
    if not os.access(state_dir, os.R_OK | os.W_OK | os.X_OK):
        raise HamgateError(
            f"the state folder {state_dir} belongs to user id {owner}: run this as that user or as root"
        )


def make_state_dir(state_dir: Path) -> None:
    check_access(state_dir)
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (status := state_dir.stat()).st_mode & 0o077 and os.geteuid() in (0, status.st_uid):
        state_dir.chmod(0o700)


def _give_away(descriptor: int, folder: Path) -> None:
    if os.geteuid() == 0:
        status = folder.stat()
        os.fchown(descriptor, status.st_uid, status.st_gid)


def open_private(path: Path) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    _give_away(descriptor, path.parent)
    return descriptor


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create a private folder, and any missing above it, so that they outlast a crash."""
    if folder.is_dir():
        return
    make_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    if os.geteuid() == 0:
        status = folder.parent.stat()
        os.chown(folder, status.st_uid, status.st_gid, follow_symlinks=False)
    sync_folder(folder.parent)


def write_whole(path: Path, data: bytes) -> None:
    write_pieces(path, [data])


def write_pieces(path: Path, pieces: Iterable[bytes | memoryview], *, scratch: Path | None = None) -> None:
    """Put a synced file in place, by way of a temporary one in `scratch` or beside it."""
    descriptor, temporary = tempfile.mkstemp(dir=scratch or path.parent, prefix=_UNFINISHED)
    try:
        with open(descriptor, "wb") as file:
            _give_away(descriptor, path.parent)
            file.writelines(pieces)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    sync_folder(path.parent)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Make a private folder for unfinished files. If this process is killed, `remove_leftovers` finds it."""
    with tempfile.TemporaryDirectory(dir=parent, prefix=_UNFINISHED) as name:
        descriptor = os.open(name, os.O_RDONLY)
        try:
            _give_away(descriptor, parent)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield Path(name)
        finally:
            os.close(descriptor)


def leftovers(folder: Path) -> list[Path]:
    """The unfinished files and scratch folders in a folder, whether or not a process still uses them."""
    return sorted(folder.glob(f"{_UNFINISHED}*"))


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Delete those of the unfinished files and scratch folders whose processes have been killed."""
    for path in paths:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if path.is_dir():
                    if any(path.iterdir()):  # An empty one may be so new that it is not locked yet.
                        shutil.rmtree(path)
                elif path.stat().st_mtime < time.time() - 60:  # Files are written without a lock.
                    path.unlink()
            finally:
                os.close(descriptor)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Let in one process or thread at a time on this machine."""
    descriptor = open_private(path)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def mark_running(state_dir: Path) -> None:
    """Say that a daemon uses this state, until this process and its forks have ended."""
    advice = "a restore or a move of the store is under way"
    _running_locks.append(_lock_state(state_dir, fcntl.LOCK_SH, advice))


def state_was_removed() -> bool:
    """Whether this process is part of a daemon whose state folder has been deleted since it started."""
    return any(os.fstat(descriptor).st_nlink == 0 for descriptor in _running_locks)


@contextmanager
def daemon_stopped(state_dir: Path) -> Iterator[None]:
    """Fail if a daemon uses this state, and keep any from starting."""
    descriptor = _lock_state(state_dir, fcntl.LOCK_EX, "stop the daemon first")
    try:
        yield
    finally:
        os.close(descriptor)


def _lock_state(state_dir: Path, mode: int, advice: str) -> int:
    descriptor = open_private(state_dir / "serve.lock")
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise HamgateError(f"{state_dir} is in use: {advice}") from None
    return descriptor
