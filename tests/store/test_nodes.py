"""Several nodes on one PostgreSQL."""

import pytest

from hamgate.daemon.actions import labels, lists, quarantine
from hamgate.daemon.actions.jobs import Job
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.runtime.jobs import Turns
from tests.support.daemon import split_stamp
from tests.support.load import Load
from tests.support.messages import ham, spam
from tests.support.postgres import Postgres
from tests.support.waiting import until


@pytest.fixture
def nodes(make_daemon, postgres):
    url = postgres.new_database()
    return [make_daemon(database=url, domains=["example.com"]) for _ in range(2)]


def test_nodes_share_the_quarantine_the_labels_and_the_lists(nodes, hop):
    one, two = (node.start() for node in nodes)
    raw = spam()
    assert one.send(raw) == 250
    [row] = two.json("quarantine", "list")
    two.run("quarantine", "release", row["id"], "--no-learn")
    assert split_stamp(hop.wait_for("bob@example.com").data)[1] == raw
    assert one.held() == []

    def verdict_of_two(message):
        before = len(hop.messages)
        assert two.send(message) == 250
        return split_stamp(hop.messages[-1].data)[0]["X-Hamgate"] if len(hop.messages) > before else "held"

    offer = ham("Pallets of turnips", "Our turnip wholesale catalogue is ready for your inspection.")
    before = verdict_of_two(offer).split(";")[0]
    ids = one.installation.learn([Lesson(offer, True)]).ids
    until(lambda: verdict_of_two(offer).split(";")[0] > before or two.held(), "the label to count", 5)
    labels.undo(one.installation, ids)
    until(lambda: verdict_of_two(offer).split(";")[0] == before, "the undo to count")
    lists.set_entry(one.installation, "*", "ann@example.org", "block")
    until(lambda: verdict_of_two(ham()) == "held", "the list to count")


def test_a_job_runs_on_one_node(nodes):
    ran, turns = [], [Turns(node.installation) for node in nodes]
    for now, order in (0, turns), (60, turns), (120, turns[::-1]):
        for node in order:
            node.take(Job("x", "@every 1m", ran.append), "@every 1m", now)
    assert ran == [node.installation for node in nodes]


def test_without_the_database_good_mail_flows_and_spam_waits(make_daemon, hop):
    with Postgres() as server:
        node = make_daemon(database=server.new_database()).start()
        assert node.send(spam("before")) == 250
        server.stop()
        assert (node.send(ham("during")), node.send(spam("during"))) == (250, 451)
        node.stop()
        node.start()
        assert (node.send(ham("after a restart")), node.send(spam("during"))) == (250, 451)
        server.start()
        assert node.send(spam("after")) == 250
        assert [row.subject for row in node.held()] == ["after", "before"]
        assert len(hop.to("bob@example.com")) == 2
        until(lambda: node.installation.store.history.search("after a restart"), "the history to catch up")


def test_killing_nodes_and_the_database_loses_nothing(make_daemon, hop):
    with Postgres() as server:
        url = server.new_database()
        pair = [make_daemon(database=url).start() for _ in range(2)]
        with Load([node.port for node in pair]) as load:
            for node in pair:
                load.wait_for_more(40)
                node.kill()
                load.wait_for_more(40)
                node.start()
            server.stop()
            load.wait_for_more(20)
            server.start()
            load.wait_for_more(60)
        hop.messages[:] = [one for one in hop.messages if one.to != ["postmaster@example.com"]]  # alerts
        assert load.lost(hop, pair[0]) == []


def test_a_sqlite_store_moves_into_postgresql(make_daemon, postgres, hop):
    node = make_daemon().start()
    raw = spam(body="\x00 and \u00e9")
    assert (node.send(raw), node.send(ham("An invoice"))) == (250, 250)
    node.installation.learn([Lesson(ham(), False)])
    lists.set_entry(node.installation, "bob@example.com", "example.net", "block")
    node.installation.store.close()
    url = postgres.new_database()
    node.configure(database=url)
    assert "stop the daemon first" in node.run("move-store", check=False).stderr
    node.stop()
    [moved] = node.json("move-store")
    assert (moved["rows"]["history"], moved["rows"]["labels"]) == (2, 1)

    other = make_daemon(database=url).start()
    assert other.installation.policy.entries("bob@example.com") == {"example.net": "block"}
    quarantine.release(other.installation, other.held()[0].id)
    assert split_stamp(hop.messages[-1].data)[1] == raw
    assert other.send(ham("A second invoice")) == 250
    until(
        lambda: len(other.installation.store.history.search("invoice")) == 2, "new rows after the moved ones"
    )
