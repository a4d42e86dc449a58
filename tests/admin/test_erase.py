"""`hamgate erase`."""

import re
import time

from hamgate.daemon.actions import rules
from hamgate.daemon.bot import service
from hamgate.daemon.runtime import upkeep
from hamgate.daemon.store import schema_bot
from hamgate.daemon.store.schema import metadata
from tests.support.messages import spam

HERS = re.compile(r"(?i)\bzoe(\+\w+)?(@|%40)example\.com(?!\.)|sales@|Private")


def dump(installation):
    with installation.store.database.read() as connection:
        tables = [table for table in metadata.sorted_tables if table.name != "models"]
        return [
            (table.name, repr(tuple(row))) for table in tables for row in connection.execute(table.select())
        ]


def test_one_person_goes_and_the_others_stay(busy, hop):
    installation = busy.installation
    for job in (
        *upkeep.jobs(installation),
        *service.jobs(installation),
    ):  # or one that falls due writes between two dumps
        installation.store.shared.claim(f"job:{job.name}", 2**40)
    installation.store.shared.set_text("import:imaps://zoe%40example.com@imap.example.com/Junk", "1 1 1")
    with installation.store.database.write() as connection:
        for owner, steps in (
            ("zoe@example.com", []),
            ("terminal", ["zoe@example.com"]),
            ("bob@example.com", []),
        ):
            connection.execute(schema_bot.deeds.insert().values(owner=owner, at=time.time(), steps=steps))
    before = dump(installation)

    assert "--yes" in busy.run("erase", "zoe@example.com", check=False, stdin=b"").stderr
    [planned] = busy.json("erase", "Sales@example.com", "--dry-run")
    assert dump(installation) == before
    [done] = busy.json("erase", "Sales@example.com", "--yes")
    assert done["rows"] == planned["rows"] and done["kept"] == [f"{busy.config} names the address"]

    after = dump(installation)
    assert [row for row in after if HERS.search(row[1])] == []
    assert {table for table, _ in before} == {table for table, _ in after}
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
    rules.set_entry(daemon.installation, "bob@example.com", "zoe@example.org", "block")
    assert daemon.send(spam(author="zoe@example.org"), sender="zoe@example.org") == 250
    said = daemon.run("erase", "zoe@example.org", "--yes").stdout
    assert "1 held messages" in said and "1 allow or block entries" in said
    assert daemon.installation.store.quarantine.raw(daemon.held()[0])
    assert "one person" in daemon.run("erase", "example.com", "--yes", check=False).stderr
