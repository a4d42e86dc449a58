import json

import pytest

from hamgate.daemon.actions import importer
from hamgate.daemon.cli.importing import PASSWORD_VARIABLE, import_
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.sources import SourceError, imap
from hamgate.features import parse
from tests.sources.mailboxes import note, write_maildir, write_mbox
from tests.support.dovecot import PASSWORD, dovecot
from tests.support.waiting import until

SPECIAL_USE = "namespace inbox {\n mailbox Rubbish {\n special_use = \\Junk\n auto = create\n }\n}"


@pytest.fixture(scope="module")
def server():
    with dovecot(f"auth_mechanisms = plain xoauth2\n{SPECIAL_USE}") as server:
        yield server


@pytest.fixture
def daemon(make_daemon):
    return make_daemon(folders={"junk": ["Phishing"]})


@pytest.fixture
def run(daemon, capsys, monkeypatch):
    """The command's last record. It runs in this process, which is quicker."""
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)

    def run(*locations, **options):
        import_(list(map(str, locations)), config=daemon.config, json=True, **options)
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    return run


def labelled(daemon):
    return {
        parse(sample.raw).subject: label.spam
        for label, sample in daemon.installation.store.labels.current(0, 10**6)
    }


def fill(server, user, **folders):
    with server.client(user) as client:
        for folder, names in folders.items():
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for name in names:
                client.append(folder, note(name))
    return f"imap://{user}@127.0.0.1:{server.port}"


@pytest.fixture
def tree(tmp_path):
    root = write_maildir(tmp_path / "Maildir", note("inbox"))
    write_maildir(root / ".Junk", note("junk"), note("both"))
    write_maildir(root / ".Phishing", note("phish"))
    write_maildir(root / ".Archive", note("kept"), note("both"))
    write_maildir(root / ".Trash", note("trash"))
    return root


def test_folders_give_labels_and_duplicates_count_once(daemon, tree, tmp_path, run):
    sent = write_mbox(tmp_path / "mail" / "Sent", note("sent"), note("kept"))
    *folders, total = daemon.json("import", tree, sent.parent)
    assert [(each["kind"], each["label"], each["messages"]) for each in folders] == [
        ("inbox", None, 1),
        ("ham", "ham", 2),
        ("junk", "spam", 2),
        ("junk", "spam", 1),
        ("trash", None, None),
        ("sent", "ham", 2),
    ]
    assert [total[key] for key in ("read", "new", "presumed", "ham", "spam")] == [8, 5, 1, 3, 2]
    assert labelled(daemon) == {"junk": True, "phish": True, "both": False, "kept": False, "sent": False}
    assert daemon.installation.screener.model.meta["last_label"] == 5
    assert run(tree)["new"] == 0
    assert run(tree, inbox=True)["new"] == 1
    assert labelled(daemon)["inbox"] is False


def test_a_dry_run_makes_no_state(daemon, tree, server, run):
    url = fill(server, "dry", Junk=["a"])
    assert run(tree, url, dry_run=True) == {"dry_run": True, "ham": 2, "spam": 4, "presumed": 1}
    assert not (daemon.folder / "state").exists()


def test_folders_that_could_hold_either_are_an_error_until_they_are_named(daemon, tmp_path, run):
    write_mbox(tmp_path / "mail" / "Spam reports", note("a"))
    with pytest.raises(HamgateError, match="--ham-folder"):
        run(tmp_path / "mail")
    assert run(tmp_path / "mail", ham_folder=["spam reports"])["ham"] == 1


def test_only_the_newest_share_of_presumed_ham_is_read(make_daemon, tmp_path):
    root = write_maildir(tmp_path / "Maildir", *(note(f"in{n}") for n in range(300)))
    write_maildir(root / ".Friends", *(note(f"friend{n}") for n in range(100)))
    *folders, total = make_daemon(learning={"traffic_messages": 200}).json("import", root)
    assert [(each["presumed"], each["messages"]) for each in folders] == [(True, 150), (True, 50)]
    assert (total["read"], total["ham"]) == (200, 0)


def test_google_takeout_is_sorted_by_its_labels(daemon, tmp_path, run):
    labels = {"junk": "Spam,Unread", "kept": "Archived,Opened", "sent": "Inbox,Sent", "gone": "Spam,Trash"}
    messages = [b"X-Gmail-Labels: %b\n%b" % (text.encode(), note(name)) for name, text in labels.items()]
    box = write_mbox(tmp_path / "Takeout" / "Mail" / "All mail Including Spam and Trash.mbox", *messages)
    assert run(tmp_path / "Takeout")["read"] == run(box)["read"] == 3
    assert labelled(daemon) == {"junk": True, "kept": False, "sent": False}


@pytest.mark.parametrize("kind", ["message/rfc822", "text/plain"])
def test_junk_that_spamassassin_wrapped_is_learned_as_it_was_sent(daemon, tmp_path, run, kind):
    report = (
        'Subject: [SPAM] wrapper\nContent-Type: multipart/mixed; boundary="b"\n\n--b\n\nA report\n'
        f"--b\nContent-Type: {kind}; x-spam-type=original\n\n{note('original').decode()}\n--b--\n"
    )
    run(write_mbox(tmp_path / "Junk.mbox", report.encode()))
    [(_, sample)] = daemon.installation.store.labels.current(0, 10)
    assert sample.raw == note("original")


def test_imap_takes_an_oauth_token_from_a_file(server, tmp_path, run):
    url, file = fill(server, "dee", Junk=["junk"]), tmp_path / "token"
    file.write_text("expired\n")
    with pytest.raises(SourceError, match="login was refused"):
        run(url, token_file=file)
    file.write_text(f"{PASSWORD}\n")
    assert run(url, token_file=file)["spam"] == 1
    until(lambda: "user=<dee>, method=XOAUTH2" in (server.folder / "dovecot.log").read_text(), "the login")


def test_imap_reads_only_what_is_new(daemon, server, run):
    url = fill(server, "ann", INBOX=["inbox"], Rubbish=["junk"], Sent=["sent"], Trash=["trash"])
    assert run(url)["read"] == 3
    assert labelled(daemon) == {"junk": True, "sent": False}
    assert run(url)["read"] == 0
    fill(server, "ann", Sent=["later"])
    assert run(url, dry_run=True)["ham"] == run(url)["read"] == 1
    assert run(url, ham_folder=["Rubbish"])["read"] == 1
    assert labelled(daemon) == {"junk": False, "sent": False, "later": False}
    assert run(url, restart=True)["read"] == 4


def test_an_interrupted_import_goes_on_where_it_stopped(daemon, server, run, monkeypatch):
    url = fill(server, "bob", Junk=["j1", "j2", "j3"], Archive=["a1", "a2", "a3"])
    monkeypatch.setattr(importer, "ROUND", 2)
    read = imap.Connection.read

    def hang_up_in_the_second_round(connection, folder, messages):
        if folder.name == "Archive" and messages[0].uid == 2:
            connection._client.socket().shutdown(2)
        return read(connection, folder, messages)

    with monkeypatch.context() as patch, pytest.raises(SourceError, match="Archive"):
        patch.setattr(imap.Connection, "read", hang_up_in_the_second_round)
        run(url)
    assert labelled(daemon) == {"j1": True, "a1": False}
    total = run(url)
    assert (total["read"], total["ham"], total["spam"]) == (4, 3, 3)


def test_the_password_may_come_from_a_file(daemon, server, tmp_path, run, monkeypatch):
    fill(server, "cy", Junk=["junk"])
    url, file = f"imaps://cy@localhost:{server.tls_port}", tmp_path / "password"
    monkeypatch.delenv(PASSWORD_VARIABLE)
    with pytest.raises(HamgateError, match="needs a password"):
        run(url)
    file.write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    output = daemon.run("import", url, "--password-file", file, "--ca-file", server.certificate).stdout
    assert "0 ham and 1 spam" in output
    assert f"{url}/Junk" in output
