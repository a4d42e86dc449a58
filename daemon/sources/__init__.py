"""Where stored mail comes from: files, folders, mboxes, Maildirs, standard input and IMAP.

Sources are only ever read. The modules that need the IMAP library, `trees` and `imap`, are not imported
here, so that scoring a file starts quickly.
"""

from hamgate.daemon.sources.folders import FolderNames, move_label
from hamgate.daemon.sources.found import Found, SourceError
from hamgate.daemon.sources.paths import count_path, read_path

__all__ = ["FolderNames", "Found", "SourceError", "count_path", "move_label", "read_path"]
