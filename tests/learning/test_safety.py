"""No mix of labels, and no undoing of them, leaves a site worse off."""

import mailbox
from pathlib import Path

import pytest

from hamgate.daemon.actions import labels, models
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.loading import load_live
from hamgate.daemon.learning.samples import Lesson
from hamgate.models import Model
from tests.learning.site import decision, flagged, lessons, probability
from tests.models.everyday import everyday_mail
from tests.models.invented import NEWS, TURNIPS, WORK, like
from tests.support.waiting import until

INPUTS = Path(__file__).with_name("inputs")


@pytest.mark.parametrize("name", ["spam-heavy", "sent-only"])
@pytest.mark.parametrize("outgoing", [True, False], ids=["imported", "learned as plain ham"])
def test_lopsided_folders_flag_no_good_mail(make_daemon, name, outgoing):
    installation = make_daemon().installation
    good = [(INPUTS / name / "good.eml").read_bytes(), *everyday_mail()]
    before = flagged(installation, good)
    installation.learn(
        Lesson(message.as_bytes(), path.stem == "Junk", outgoing=outgoing and path.stem == "Sent")
        for path in INPUTS.glob(f"{name}/mail/*.mbox")
        for message in mailbox.mbox(path, create=False)
    )
    assert flagged(installation, good) == before
    installation.retrain()
    assert flagged(installation, good) == before


@pytest.fixture
def trained(make_daemon):
    daemon = make_daemon()
    daemon.installation.learn(lessons(40), sync=False)
    assert daemon.installation.retrain().status == "promoted"
    return daemon


def test_a_rollback_gives_the_model_as_it_was(trained):
    installation, news = trained.installation, [like(NEWS, n) for n in range(20, 60)]
    before = [probability(installation, raw) for raw in news]
    installation.learn([Lesson(like(NEWS, n), True) for n in range(40)])
    assert installation.retrain().status == "promoted" and flagged(installation, news) > 30
    models.rollback(installation)
    assert [probability(installation, raw) for raw in news] == before
    installation.learn([Lesson(like(NEWS, 70), True)])
    assert decision(installation, like(NEWS, 70)).action == "tag"


def test_after_an_undo_the_refit_stays_until_the_next_one_is_ready(trained):
    installation, probe = trained.installation, like(TURNIPS, "probe")
    before = probability(installation, probe)
    assert labels.undo(installation, [1]) == 1
    assert (models.live(installation).id, probability(installation, probe)) == (1, before)
    assert models.retraining(Installation(ConfigFile(trained.config))).pending
    trained.start()
    until(lambda: not models.retraining(installation).pending, "the refit", 120)
    assert [(each.status, each.ham + each.spam) for each in models.versions(installation)] == [
        ("promoted", 79),
        ("outdated", 80),
    ]
    assert installation.store.models.data(1) == b""


def test_a_failed_retraining_is_reported_and_not_repeated(trained, monkeypatch):
    installation = trained.installation
    monkeypatch.setattr("sys.executable", "/bin/false")
    models.request_retraining(installation)
    with pytest.raises(Exception, match="status 1"):
        models.attend(installation)
    pending, problem = models.retraining(installation)
    assert not pending and "status 1" in problem


def test_a_promotion_says_why_and_keeps_its_trial(trained):
    version = models.live(trained.installation)
    assert "40 spam" in version.reason and "40 labelled ham" in version.reason
    assert version.figures["candidate"]["false_positives"] <= version.figures["live"]["false_positives"]
    assert len(models.held_out(trained.installation, version.id)["labels"]) == 80


def test_a_command_rebuilds_an_outdated_model_when_no_daemon_will(make_daemon, monkeypatch):
    installation, starter = make_daemon().installation, Model.starter()
    installation.learn(lessons(), sync=False)
    with monkeypatch.context() as patch:
        patch.setattr("hamgate.models.file.FEATURE_VERSION", 0)
        patch.setattr(Model, "starter", lambda features="full": starter)
        installation.retrain()
    installation.sync()
    assert load_live(installation.settings).meta["refit"] == 2
    assert [decision(installation, like(kind, "probe")).action == "deliver" for kind in (WORK, TURNIPS)] == [
        True,
        False,
    ]
