"""From a label to a verdict: at once, on schedule, and back again."""

import os
import tempfile
from pathlib import Path

import pytest

from hamgate import HamgateError
from hamgate.daemon.actions import labels, models, quarantine
from hamgate.daemon.actions.status import status
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import OWN_HEADER, Lesson, own_mark
from hamgate.daemon.learning.wording import ADVICE
from hamgate.daemon.store import schema, schema_learning
from hamgate.daemon.store.quarantine import DamagedMessage
from hamgate.models import Model
from hamgate.models.sufficiency import Lack
from tests.learning.site import lessons, probability
from tests.models.invented import TURNIPS, WORK, like
from tests.support import needs
from tests.support.daemon import send, split_stamp
from tests.support.messages import ham, spam
from tests.support.waiting import until


def test_a_misjudged_message_is_labelled_the_schedule_fires_and_its_like_is_caught(
    make_daemon, hop, tmp_path
):
    daemon = make_daemon(
        retrain={"schedule": "@every 1s"}, thresholds={"quarantine": None}, workers=2
    ).start()
    with daemon.smtp() as client:  # one connection throughout

        def verdict(raw):
            assert send(client, raw) == 250
            return split_stamp(hop.messages[-1].data)[0]

        assert "X-Spam-Flag" not in verdict(like(TURNIPS, "first"))
        for name in "spam", "ham":
            (tmp_path / name).mkdir()
        (tmp_path / "spam" / "missed.eml").write_bytes(hop.messages[0].data)
        for number, lesson in enumerate(lessons()):
            (tmp_path / ("spam" if lesson.spam else "ham") / f"{number}.eml").write_bytes(lesson.raw)
        [learned] = daemon.json("learn", "--spam", tmp_path / "spam", "--ham", tmp_path / "ham")
        assert (learned["ham"], learned["spam"]) == (20, 21)
        until(lambda: "model=1." in verdict(like(WORK, "probe"))["X-Hamgate"], "the refit to go live", 120)
        assert verdict(like(TURNIPS, "second"))["X-Spam-Flag"] == "YES"
        assert "X-Spam-Flag" not in verdict(like(WORK, "second"))
        daemon.run("model", "rollback")
        until(lambda: "model=0." in verdict(like(WORK, "probe"))["X-Hamgate"], "the rollback")
    assert [version.status for version in daemon.installation.store.models.versions()] == ["rolled back"]


def test_a_label_reaches_every_worker_without_retraining(make_daemon, hop):
    daemon = make_daemon(workers=2, thresholds={"quarantine": None}).start()

    def scores():
        assert {daemon.send(like(TURNIPS, 2)) for _ in range(10)} == {250}
        return {float(split_stamp(message.data)[0]["X-Spam-Score"]) for message in hop.messages[-10:]}

    before = max(scores())
    assert daemon.send(like(TURNIPS, 1)) == 250
    [event] = until(
        lambda: (
            daemon.installation.store.history.search(limit=1, offset=10)
            and daemon.installation.store.history.search(limit=1)
        )
    )
    labels.label(daemon.installation, event.id, True)
    until(lambda: min(scores()) > before, "the label to count")


def test_the_last_label_wins_and_undo_is_as_if_never_given(make_daemon, database):
    installation, raw, probe = make_daemon(database=database).installation, like(TURNIPS, 1), like(TURNIPS, 2)
    untaught = probability(installation, probe)
    ids = [installation.learn([Lesson(raw, is_spam)]).ids for is_spam in (True, False, False)]
    assert (list(map(len, ids)), installation.store.labels.counts()) == ([1, 1, 0], (1, 0))
    only_ham = make_daemon().installation
    only_ham.learn([Lesson(raw, False)])
    assert probability(installation, probe) == probability(only_ham, probe) <= untaught
    labels.undo(installation, ids[1])
    assert probability(installation, probe) > untaught
    labels.undo(installation, ids[0])
    assert probability(installation, probe) == untaught and installation.store.labels.counts() == (0, 0)


def test_only_the_reporter_or_an_admin_can_undo_a_label(make_daemon):
    installation, probe = make_daemon().installation, like(TURNIPS, "probe")
    untaught = probability(installation, probe)
    installation.learn(lessons(), "eve@example.com")
    assert installation.retrain().status == "promoted"
    assert labels.undo(installation, [1], owner="bob@example.com") == 0
    assert labels.forget(installation, "eve@example.com") == 40
    assert models.retrain_if_no_daemon_will(installation).status == "refused"
    assert models.live(installation) is None and probability(installation, probe) == untaught


def test_one_sided_labels_promote_nothing_and_status_says_what_is_missing(make_daemon):
    installation = make_daemon().installation
    installation.learn(
        [Lesson(like(TURNIPS, n), True) for n in range(500)]
        + [Lesson(like(WORK, n), False) for n in range(3)]
    )
    version = installation.retrain()
    assert version.status == "refused" and version.reason == ADVICE[Lack.HAM]
    assert ADVICE[Lack.HAM] in status(installation).attention
    assert installation.screener.screen(Envelope(), ham()).decisions[0].action == "deliver"
    with pytest.raises(HamgateError, match="nothing to roll back"):
        models.rollback(installation)


def test_reports_to_the_bot_in_a_sent_folder_are_not_ham(make_daemon):
    installation = make_daemon(domains=["example.com"]).installation
    report = ham().replace(b"To: bob@example.com", b"To: Filter <Hamgate-Spam@example.com>")
    assert [installation.learn([Lesson(report, spam)]).new for spam in (False, True)] == [0, 1]


def test_our_own_mail_is_never_a_sample_and_the_mark_cannot_be_forged(make_daemon):
    installation = make_daemon().installation
    mark = own_mark(installation.store, "<1@example.com>")
    ours = f"{OWN_HEADER}: {mark}\r\nMessage-ID: <%d@example.com>\r\n\r\nHi\r\n"
    assert [installation.learn([Lesson((ours % number).encode(), True)]).new for number in (1, 2)] == [0, 1]


def test_damage_is_set_aside_and_the_daemon_serves_with_the_model_before(make_daemon, hop):
    daemon = make_daemon().start()
    installation = daemon.installation
    assert (daemon.send(spam("Emptied")), daemon.send(spam("Whole"))) == (250, 250)
    daemon.stop()
    for first in 0, 20:
        installation.learn(lessons(first=first))
        assert installation.retrain().status == "promoted"
    [emptied] = daemon.held(subject="Emptied")
    with installation.store.database.write() as connection:
        connection.execute(schema.bodies.update().where(schema.bodies.c.key == emptied.body).values(raw=b""))
        connection.execute(
            schema_learning.models.update()
            .where(schema_learning.models.c.id == 2)
            .values(data=installation.store.models.data(2)[:999])
        )
    os.truncate(installation.settings.live_model_file, 999)

    assert daemon.start().send(like(WORK, "probe")) == 250
    assert "model=1.80" in split_stamp(hop.messages[0].data)[0]["X-Hamgate"]
    until(lambda: len(daemon.held()) == 1, "the emptied message to be set aside")
    until(
        lambda: (
            {"model file", "model damaged", "damaged mail"}
            <= {a.kind for a in installation.store.alerts.since(0)}
        )
    )
    with pytest.raises(DamagedMessage):
        quarantine.release(installation, emptied.id)


def test_a_model_for_older_features_is_never_used_and_is_refitted(make_daemon, hop, monkeypatch):
    daemon = make_daemon()
    daemon.installation.learn(lessons())
    starter = Model.starter()
    monkeypatch.setattr("hamgate.models.file.FEATURE_VERSION", 0)
    monkeypatch.setattr(Model, "starter", lambda features="full": starter)
    assert daemon.installation.retrain().status == "promoted"
    daemon.start()
    assert daemon.send(like(WORK, "probe")) == 250 and b"model=1." not in hop.messages[0].data
    until(
        lambda: [v.status for v in daemon.installation.store.models.versions()] == ["promoted", "outdated"],
        seconds=120,
    )


def test_another_user_cannot_train_a_store_of_their_own_by_mistake(make_daemon, tmp_path):
    needs.root()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        (config := Path(folder, "config.yaml")).write_text("workers: 1")
        (state := Path(folder, "state")).mkdir(0o700)
        os.chown(state, 54321, 54321)
        installation = Installation(ConfigFile(config))
        installation.learn(lessons(1))
        assert {path.stat().st_uid for path in state.iterdir()} == {
            54321
        }  # root leaves it usable by its owner
        file = ConfigFile(config)
        os.setresuid(54322, 54322, 0)
        try:
            with pytest.raises(HamgateError, match="belongs to user id 54321"):
                Installation(file)
        finally:
            os.setresuid(0, 0, 0)
