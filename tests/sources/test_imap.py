from datetime import UTC, datetime

import pytest

from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.sources import SourceError, imap
from hamgate.daemon.sources.imap import Account, Position, connect
from tests.sources.mailboxes import note
from tests.support.dovecot import PASSWORD, dovecot

WHEN = datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)


@pytest.fixture(scope="module")
def server():
    with dovecot() as server:
        yield server


def account(server, user, folder=""):
    return Account.parse(f"imap://{user}@127.0.0.1:{server.port}/{folder}")


def fill(server, user, folder, count):
    messages = [note(f"n{number}").replace(b"\n", b"\r\n") for number in range(count)]
    with server.client(user) as client:
        client.create_folder(folder)
        for raw in messages:
            client.append(folder, raw, msg_time=WHEN)
    return messages


def test_reading_gives_the_bytes_and_changes_no_flag(server, monkeypatch):
    monkeypatch.setattr(imap, "_SEARCH_MESSAGES", 2)
    monkeypatch.setattr(imap, "_BATCH_MESSAGES", 3)
    monkeypatch.setattr(imap, "_BATCH_BYTES", 200)
    messages = fill(server, "ann", "Спам", 7)
    with server.client("ann") as client:
        client.select_folder("Спам")
        client.delete_messages([2])
        before = client.get_flags(list(range(1, 8)))
    with connect(account(server, "ann", "спам"), PASSWORD) as connection:
        [folder] = connection.folders()
        waiting = connection.waiting(folder, Position())
        found = list(connection.read(folder, waiting))
        assert connection.waiting(folder, waiting[2]) == waiting[3:]
        assert connection.waiting(folder, waiting[-1]) == []
    assert [each.raw for each in found] == [messages[0], *messages[2:]]
    assert {each.arrived for each in found} == {WHEN.timestamp()}
    with server.client("ann") as client:
        client.select_folder("Спам", readonly=True)
        after = client.get_flags(list(range(1, 8)))
    assert after == {uid: tuple(f for f in flags if f != b"\\Recent") for uid, flags in before.items()}


def test_a_folder_that_was_made_anew_is_read_from_its_start(server):
    fill(server, "bob", "Junk", 2)
    with connect(account(server, "bob", "Junk"), PASSWORD) as connection:
        [folder] = connection.folders()
        old = connection.waiting(folder, Position())
    with server.client("bob") as client:
        client.delete_folder("Junk")
    fill(server, "bob", "Junk", 3)
    with connect(account(server, "bob"), PASSWORD) as connection:
        assert [position.uid for position in connection.waiting(folder, old[-1])] == [1, 2, 3]
        with pytest.raises(SourceError, match="was replaced"):
            list(connection.read(folder, old))


@pytest.mark.parametrize("scheme", ["imap", "imaps"])
def test_the_certificate_must_be_trusted_and_name_the_host(server, scheme):
    port = server.tls_port if scheme == "imaps" else server.port
    with connect(
        Account.parse(f"{scheme}://cy@localhost:{port}"), PASSWORD, server.certificate
    ) as connection:
        assert [folder.name for folder in connection.folders()] == ["INBOX"]
    other = Account.parse(f"{scheme}://cy@127.0.0.1:{port}")
    with pytest.raises(SourceError, match="mismatch"), connect(other, PASSWORD, server.certificate):
        pass


def test_a_server_elsewhere_needs_trusted_tls(server, monkeypatch):
    monkeypatch.setattr(Endpoint, "is_local", False)
    for url in f"imap://di@localhost:{server.port}", f"imaps://di@localhost:{server.tls_port}":
        with (
            pytest.raises(SourceError, match=r"self.signed.*--ca-file"),
            connect(Account.parse(url), PASSWORD),
        ):
            pass
    with dovecot("ssl = no") as plain:
        with pytest.raises(SourceError, match="offers no TLS"), connect(account(plain, "di"), PASSWORD):
            pass
        assert "user=<di>" not in plain.log


def test_a_wrong_password_or_folder_is_named(server):
    with (
        pytest.raises(SourceError, match="login was refused") as refusal,
        connect(account(server, "ed"), "w0rd"),
    ):
        pass
    assert "w0rd" not in str(refusal.value)
    with (
        connect(account(server, "ed", "Nope"), PASSWORD) as connection,
        pytest.raises(SourceError, match="Nope"),
    ):
        connection.folders()


@pytest.mark.parametrize("user", ["ann@example.com", "ann%40example.com"])
def test_a_user_name_may_be_an_address(user):
    parsed = Account.parse(f"IMAPS://{user}@localhost/Sent%20Items/")
    assert parsed == Account("imaps", "ann@example.com", Endpoint("localhost", 993), "Sent Items")


@pytest.mark.parametrize(
    "url",
    ["imaps://localhost", "pop3://a@localhost:110", "imaps://a:w0rd@localhost", "imaps://a:w0rd/x@localhost"],
)
def test_a_bad_location_is_refused_without_showing_a_password(url):
    with pytest.raises(SourceError) as refusal:
        Account.parse(url)
    assert "w0rd" not in str(refusal.value)
