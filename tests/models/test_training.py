import numpy as np
import pytest

from hamgate.features import parse
from hamgate.models import Model, Sample
from hamgate.models.columns import NAMED
from hamgate.models.thresholds import DEFAULT_TAG
from hamgate.models.training import parts, refit
from hamgate.models.training.blend import SIGNAL_PRIORS
from hamgate.models.training.local import PARTS, Trainer, capped_weights
from hamgate.models.training.starter import Sources
from hamgate.models.training.table import Table
from tests.models.everyday import everyday_mail
from tests.models.invented import NEWS, TURNIPS, WORK, labels, probability

NOVEL = "quartz fjord sphinx vow judge"


def installation(count=60, first=0, **fields):
    kinds = (WORK, False), (NEWS, False), (TURNIPS, True)
    return [sample for kind, spam in kinds for sample in labels(kind, spam, count, first, **fields)]


@pytest.fixture(scope="module")
def first():
    return refit(installation(), Model.starter())


@pytest.mark.parametrize("part", PARTS["full"])
def test_numpy_scores_as_scikit_learn_does(part):
    samples = [Sample(raw, number % 3 == 0) for number, raw in enumerate(everyday_mail())]
    table, everything, weight = Table.read(samples), np.arange(len(samples)), np.ones(len(samples))
    scale = parts.gram_scale(part, table, everything, weight)
    matrix = parts.design(part, table, everything, scale)
    fitted = parts.regress(part._replace(c=1), matrix[::2], table.spam[::2], weight[::2])
    model = Model.from_bytes(Model("full", parts.as_weights(part, "full", fitted, scale)).to_bytes())
    ours = [model.probability(parse(sample.raw)) for sample in samples]
    assert np.ptp(ours) > 0.1
    assert ours == pytest.approx(fitted.predict_proba(matrix)[:, 1], abs=1e-6)


def test_ten_labels_take_over_from_the_starter():
    result = refit(labels(WORK, False, 5) + labels(TURNIPS, True, 5), Model.starter())
    assert result.promoted
    assert probability(result.model, TURNIPS) > DEFAULT_TAG > probability(Model.starter(), TURNIPS)
    assert probability(result.model, WORK) < 0.1


def test_a_refit_is_repeatable_and_keeps_the_signs_of_signals(first):
    assert refit(installation(), Model.starter()).model.to_bytes() == first.model.to_bytes()
    assert (first.model.weights[NAMED] * SIGNAL_PRIORS >= 0).all()


def test_held_out_mail_decides_the_starters_weight():
    table, everything = Table.read(installation()), np.arange(180)
    wrong = refit([sample._replace(spam=not sample.spam) for sample in installation()], Model.starter()).model
    trainer = Trainer(table, wrong.weights)
    trainer.cross_validate(everything)
    blend = trainer.blend(everything)
    assert blend.models[0] < 0.5
    assert probability(Model("full", blend.fold(trainer.fit(everything))), TURNIPS) > DEFAULT_TAG


def test_the_gate_uses_later_mail_that_neither_model_has_learned(first):
    """The latest spam is of a new kind, so a model that had seen it would show."""
    new = labels(TURNIPS, True, 4, 100) + labels(NOVEL, True, 4, 200)
    result = refit(installation(fitted=True) + new + labels(WORK, False, 6, 100), first.model)
    assert result.promoted and result.held_out.labels == [False] * 3 + [True] * 4
    assert max(result.held_out.candidate[3:] + result.held_out.live[3:]) < DEFAULT_TAG
    assert probability(result.model, NOVEL) > DEFAULT_TAG


def test_a_candidate_that_does_worse_on_later_mail_is_refused(first):
    swapped = [sample._replace(spam=not sample.spam) for sample in installation(200, 100)]
    result = refit(installation(fitted=True) + swapped + installation(200, 300), first.model)
    assert not result.promoted and "log loss" in result.reason and result.model is first.model


@pytest.mark.parametrize("ham", [0, 3, 20])
def test_feedback_that_is_nearly_all_spam_promotes_nothing(ham):
    result = refit(labels(TURNIPS, True, 500) + labels(WORK, False, ham), Model.starter())
    assert not result.promoted and "needs 25 ham" in result.reason


@pytest.mark.parametrize("fitted", [True, False])
def test_a_user_who_calls_300_newsletters_spam_is_capped_and_refused(first, fitted):
    samples = installation(fitted=fitted) + labels(NEWS, True, 300, 100, reporter="eve")
    assert capped_weights(Table.read(samples)).sum() == pytest.approx(180 + 20)
    result = refit(samples, first.model)
    assert not result.promoted and result.held_out and result.reason.startswith("eve reported 300")


def test_a_user_who_reports_300_real_spams_is_not_refused(first):
    assert refit(
        installation(fitted=True) + labels(TURNIPS, True, 300, 100, reporter="bob"), first.model
    ).promoted


def test_new_labels_that_get_older_ham_flagged_are_refused(first):
    old = labels(WORK, False, 200, fitted=True) + installation(25, 200, fitted=True)
    result = refit(old + labels(NEWS, True, 300, 300), first.model)
    assert not result.promoted and "without the new labels" in result.reason


def test_new_spam_labels_alone_are_promoted_when_they_harm_no_ham(first):
    result = refit(installation(fitted=True) + labels(NOVEL, True, 30, 100, reporter="bob"), first.model)
    assert result.promoted and probability(result.model, NOVEL) > DEFAULT_TAG


def test_training_again_on_the_same_labels_is_promoted(first):
    result = refit(installation(fitted=True), first.model)
    assert result.promoted and result.held_out is None


def test_more_mail_than_the_solver_takes_keeps_the_rare_kinds(monkeypatch):
    monkeypatch.setattr(parts, "MAX_ROWS", 40)
    model = refit(installation() + labels(NOVEL, True, 2, 21), Model.starter()).model
    assert (
        min(probability(model, TURNIPS), probability(model, NOVEL)) > DEFAULT_TAG > probability(model, NEWS)
    )


def test_the_57_alone_can_be_refitted():
    wanted, unwanted = "free money credit you your business", "george meeting project lab data"
    starter = Model.starter("spambase")
    result = refit(labels(wanted, False, 100) + labels(unwanted, True, 100), starter, features="spambase")
    assert result.promoted and result.model.features == "spambase"
    assert probability(starter, wanted) > 0.5 > probability(result.model, wanted)


def test_a_source_that_is_left_out_has_no_say_in_the_starter():
    kinds = {
        "a": (WORK, False),
        "b": (f"{WORK} {NEWS}", False),
        "c": (TURNIPS, True),
        "d": (f"{TURNIPS} offer", True),
    }
    samples = [sample for name, kind in kinds.items() for sample in labels(*kind, 10, reporter=name)]
    with_extra = Sources(Table.read(samples + labels(WORK, True, 10, reporter="e")))
    starter = Sources(Table.read(samples)).starter()
    assert (
        with_extra.starter(frozenset("e")).to_bytes() == starter.to_bytes() != with_extra.starter().to_bytes()
    )
