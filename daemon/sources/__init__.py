"""Where stored mail comes from: files, folders, mboxes, Maildirs, standard input and IMAP.

Sources are only ever read. Importing this package loads nothing outside the standard library, which
is why `trees` and `imap` are not imported here.
"""

from hamgate.daemon.sources.folders import FolderNames, folder_label, move_label
from hamgate.daemon.sources.found import Found, SourceError
from hamgate.daemon.sources.paths import count_path, read_path

__all__ = ["FolderNames", "Found", "SourceError", "count_path", "folder_label", "move_label", "read_path"]
