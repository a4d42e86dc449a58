"""What the pipeline keeps of a message, and for whom."""

import pytest

from hamgate.daemon.core.decision import Bands, Cause
from hamgate.daemon.pipeline.recorder import Recorder
from hamgate.daemon.store.history import Event
from tests.support.daemon import split_stamp
from tests.support.messages import ham, spam
from tests.support.waiting import until


def test_a_row_that_the_store_cannot_take_blocks_no_other(make_daemon, database):
    store = make_daemon(database=database).installation.store
    row = Event("", 1.0, *["a@b"] * 4, "Hello", "", 0.5, "deliver", Cause(), "delivered", "", "0.0", 1)
    recorder = Recorder(store)
    recorder.add(
        [row._replace(id="a"), row._replace(id="b", at=None, outcome="deferred"), row._replace(id="c")], None
    )
    recorder.close()
    assert [event.id for event in store.history.search()] == ["c", "a"]
    assert [alert.kind for alert in store.alerts.since(0)] == ["history"]


@pytest.mark.parametrize("copy_days", [0, 7])
def test_a_decision_is_kept_as_data_and_its_text_only_for_copy_days(make_daemon, copy_days):
    settings = {"thresholds": {"tag": 0.8}, "block": ["example.net"], "retention": {"copy_days": copy_days}}
    daemon, raw = make_daemon(**settings).start(), ham(author="Ann Lee <ann@example.org>")
    assert [daemon.send(raw), daemon.send(spam())] == [250, 250]
    history = daemon.installation.store.history
    held, delivered = until(lambda: len(events := history.search()) == 2 and events, "the history")
    assert (delivered.from_name, delivered.cause, delivered.bands) == (
        "Ann Lee",
        Cause(),
        Bands(0.8, 0.99, None),
    )
    assert "CONTENT" in dict(delivered.reasons)
    assert history.copy(delivered.id) == (raw if copy_days else None)
    [row] = daemon.held()
    assert (row.cause, row.reasons, row.model) == (Cause("block", "*", "example.net"), held.reasons, "0.0")


def test_mail_that_nobody_could_be_told_of_is_tagged(make_daemon, hop):
    daemon = make_daemon(domains=[], block=["example.org"]).start()
    assert [daemon.send(spam()), daemon.send(ham())] == [250, 250]
    assert [split_stamp(message.data)[0]["X-Spam-Flag"] for message in hop.messages] == ["YES", "YES"]
    assert daemon.held() == []
