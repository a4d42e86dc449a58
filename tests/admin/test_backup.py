"""`hamgate backup` and `restore`, from and into each kind of store."""

import lzma
import stat
from pathlib import Path

from hamgate.daemon.store.schema import alerts, marks, metadata
from hamgate.daemon.store.schema_people import address_owners
from tests.support.messages import ham, spam


def everything(daemon):
    daemon.installation.store.close()
    with daemon.installation.store.database.read() as connection:
        tables = [table for table in metadata.sorted_tables if table not in (marks, alerts, address_owners)]
        return {table.name: sorted(map(repr, connection.execute(table.select()))) for table in tables}


def test_a_running_site_comes_back_in_the_other_kind_of_store(busy, make_daemon, postgres, hop, tmp_path):
    file, probe = tmp_path / "saved.db", ham("Taught")
    [key] = busy.json("setup", "dkim", "--ed25519")
    assert busy.json("backup", file)[0]["rows"]["held"] == 3
    saved = file.read_bytes()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and not list(tmp_path.glob(".part*"))
    assert "exists" in busy.run("backup", file, check=False).stderr

    other = make_daemon(database=None if busy.settings["database"] else postgres.new_database())
    assert other.json("restore", file)[0]["kept"] is None
    assert everything(other) == everything(busy) and file.read_bytes() == saved
    assert other.json("setup", "dkim")[0]["value"] == key["value"]
    scores = (
        installation.json("score", "-", stdin=probe)[0]["probability"] for installation in (busy, other)
    )
    assert len(set(scores)) == 1
    [row] = other.held(owner="bob@example.com")
    other.run("quarantine", "release", row.id)
    assert b"For both" in hop.messages[-1].data


def test_restoring_over_a_store_keeps_what_was_there(busy, make_daemon, tmp_path):
    busy.run("backup", file := tmp_path / "saved.db")
    assert busy.send(spam("Since the backup")) == 250
    assert "stop the daemon first" in busy.run("restore", file, "--replace", check=False).stderr
    busy.stop()
    busy.installation.store.close()
    assert "--replace" in busy.run("restore", file, check=False).stderr
    [done] = busy.json("restore", file, "--replace")
    assert len(busy.held()) == 3
    (spare := make_daemon()).run("restore", done["kept"])
    assert spare.held()[0].subject == "Since the backup"


def test_a_bad_file_changes_nothing_and_a_good_one_mends_a_damaged_store(make_daemon, tmp_path):
    daemon, file, bad = make_daemon(), tmp_path / "saved.db", tmp_path / "bad.db"
    daemon.run("learn", "--ham", "-", stdin=ham())
    daemon.run("backup", file)
    for data in b"", b"listen: 25\n", file.read_bytes()[:-5000]:
        bad.write_bytes(data)
        assert "is not a hamgate backup" in daemon.run("restore", bad, "--replace", check=False).stderr
    assert not list(daemon.folder.glob("state/before*"))
    (daemon.folder / "state/hamgate.db").write_bytes(b"ruined" * 1000)
    daemon.run("restore", file, "--replace")
    assert daemon.installation.store.labels.counts() == (1, 0)


def test_a_backup_by_the_first_release_restores(make_daemon, database, tmp_path, hop):
    frozen = Path(__file__).with_name("backup-0.1.0.db.xz")
    (file := tmp_path / "old.db").write_bytes(lzma.decompress(frozen.read_bytes()))
    daemon = make_daemon(database=database)
    [done] = daemon.json("restore", file)
    assert {name: done["rows"][name] for name in ("held", "history", "labels", "list_entries")} == {
        "held": 1, "history": 2, "labels": 1, "list_entries": 1,
    }  # fmt: skip
    daemon.run("quarantine", "release", daemon.held()[0].id)
    assert b"Subject: An old offer" in hop.wait_for("bob@example.com").data
