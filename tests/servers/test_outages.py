"""A store that is removed, emptied, full or of the wrong kind, and a next hop that is down."""

import json
import shutil
import sqlite3
import urllib.error
import urllib.request

import psutil
import psycopg
import pytest

from hamgate.daemon.actions.status import status
from hamgate.daemon.store.database import UnusableStore
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until


def with_console(make_daemon, **settings):
    return make_daemon(web={"listen": free_port()}, **settings).start()


def healthz(daemon):
    url = f"http://127.0.0.1:{daemon.settings['web']['listen']}/healthz"
    try:
        answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60)
    except urllib.error.HTTPError as error:
        answer = error
    with answer:
        return {"status": answer.status, **json.load(answer)}


def refusal(daemon):
    done = daemon.run("serve", check=False, timeout=120)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("name", ["", "hamgate.db"])
def test_spam_is_deferred_once_the_store_is_removed(make_daemon, hop, name):
    daemon = with_console(make_daemon)
    assert daemon.send(spam()) == 250 and healthz(daemon)["ok"]
    path = daemon.folder / "state" / name
    path.unlink() if name else shutil.rmtree(path)
    assert (daemon.send(spam()), daemon.send(ham())) == (451, 250)
    assert until(lambda: (answer := healthz(daemon))["status"] == 503 and answer, "503")["store"] is False
    assert b"hamgate.db" in hop.wait_for("postmaster@example.com").data.replace(b"=\r\n", b"")
    assert [daemon.run(command, check=False).returncode for command in ("status", "doctor")] == [1, 1]
    if not name:
        for child in psutil.Process(daemon.process.pid).children():
            child.kill()
        until(lambda: daemon.log.count("replacing it") == 2, "new processes")
        assert daemon.send(spam()) == 451, "a new worker must not start an empty store"


def test_nothing_is_written_to_a_log_that_has_been_removed(make_daemon):
    store = (daemon := make_daemon()).installation.store
    store.shared.test_writing()
    (daemon.folder / "state/hamgate.db-wal").unlink()
    with pytest.raises(UnusableStore):
        store.shared.test_writing()


def test_the_daemon_refuses_a_store_that_is_emptied_or_gone_until_it_is_restored(make_daemon, tmp_path):
    daemon, file = make_daemon(), tmp_path / "saved.db"
    daemon.run("learn", "--ham", "-", stdin=ham())
    daemon.run("backup", file)
    (store := daemon.folder / "state/hamgate.db").write_bytes(b"")
    assert "0 bytes" in refusal(daemon)
    store.rename(store.with_name("before-restore-1.db"))  # A restore is killed at this point.
    assert "a restore was interrupted" in refusal(daemon) and not store.exists()
    daemon.run("restore", file, "--replace")
    assert daemon.start().installation.store.labels.counts() == (1, 0)


def test_a_postgresql_database_that_has_lost_its_tables_is_refused(make_daemon, postgres):
    daemon = make_daemon(database=(url := postgres.new_database()))
    daemon.installation.store.labels.counts()
    daemon.installation.store.close()
    with psycopg.connect(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert "lost its tables" in refusal(daemon)


def test_postgresql_in_latin1_is_refused_and_can_be_moved(make_daemon, postgres, tmp_path):
    daemon = make_daemon(database=postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))
    assert "LATIN1" in refusal(daemon)
    assert {"store"} == {
        one["check"] for one in daemon.json("doctor", check=False) if one["level"] == "problem"
    }
    daemon.run("backup", tmp_path / "saved.db")
    make_daemon(database=postgres.new_database()).run("restore", tmp_path / "saved.db")


def test_an_old_sqlite_is_refused(make_daemon, monkeypatch):
    installation = make_daemon().installation
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UnusableStore, match=r"3\.35"):
        installation.store.labels.counts()


def test_healthz_and_status_follow_the_next_hop_down_and_up(make_daemon, hop):
    def says_deferred():
        return any("deferred" in line for line in status(daemon.installation).attention)

    daemon = with_console(make_daemon)
    hop.stop()
    assert until(lambda: (answer := healthz(daemon))["status"] == 503 and answer, "503")["next_hop"] is False
    assert daemon.send(ham()) == 451 and says_deferred() and not status(daemon.installation).healthy
    until(lambda: daemon.installation.store.alerts.since(0), "the alert")
    hop.start()
    until(lambda: healthz(daemon)["status"] == 200, "200")
    assert not says_deferred() and status(daemon.installation).healthy


def test_healthz_and_status_follow_a_full_disk(small_disk, make_daemon):
    daemon = with_console(make_daemon, state_dir=str(small_disk / "state"))
    assert daemon.send(spam()) == 250 and healthz(daemon)["ok"]
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).total))
    until(lambda: daemon.send(spam() + b"words\r\n" * 40_000) == 451, "a deferral")
    assert until(lambda: (answer := healthz(daemon))["status"] == 503 and answer, "503")["store"] is False
    (small_disk / "ballast").unlink()
    until(lambda: healthz(daemon)["status"] == 200 and daemon.installation.store.alerts.since(0), "200")
    assert not any("being deferred" in line for line in status(daemon.installation).attention)
