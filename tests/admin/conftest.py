import time

import pytest

from hamgate.daemon.actions import lists, thresholds
from hamgate.daemon.learning.samples import Lesson
from tests.support.messages import ham, spam
from tests.support.waiting import until


@pytest.fixture
def busy(make_daemon, database):
    """A running daemon with something of Zoe's and of Bob's in each kind of table."""
    daemon = make_daemon(
        database=database,
        thresholds={"tag": 1, "quarantine": 1},
        aliases={"sales@example.com": "zoe@example.com"},
    ).start()
    for raw, to in (
        (spam("For both"), ["zoe@example.com", "bob@example.com"]),
        (spam("Private offer"), "Zoe+shop@example.com"),
        (ham("Private note"), "sales@example.com"),
        (ham("For Bob"), "bob@example.com"),
    ):
        assert daemon.send(raw, to) == 250
    assert daemon.send(ham("Private reply", author="zoe@example.com"), sender="zoe@example.com") == 250
    installation = daemon.installation
    for owner in "zoe@example.com", "bob@example.com":
        installation.learn([Lesson(ham(f"Taught at {time.time()}"), False, owner=owner)], owner)
        lists.set_entry(installation, owner, "pest.example.net", "block")
        thresholds.set_own(installation, owner, {"tag": 0.999})
    installation.learn([Lesson(ham("Private import", headers="Cc: ZOE@example.com\n"), False)])
    installation.learn(
        [Lesson(ham("Namesake", headers="Cc: chloezoe@example.com, zoe@example.com.test\n"), False)]
    )
    until(lambda: len(installation.store.history.search()) == 6, "the history")
    return daemon
