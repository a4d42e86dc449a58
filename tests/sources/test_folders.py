import unicodedata

import pytest

from hamgate.daemon.sources import FolderNames, move_label
from hamgate.daemon.sources.folders import Kind

USUAL = FolderNames()
SPAM, HAM = True, False


def folder_label(name, names, flags=()):
    return {Kind.JUNK: SPAM, Kind.HAM: HAM, Kind.SENT: HAM}.get(names.kind(name, flags))


@pytest.mark.parametrize(
    ("name", "label"),
    [
        *((name, SPAM) for name in ["Junk", "SPAM", ".Junk", "INBOX.Junk", "INBOX/spam", "[Gmail]/Spam"]),
        *(
            (name, SPAM)
            for name in ["Junk E-mail", "Junk Email", "Junk-E-Mail", "Junk/2024", "Спам", "垃圾邮件"]
        ),
        (unicodedata.normalize("NFD", "Courrier indésirable"), SPAM),
        *((name, HAM) for name in ["Sent", "Sent Items", "[Gmail]/Sent Mail", "Gesendete Elemente"]),
        *((name, HAM) for name in ["Archive", "Archives.2023", "Archive/Work", "sent-mail-jan-2024"]),
        *((name, None) for name in ["INBOX", "Trash", "Drafts", "Work", "", "[Gmail]/All Mail", "Sentry"]),
        *((name, None) for name in ["Trash/Junk", "Trash/Archive", "Archive/Spam", "Archive/Old spam"]),
        *((name, None) for name in ["Lists/Spam", "Junk/Not spam", "Spamassassin", "Archive/Trash"]),
    ],
)
def test_usual_names(name, label):
    assert folder_label(name, USUAL) is label


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, Kind.SENT) for name in ["Sent-1", "Sent!1", "Sent (2)", "Sent/2023", "sent-mail-jan-2024"]),
        *((name, Kind.HAM) for name in ["Archived", "Archive 2023", "Archive-1"]),
        ("Junk-1", Kind.JUNK),
        ("INBOX/Trash", Kind.TRASH),
        ("Project 1", Kind.OTHER),
    ],
)
def test_numbered_and_dated_folders(name, kind):
    assert USUAL.kind(name) is kind


def test_settings_come_before_flags_and_flags_before_usual_names():
    names = FolderNames(junk=["Lists/Spam"], ham=["Bulk", "Work"], trash=["Archive"])
    assert folder_label("INBOX.lists.spam", names) is SPAM
    assert folder_label("Bulk", names, ["\\Junk"]) is HAM
    assert folder_label("Work/Invoices", names) is HAM
    assert folder_label("Archive/2020", names) is None
    assert folder_label("Rubbish", names, ["\\HasNoChildren", "\\Junk"]) is SPAM
    assert folder_label("Sent", names, ["\\Trash"]) is None
    assert folder_label("Archive", USUAL, ["\\All"]) is None


@pytest.mark.parametrize(
    ("source", "target", "label"),
    [
        ("INBOX", "Junk", SPAM),
        ("Trash", "Junk", SPAM),
        (None, "Junk", SPAM),
        ("Junk", "Archive", HAM),
        ("Junk", "INBOX", HAM),
        ("Junk", "Work", HAM),
        ("Junk", "Trash", None),
        ("Junk", "Deleted Items", None),
        ("Junk", "INBOX.Deleted Messages", None),
        ("Junk", "Trash/Old", None),
        ("Junk", "Shredder", None),
        ("Junk", "Spam", None),
        ("Junk", "Junk/Phishing", None),
        ("Junk", "Old spam", None),
        ("INBOX", "Archive", None),
        (None, "INBOX", None),
    ],
)
def test_deleting_junk_is_not_a_ham_label(source, target, label):
    assert move_label(source, target, FolderNames(trash=["Shredder"])) is label
