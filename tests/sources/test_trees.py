import pytest

from hamgate.daemon.sources import FolderNames, SourceError
from hamgate.daemon.sources.folders import Kind
from hamgate.daemon.sources.trees import find_folders
from tests.sources.mailboxes import note, write, write_maildir, write_mbox

NAMES = FolderNames()


def labels(root, path=""):
    """The places below `root` that hold spam, and those that hold ham."""
    found = {True: set(), False: set(), None: set()}
    for folder in find_folders(str(root / path), NAMES):
        assert folder.count() == len(list(folder.read())) == 1
        found[{Kind.JUNK: True, Kind.HAM: False, Kind.SENT: False}.get(folder.kind)].add(
            folder.place.removeprefix(f"{root}/")
        )
    return found[True], found[False]


def maildirs(root, *names):
    for name in names:
        write_maildir(root / name, note("a"))


def mboxes(root, *names):
    for name in names:
        write_mbox(root / name, note("a"))


def test_maildir_plus_plus(tmp_path):
    russian = ".&BCEEPwQwBDw-"
    maildirs(
        tmp_path, "", ".Junk", russian, ".Sent", ".Archive.2023", ".Trash", ".Trash.Junk", ".R&D", ".&x-"
    )
    assert labels(tmp_path) == ({".Junk", russian}, {".Sent", ".Archive.2023"})
    assert labels(tmp_path, ".Junk") == ({".Junk"}, set())


def test_the_names_of_people_are_not_folder_names(tmp_path):
    maildirs(tmp_path / "a.example", "spam/Maildir", "archive/Maildir", "archive/Maildir/.Junk")
    maildirs(tmp_path / "b.example", "ann", "ann/.Sent", "archive", "spam", "spam/.Work")
    assert labels(tmp_path) == ({"a.example/archive/Maildir/.Junk"}, {"b.example/ann/.Sent"})
    assert labels(tmp_path, "a.example/spam") == labels(tmp_path, "b.example/spam") == (set(), set())


def test_a_mailbox_kept_in_a_folder_called_archive(tmp_path):
    maildirs(tmp_path / "archive", "INBOX", "Junk", "Work", "Lists/spam", "Archive", "Archive/2023")
    assert labels(tmp_path, "archive") == ({"archive/Junk"}, {"archive/Archive", "archive/Archive/2023"})


def test_thunderbird(tmp_path):
    mboxes(
        tmp_path,
        "INBOX",
        "INBOX.sbd/Junk",
        "Archives.sbd/2023.sbd/Inbox",
        "Trash.sbd/Inbox",
        "Trash.sbd/Sent",
    )
    write(tmp_path / "INBOX.sbd" / "Junk.msf", b'// <!-- <mdb:mork:z v="1.4"/> -->\n')
    assert labels(tmp_path) == ({"INBOX.sbd/Junk"}, {"Archives.sbd/2023.sbd/Inbox"})


def test_exports_and_folders_of_messages(tmp_path):
    mboxes(tmp_path, "Junk.mbox/mbox", "Sent.mbox")
    write(tmp_path / "spam" / "1.eml", note("a"))
    write(tmp_path / "ham" / "1", note("a"))
    assert labels(tmp_path) == ({"Junk.mbox/mbox", "spam"}, {"Sent.mbox", "ham"})
    assert labels(tmp_path, "Sent.mbox") == (set(), {"Sent.mbox"})


def test_no_mail_is_an_error(tmp_path):
    with pytest.raises(SourceError, match="has no Maildir"):
        find_folders(str(tmp_path), NAMES)
    with pytest.raises(SourceError, match="No such file"):
        find_folders(str(tmp_path / "gone"), NAMES)


def test_a_doubtful_name_above_a_mailbox_is_no_part_of_its_folders_names(tmp_path):
    root = tmp_path / "spam-filter-export"
    write(root / "loose.eml", note("a"))
    write(root / "2023" / "b.eml", note("b"))
    write_mbox(root / "mail" / "Junk.mbox", note("c"))
    kinds = [folder.kind for folder in find_folders(str(root), FolderNames())]
    assert kinds == [Kind.DOUBTFUL, Kind.DOUBTFUL, Kind.JUNK]
