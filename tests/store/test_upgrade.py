"""A store that 0.1.0 wrote opens whole. Its mail is invented, and its digest was sent to Bob."""

import email
import email.policy
import lzma
import re
import time
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from hamgate.daemon import store
from hamgate.daemon.actions import links, quarantine, tokens
from hamgate.daemon.core.decision import Cause
from tests.support.daemon import split_stamp
from tests.support.messages import GTUBE, crlf, ham
from tests.support.waiting import until

FROZEN = Path(__file__).parents[1] / "fixtures" / "store-0.1.0"
DIGEST = email.message_from_bytes((FROZEN / "digest.eml").read_bytes(), policy=email.policy.default)
SENT = parsedate_to_datetime(DIGEST["Date"]).timestamp()
ANN, BOB = "ann@example.com", "bob@example.com"


def as_postgres_had_it(file, url):
    """Make the tables of migration 0002 in PostgreSQL, and copy the rows as they are."""
    source = sa.create_engine(f"sqlite:///{file}")
    target = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
    with source.connect() as old, target.begin() as new:
        options = config.Config(attributes={"connection": new})
        options.set_main_option("script_location", str(Path(store.__file__).with_name("migrations")))
        command.upgrade(options, "0002")
        tables = sa.MetaData()
        tables.reflect(old)
        for table in tables.sorted_tables:
            rows = [row._asdict() for row in old.execute(table.select())]
            if rows and table.name != "alembic_version":
                new.execute(sa.Table(table.name, sa.MetaData(), autoload_with=new).insert(), rows)
        new.execute(sa.text("SELECT setval(pg_get_serial_sequence('history', 'row'), max(row)) FROM history"))
    source.dispose()
    target.dispose()
    file.unlink()


@pytest.fixture
def upgraded(make_daemon, database):
    century = {"quarantine_days": 36500, "history_days": 36500}
    daemon = make_daemon(database=database, retention=century, bot={"digest_schedule": None})
    file = daemon.folder / "state" / "hamgate.db"
    file.parent.mkdir(mode=0o700)
    file.write_bytes(lzma.decompress((FROZEN / "hamgate.db.xz").read_bytes()))
    if database:
        as_postgres_had_it(file, database)
    return daemon


def test_mail_labels_lists_and_history_are_all_there(upgraded, hop):
    installation, anns = upgraded.installation, Cause("thresholds", ANN)
    assert {(row.subject, row.recipient): row.cause for row in upgraded.held()} == {
        ("Held for two", ANN): anns,
        ("Held for two", BOB): Cause(),
        ("From a pest", BOB): Cause("block", BOB, "pest.example"),
        ("Unproved friend", ANN): anns._replace(ignored_scope="*", ignored_entry="pal@example.org"),
    }
    assert [(event["outcome"], event["rule"]) for event in upgraded.json("history", "--recipient", BOB)] == [
        ("released", ""),
        ("delivered", ""),
        ("held", f"block pest.example ({BOB})"),
        ("held", ""),
    ]
    assert installation.store.labels.counts() == (21, 20)
    assert installation.policy.entries(BOB) == {"pest.example": "block"}
    assert installation.policy.entries("*") == {"news@shop.example": "allow"}
    assert installation.policy.bands(ANN).tag == 0.5

    [row] = upgraded.held(owner=BOB, subject="two")
    quarantine.release(installation, row.id, learn=False)
    original = split_stamp(hop.messages[0].data)[1]
    assert (len(original), original.endswith(f"{GTUBE}\r\n".encode())) == (row.size, True)


def test_its_model_is_rebuilt_unasked_while_mail_flows(upgraded):
    upgraded.start()
    assert upgraded.send(ham()) == 250
    models = upgraded.installation.store.models
    refit = until(lambda: next((one for one in models.versions() if one.id > 1), None), "a new refit", 120)
    assert (refit.ham, refit.spam) == (21, 20)


def test_tokens_in_a_digest_that_was_already_sent_still_work(upgraded, hop, monkeypatch):
    from hamgate.daemon.bot import service
    from hamgate.daemon.store.inbox import Letter

    installation, began = upgraded.installation, time.monotonic()
    monkeypatch.setattr(time, "time", lambda: SENT + 3600 + time.monotonic() - began)
    [token] = set(re.findall(r"/me/(\S+)", DIGEST.get_body(["plain"]).get_content()))
    assert tokens.verify(installation, token, links.PERSONAL) == BOB

    reply = f"From: {BOB}\nTo: hamgate@example.com\nIn-Reply-To: {DIGEST['Message-ID']}\n\nrelease 2\n"
    installation.store.inbox.add(Letter("reply", time.time(), BOB, "hamgate@example.com", crlf(reply)))
    service.step(installation)
    assert [row.subject for row in upgraded.held(owner=BOB)] == ["Held for two"]
    assert b"Subject: From a pest" in hop.messages[0].data
