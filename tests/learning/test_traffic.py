"""Learning from the mail that flows, and watching what a new model does to it."""

import time

import pytest

from hamgate.daemon.actions import labels, models
from hamgate.daemon.learning import traffic
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.learning.traffic import TrafficSampler, row_of, sampled
from hamgate.daemon.store.database import StoreError
from hamgate.features import parse
from hamgate.models import Model
from tests.learning.site import decision, flagged, lessons
from tests.models.invented import NEWS, TURNIPS, WORK, like, near_copy
from tests.support.daemon import send
from tests.support.waiting import until

FRAUD = "urgent barrister inheritance million dollars beneficiary funds confidential winner lottery claim"


def flow(installation, messages, sampler=None):
    """What the mail path does with each message."""
    sampler, model = sampler or TrafficSampler(), installation.screener.model
    for raw in messages:
        score = model.score(mail := parse(raw))
        sampler.offer(
            installation.settings,
            model,
            mail.message_id,
            mail,
            score,
            ["bob@example.com"],
            score.probability >= 0.7,
        )
    sampler.flush(installation.store)


def test_spam_reports_are_enough_beside_the_daemons_traffic(make_daemon):
    daemon = make_daemon(retention={"copy_days": 0}).start()
    installation = daemon.installation
    installation.learn([Lesson(like(TURNIPS, n), True) for n in range(30)])
    assert labels.advice(installation) and installation.retrain().status == "refused"
    with daemon.smtp() as client:
        assert {send(client, like(WORK, n)) for n in range(60)} == {250}
    until(lambda: installation.store.traffic.count() == 60)
    assert not labels.advice(installation) and installation.retrain().status == "promoted"
    assert [
        flagged(installation, (like(kind, n) for n in range(100, 120))) > 15 for kind in (TURNIPS, WORK)
    ] == [True, False]


@pytest.mark.parametrize("features", ["full", "spambase"])
def test_the_sample_keeps_what_was_scored_and_no_text(make_daemon, database, features):
    installation, raw = (
        make_daemon(database=database, scoring={"features": features}).installation,
        like(FRAUD, 1),
    )
    flow(installation, [raw])
    [seen], model = sampled(installation.settings, installation.store), Model.starter(features)
    assert model.evaluate(row_of(seen)).total == pytest.approx(model.score(parse(raw)).log_odds, abs=1e-4)
    assert b"barrister" not in seen.features


def test_the_sample_is_bounded_in_size_rate_and_age(make_daemon, database, monkeypatch):
    installation, sampler = (
        make_daemon(database=database, learning={"traffic_messages": 10}).installation,
        TrafficSampler(),
    )
    store, start = installation.store, time.time()
    flow(installation, (like(WORK, n) for n in range(30)), sampler)
    assert store.traffic.count() == 10
    monkeypatch.setattr(time, "time", lambda: start + 4 * traffic.DAY)
    flow(installation, (like(NEWS, n) for n in range(30)), sampler)
    assert store.traffic.count() == 15
    taught = installation.learn([Lesson(like(WORK, n), False, presumed=True) for n in range(30)])
    assert (taught.presumed, taught.new, store.traffic.count()) == (10, 0, 20)
    monkeypatch.setattr(time, "time", lambda: start + 31 * traffic.DAY)
    models.expire(installation)
    assert store.traffic.count() == 15


def test_the_sample_waits_while_the_store_is_down(make_daemon, monkeypatch):
    installation, sampler = make_daemon().installation, TrafficSampler()

    def fail(_):
        raise StoreError("down")

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(installation.store.traffic, "add", fail)
        flow(installation, [like(WORK, 1)], sampler)
    sampler.flush(installation.store)
    assert installation.store.traffic.count() == 1


@pytest.mark.parametrize(
    ("mail", "status"),
    [
        ([like(NEWS, n) for n in range(100, 160)], "rolled back"),
        ([near_copy(like(NEWS, 1)) for _ in range(60)], "promoted"),
        ([like(kind, n) for n in range(100, 140) for kind in (NEWS, FRAUD)], "promoted"),
        ([like(WORK, n) for n in range(100, 160)], "promoted"),
    ],
    ids=["varied mail that only it flags", "one campaign", "a wave of spam", "the usual mail"],
)
def test_a_model_that_flags_far_more_than_in_its_trial_is_rolled_back(make_daemon, mail, status):
    installation = make_daemon().installation
    flow(installation, (like(WORK, n) for n in range(60)))
    installation.learn([Lesson(like(NEWS, n), True) for n in range(40)], sync=False)
    assert installation.retrain().status == "promoted"
    flow(installation, mail)
    models.attend(installation)
    alerted = any(alert.kind == "model rolled back" for alert in installation.store.alerts.since(0))
    assert (models.versions(installation)[0].status, alerted) == (status, status == "rolled back")
    assert (decision(installation, like(NEWS, 1)).action == "deliver") == alerted


def test_new_traffic_is_worth_a_refit_but_does_not_undo_a_rollback(make_daemon, monkeypatch):
    installation, runs = make_daemon().installation, []
    monkeypatch.setattr(models, "NEW_TRAFFIC", 5)
    monkeypatch.setattr(models, "retrain", lambda installation: runs.append(1) or installation.retrain())
    installation.learn(lessons(), sync=False)
    for messages, expected in (0, 1), (4, 1), (1, 2):
        flow(installation, (like(WORK, (messages, n)) for n in range(messages)))
        models.retrain_if_news(installation)
        assert len(runs) == expected
    models.rollback(installation)
    flow(installation, (like(WORK, n) for n in range(100, 110)))
    models.retrain_if_news(installation)
    assert len(runs) == 2
