"""The starter, the model's file and its reasons."""

import subprocess
import sys

import pytest

from hamgate.features import parse
from hamgate.models import Model, ModelError, StaleModel
from hamgate.models.model import STARTER
from tests.models import invented
from tests.models.everyday import everyday_mail, personal
from tests.models.invented import NEWS, TURNIPS, WORK, labels, like, log_odds
from tests.support import needs
from tests.support.messages import ham, spam

FRAUD = personal(
    "URGENT BUSINESS",
    "Dear friend, I am a barrister. My late client left the sum of $9 million and no next of kin. "
    "Send your full name and get back to me.",
)


@pytest.fixture(scope="module")
def taught():
    """A refit, with instant learning and remembered labels on top."""
    base = invented.refitted(labels(TURNIPS, True, 30) + labels(WORK, False, 30)).model
    return invented.taught(labels(NEWS, True, 3) + labels(NEWS, False, 1, 1, reporter="ann"), base)


def test_scoring_loads_no_training_library():
    code = (
        "import sys; from hamgate.features import parse; from hamgate.models import Model;"
        "Model.starter().explain(parse(b'Subject: Hi')); print({'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("limit", [1, 5, 10_000])
@pytest.mark.parametrize("features", ["full", "spambase"])
def test_reasons_add_up_to_the_score(taught, features, limit):
    model = taught if features == "full" else Model.starter(features)
    for raw in (
        b"",
        b"Subject: \xff=\n\n\xe4",
        like(NEWS, 1),
        like(TURNIPS, 1),
        like(WORK, 1),
        FRAUD,
        *everyday_mail(),
    ):
        reasons = model.explain(parse(raw), limit, "ann")
        assert len(reasons) <= limit
        assert sum(reason.weight for reason in reasons) == pytest.approx(
            log_odds(model, raw, "ann"), abs=1e-4
        )


def test_reasons_add_up_on_odd_mail(taught):
    for path in needs.corpus("mime").rglob("*.eml"):
        raw = path.read_bytes()
        total = sum(reason.weight for reason in taught.explain(parse(raw)))
        assert total == pytest.approx(log_odds(taught, raw), abs=1e-4), path.name


def test_reasons_name_signals_phrases_and_the_rest():
    model = Model.starter()
    assert "SAYS_SEVERAL" in [reason.name for reason in model.explain(parse(FRAUD))]
    assert model.explain(parse(FRAUD), 3)[-1].kind == "rest"
    assert [reason.name for reason in model.explain(parse(spam()))] == ["GTUBE"]
    model = invented.taught(
        [invented.example(ham("Hi", "zorblat quuxine 代开发票", "kim@example.net"), True)]
    )
    reasons = model.explain(parse(ham("Other", "We have zorblat quuxine. 我们代开发票", "kim@example.net")))
    phrases = " | ".join(reason.name for reason in reasons if reason.kind == "phrase" and reason.weight > 0)
    assert all(text in phrases for text in ("zorblat", "发票", "from: kim@example.net"))


def test_a_saved_model_scores_and_learns_as_before(taught):
    loaded, more = Model.from_bytes(taught.to_bytes()), labels(WORK, True, 1, 9)
    for raw in like(NEWS, 1), like(TURNIPS, 1), like(WORK, 1):
        assert loaded.explain(parse(raw), owner="ann") == taught.explain(parse(raw), owner="ann")
    assert (
        invented.taught(more, loaded).to_bytes()
        == invented.taught(more, taught).to_bytes()
        != taught.to_bytes()
    )


def test_a_model_of_older_features_is_never_loaded(monkeypatch):
    starter = Model.starter()
    with monkeypatch.context() as patch:
        patch.setattr("hamgate.models.file.FEATURE_VERSION", 0)
        old = starter.to_bytes()
    with pytest.raises(StaleModel, match="version 0"):
        Model.from_bytes(old)


@pytest.mark.parametrize("length", [0, 10, 100, -1])
def test_a_truncated_model_is_refused(tmp_path, length):
    (path := tmp_path / "model").write_bytes(STARTER.read_bytes()[:length])
    with pytest.raises(ModelError):
        Model.load(path)
