"""Read one Maildir folder: `cur` and `new`, never `tmp`, and never its sub-folders.

Sub-folders are left out so that `--ham ~/Maildir` does not take in `~/Maildir/.Junk`.
"""

import os
import re

from hamgate.daemon.sources.found import reading

_DELIVERED = re.compile(r"(\d{9,10})\.")
_TRASHED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")


def is_maildir(path: str) -> bool:
    """Archives and git drop empty folders, so `cur` is enough, and so is `new` with nothing foreign."""
    if os.path.isdir(os.path.join(path, "cur")):
        return True
    if not os.path.isdir(os.path.join(path, "new")):
        return False
    return all(name in ("new", "tmp") or name.startswith((".", "dovecot")) for name in os.listdir(path))


def message_files(path: str) -> list[str]:
    """The folder's messages, sorted by file name, without those marked as deleted."""
    files: list[tuple[str, str]] = []
    for part in (os.path.join(path, "cur"), os.path.join(path, "new")):
        if os.path.isdir(part):
            with reading(part), os.scandir(part) as listing:
                files += [(entry.name, entry.path) for entry in listing if entry.is_file()]
    return [file for name, file in sorted(files) if not name.startswith(".") and not _TRASHED.search(name)]


def arrival(file: str, modified: float) -> float:
    """Copying a tree resets the file's time and an IMAP move resets the name's, so take the earlier."""
    delivered = _DELIVERED.match(os.path.basename(file))
    return min(modified, float(delivered[1])) if delivered else modified
