"""Whose label acts for whom, and how labels are looked at."""

import time

import pytest

from hamgate.daemon.actions import campaigns, labels, models
from hamgate.daemon.learning.samples import Lesson
from hamgate.features import Findings
from tests.learning.site import decision, lessons
from tests.models.invented import NEWS, TURNIPS, WORK, like, near_copy
from tests.support.messages import ham
from tests.support.waiting import until

ANN, BOB, CY = (f"{name}@example.com" for name in ("ann", "bob", "cy"))


def invoice(number):
    text = f"Please find invoice {number} for the cleaning of your offices. Payment is due in thirty days."
    return ham(f"Invoice {number}", text, "accounts@brightclean.example")


@pytest.mark.parametrize(
    ("labelled", "next_one", "spam"),
    [(invoice(41), invoice(42), True), (like(TURNIPS, 99), near_copy(like(TURNIPS, 99)), False)],
    ids=["a junked invoice", "a released spam"],
)
def test_one_persons_label_acts_for_them_alone_even_after_a_refit(make_daemon, labelled, next_one, spam):
    installation = make_daemon().installation
    installation.learn(lessons(60))
    installation.retrain()
    [label] = installation.learn([Lesson(labelled, spam)], ANN).ids
    for _ in "at once", "after a refit":
        hers, his = (decision(installation, next_one, person) for person in (ANN, BOB))
        assert (hers.action != "deliver", hers.cause.kind, hers.cause.entry) == (spam, "label", str(label))
        assert (his.action != "deliver", his.cause.kind) == (not spam, "thresholds")
        assert installation.retrain().status == "promoted"
    labels.undo(installation, [label], owner=ANN)
    assert decision(installation, next_one, ANN).cause.kind == "thresholds"


def test_the_commands_apply_list_and_undo_a_persons_labels(make_daemon, tmp_path):
    daemon = make_daemon()
    (file := tmp_path / "invoice.eml").write_bytes(invoice(41))
    daemon.installation.learn([Lesson(like(WORK, 1), False, presumed=True)])
    daemon.installation.learn([Lesson(invoice(40), True)], ANN)
    assert [daemon.json("score", file, "--recipient", to, check=False)[0]["action"] for to in (ANN, BOB)] == [
        "tag",
        "deliver",
    ]
    [listed] = daemon.json("labels", "list")
    assert (listed["subject"], listed["reporter"], listed["spam"]) == ("Invoice 40", ANN, True)
    refused = daemon.run("labels", "undo", "9" * 30, check=False)
    assert refused.returncode and "no such labels" in refused.stderr
    assert labels.get(daemon.installation, int("9" * 30)) is None
    assert labels.get(daemon.installation, listed["id"], BOB)[3::2] == ("", "")


@pytest.mark.parametrize("copy_days", [7, 0])
def test_a_campaign_that_two_people_report_is_offered_with_its_copies(make_daemon, hop, database, copy_days):
    daemon = make_daemon(database=database, retention={"copy_days": copy_days}).start()
    installation, people = daemon.installation, [ANN, BOB, CY]
    for person in people:
        assert daemon.send(like(NEWS, 1) + f"For {person}\r\n".encode(), person) == 250
    assert daemon.send(like(WORK, 1), CY) == 250
    until(lambda: installation.store.traffic.count() == 4 and len(installation.store.history.search()) == 4)
    installation.learn([Lesson(hop.messages[0].data, True)], ANN)
    assert campaigns.recent(installation) == []
    [second] = installation.learn([Lesson(hop.messages[1].data, True)], BOB).ids
    [campaign] = campaigns.recent(installation)
    assert (campaign.label, campaign.reporters, [copy.recipient for copy in campaign.copies]) == (
        second,
        [ANN, BOB],
        [CY],
    )
    for _ in range(2):
        campaigns.announce(installation)
    until(lambda: [alert.kind for alert in installation.store.alerts.since(0)].count("campaign") == 1)
    assert decision(installation, like(NEWS, 1), CY).action == "tag"
    ids = {event.recipient: event.id for event in installation.store.history.search()[1:]}
    assert {
        name: label.reporter for name, label in labels.of_messages(installation, ids.values()).items()
    } == {ids[ANN]: ANN, ids[BOB]: BOB}
    assert list(labels.of_messages(installation, ids.values(), BOB)) == [ids[BOB]]


def test_a_sample_keeps_the_findings_of_its_arrival(make_daemon, database):
    installation, findings = make_daemon(database=database).installation, Findings(virus="Eicar")
    [label] = installation.learn([Lesson(ham(), True, findings=findings)], sync=False).ids
    assert installation.store.labels.get(label)[1].findings == findings


def test_label_days_removes_old_labels_with_their_samples_and_their_effect(make_daemon, monkeypatch):
    installation = make_daemon(retention={"label_days": 10}).installation
    then = time.time() - 11 * 86400
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: then)
        [old] = installation.learn([Lesson(invoice(1), True)], ANN).ids
    [new] = installation.learn([Lesson(like(NEWS, 1), True)], ANN).ids
    assert decision(installation, invoice(2), ANN).action == "tag"
    models.expire(installation)
    installation.sync()
    assert installation.store.labels.ids() == [new] and labels.get(installation, old) is None
    assert [decision(installation, raw, ANN).action for raw in (invoice(2), like(NEWS, 1))] == [
        "deliver",
        "tag",
    ]


def test_a_message_that_cannot_be_parsed_is_skipped(make_daemon):
    taught = make_daemon().installation.learn([Lesson(None, True), Lesson(ham(), False)], sync=False)
    assert (taught.read, taught.new) == (2, 1)
