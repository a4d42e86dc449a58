import random

import pytest

from hamgate.features import parse
from hamgate.models import Model, Sample
from hamgate.models.columns import BASE
from hamgate.models.instant import REPORTER_ALLOWANCE, SPAM_MARGIN
from hamgate.models.thresholds import DEFAULT_TAG
from tests.models.everyday import everyday_mail
from tests.models.invented import NEWS, TURNIPS, WORK, labels, like, log_odds, probability
from tests.support.messages import ham


@pytest.fixture
def model():
    return Model.starter().copy()


def moved(model, sample):
    before = log_odds(model, sample.raw)
    model.learn(sample)
    return log_odds(model, sample.raw) - before


def varied(seed):
    draw = random.Random(seed)
    words = ["".join(draw.choices("etaoinshrdlu", k=6)) for _ in range(60)]
    return ham(words[0], " ".join(words), f"{words[1]}@example.net")


def test_one_label_flips_its_like_and_leaves_other_mail(model):
    model.learn(Sample(like(TURNIPS, 1), True))
    assert log_odds(model, like(TURNIPS, 1)) == pytest.approx(SPAM_MARGIN, abs=1e-3)
    assert probability(model, TURNIPS) > DEFAULT_TAG > probability(model, WORK)
    model.learn(Sample(like(TURNIPS, 2), False))
    assert probability(model, TURNIPS) < 0.5


def test_spam_labels_alone_catch_copies_and_hardly_move_good_mail(model):
    for seed in range(500):
        model.learn(Sample(varied(seed), True))
    starter = Model.starter()
    assert max(log_odds(model, raw) - log_odds(starter, raw) for raw in everyday_mail()) < 1.5
    assert max(model.probability(parse(ham())), probability(model, WORK)) < DEFAULT_TAG
    assert model.probability(parse(varied(400) + b"With one more line.\r\n")) > DEFAULT_TAG


def test_ham_labels_let_spam_labels_generalise_again(model):
    for sample in [Sample(varied(seed), True) for seed in range(9)] + labels(WORK, False, 2):
        model.learn(sample)
    model.learn(Sample(like(TURNIPS, 1), True))
    assert probability(model, TURNIPS) > DEFAULT_TAG


@pytest.mark.parametrize("spam", [True, False])
def test_one_reporter_is_capped_for_a_day_and_nobody_else_is(model, spam):
    model.weights[BASE] += 0 if spam else 20  # So that every label asks for a move.
    total = sum(moved(model, Sample(varied(seed), spam, reporter="eve")) for seed in range(300))
    assert abs(total) == pytest.approx(REPORTER_ALLOWANCE, abs=0.1)
    assert not moved(model, Sample(like(NEWS, 1), spam, reporter="eve"))
    assert moved(model.copy(), Sample(like(NEWS, 1), spam, reporter="bob"))
    assert moved(model, Sample(like(NEWS, 1), spam, reporter="eve", labelled=86400))


def test_the_57_alone_learn_in_small_steps():
    assert 0 < moved(Model.starter("spambase"), Sample(ham("Hi", "Our meeting; free parts"), True)) < 0.5


def test_a_loaded_model_does_not_learn():
    with pytest.raises(ValueError, match="read-only"):
        Model.starter().learn(Sample(ham(), False))
