"""Where stored mail comes from: files, folders, mboxes, Maildirs, standard input and IMAP.

Sources are only ever read. Importing this package loads nothing outside the standard library.
"""

from hamgate.daemon.sources.found import Found, SourceError
from hamgate.daemon.sources.paths import count_path, read_path

__all__ = ["Found", "SourceError", "count_path", "read_path"]
