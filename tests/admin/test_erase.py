"""`hamgate erase`."""

import base64
import re
import subprocess
import sys
import time

from hamgate.daemon.actions import lists, people, quarantine
from hamgate.daemon.admin.erase import erase
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.store import schema_bot
from hamgate.daemon.store.schema import metadata
from tests.support.messages import ham, spam
from tests.support.waiting import until

HERS = re.compile(r"(?i)\bzoe(\+\w+)?(@|%40)example\.com(?!\.)|sales@|Private")


def dump(installation):
    with installation.store.database.read() as connection:
        tables = [table for table in metadata.sorted_tables if table.name != "models"]
        return [
            (table.name, repr(tuple(row))) for table in tables for row in connection.execute(table.select())
        ]


def test_one_person_goes_and_the_others_stay(busy, hop):
    installation = busy.installation
    busy.stop()  # A job that fell due would write between two dumps.
    installation.store.shared.set_text("import:imaps://zoe%40example.com@imap.example.com/Junk", "1 1 1")
    with installation.store.database.write() as connection:
        for owner, steps in (
            ("zoe@example.com", []),
            ("terminal", ["zoe@example.com"]),
            ("bob@example.com", []),
        ):
            connection.execute(schema_bot.undo_log.insert().values(owner=owner, at=time.time(), steps=steps))
    before = dump(installation)

    assert "--yes" in busy.run("erase", "zoe@example.com", check=False, stdin=b"").stderr
    [planned] = busy.json("erase", "Zoe+x@example.com", "--dry-run")
    assert dump(installation) == before
    [done] = busy.json("erase", "Zoe+x@example.com", "--yes")
    assert done["rows"] == planned["rows"] and done["kept"] == [f"{busy.config} names the address"]

    after = dump(installation)
    assert [row for row in after if HERS.search(row[1])] == []
    assert {table for table, _ in before} - {"address_owners"} <= {table for table, _ in after}
    assert installation.store.labels.counts() == (2, 0)
    assert [event.subject for event in installation.store.history.search()] == ["For Bob", "For both"]
    assert installation.policy.entries("bob@example.com") and not installation.policy.entries(
        "zoe@example.com"
    )
    for file in installation.settings.state_dir.iterdir():
        if not file.name.startswith("hamgate.db"):  # closing these would drop this process's SQLite locks
            assert not HERS.search(file.read_text("latin-1")), file
    installation.store.close()
    assert not any(b"Private" in file.read_bytes() for file in installation.settings.state_dir.iterdir())
    busy.run("quarantine", "release", busy.held()[0].id)
    assert b"For both" in hop.messages[-1].data


def test_what_belongs_to_others_is_kept_and_reported(make_daemon):
    daemon = make_daemon(thresholds={"tag": 1, "quarantine": 1}).start()
    lists.set_entry(daemon.installation, "bob@example.com", "zoe@example.org", "block")
    assert daemon.send(spam(author="zoe@example.org"), sender="zoe@example.org") == 250
    said = daemon.run("erase", "zoe@example.org", "--yes").stdout
    assert "1 held messages" in said and "1 allow or block entries" in said
    assert daemon.installation.store.quarantine.raw(daemon.held()[0])
    assert "a whole address" in daemon.run("erase", "example.com", "--yes", check=False).stderr


def test_encoded_copies_deleted_mail_and_leftover_files_go_or_are_listed(make_daemon, tmp_path):
    daemon, text = make_daemon().start(), "Write to Zoe@example.org about it."
    installation, state = daemon.installation, daemon.folder / "state"

    def encoded(make, encoding, body, kind="text/plain"):
        return make(body=body, headers=f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n")

    in_base64 = encoded(ham, "base64", base64.b64encode(text.encode()).decode())
    hidden = [
        in_base64,
        encoded(ham, "quoted-printable", "Write to zo=\ne=40example.org"),
        encoded(
            ham, "base64", base64.b64encode(text.encode("utf-16")).decode(), "text/plain; charset=utf-16"
        ),
        encoded(ham, "base64", base64.encodebytes(in_base64).decode(), "message/rfc822"),
        ham(headers=f"Comments: =?utf-8?b?{base64.b64encode(text.encode()).decode()}?=\n"),
    ]
    installation.learn([Lesson(raw, False) for raw in [*hidden, ham("Of someone else")]])
    assert daemon.send(in_base64) == daemon.send(spam(body=text)) == 250
    assert daemon.send(spam("Hers", author="zoe@example.org"), sender="zoe@example.org") == 250
    quarantine.delete(installation, [daemon.held()[0].id])
    until(lambda: len(installation.store.history.search()) == 3, "the history")
    daemon.run("backup", saved := tmp_path / "saved.db")
    daemon.stop()
    (state / "live.damaged").write_text(text)
    dying = "import os; from hamgate.daemon import cli; from hamgate.daemon.store import transfer; "
    dying += "transfer.make_single_file = lambda _: os._exit(9); cli.main()"
    for command in ["backup", tmp_path / "never.db"], ["restore", saved, "--replace"]:
        assert subprocess.run([sys.executable, "-Pc", dying, *command, "-c", daemon.config]).returncode == 9
    assert len(list(tmp_path.rglob(".part-*"))) == 2

    done = erase(installation, "zoe@example.org")
    assert {name: done.rows[name] for name in ("samples", "copies", "held", "bodies")} == {
        "samples": len(hidden), "copies": 1, "held": 1, "bodies": 1,
    }  # fmt: skip
    assert [line[:15] for line in done.kept] == ["1 held messages"] and len(daemon.held()) == 1
    assert not list(tmp_path.rglob(".part-*")) and not (state / "live.damaged").exists()


def test_erasing_a_leaver_spares_the_successor_and_the_mail_handed_over(make_daemon):
    daemon = make_daemon().start()
    assert daemon.send(spam(), "ann@example.com") == daemon.send(spam(), "bob@example.com") == 250
    until(lambda: len(daemon.installation.store.history.search()) == 2, "the history")
    people.hand_over(daemon.installation, "ann@example.com", "bob@example.com")
    assert "held" not in erase(daemon.installation, "ann@example.com", dry_run=True).rows
    daemon.configure(aliases={"ann@example.com": "bob@example.com"})
    assert erase(daemon.installation, "ann@example.com").person == "ann@example.com"
    assert len(daemon.held(owner="bob@example.com")) == 2
    assert [event.recipient for event in daemon.installation.store.history.search()] == ["bob@example.com"]
