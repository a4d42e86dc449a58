"""What a label does at once, and for whom."""

import numpy as np
import pytest

from hamgate.features import parse
from hamgate.models import Model, background
from hamgate.models.columns import block_sums
from hamgate.models.thresholds import CLEARLY_GOOD, DEFAULT_TAG, JUST_TAGGED, TAG_LOG_ODDS
from tests.models.everyday import everyday_mail
from tests.models.invented import (
    NEWS,
    TURNIPS,
    WORK,
    example,
    labels,
    like,
    log_odds,
    near_copy,
    probability,
    taught,
)
from tests.support.messages import ham

OFFER = like(TURNIPS, 1)


def test_an_admins_label_flips_its_like_and_leaves_other_mail():
    model = taught([example(OFFER, True)])
    assert log_odds(model, near_copy(OFFER)) == pytest.approx(JUST_TAGGED)
    assert log_odds(model, like(TURNIPS, 2)) > log_odds(Model.starter(), like(TURNIPS, 2)) + 1
    assert probability(model, WORK) < DEFAULT_TAG


@pytest.mark.parametrize(("spam", "expected"), [(True, JUST_TAGGED), (False, CLEARLY_GOOD)])
def test_a_persons_label_acts_for_them_alone_and_is_named(spam, expected):
    start = taught([example(OFFER, not spam)])
    model, copy = taught([label := example(OFFER, spam, reporter="ann")], start), near_copy(OFFER)
    assert log_odds(model, copy, "ann") == pytest.approx(expected)
    assert log_odds(model, copy, "bob") == log_odds(model, copy) == log_odds(start, copy)
    assert log_odds(model, like(WORK, 1), "ann") == log_odds(start, like(WORK, 1))
    assert model.personal(model.score(parse(copy)), "ann")[:2] == (label.label, spam)
    assert ("OWN_LABEL", label.label) in [(r.name, r.label) for r in model.explain(parse(copy), owner="ann")]


@pytest.mark.parametrize(
    ("votes", "for_everyone"),
    [
        ([("ann", True), ("bob", True)], True),
        ([("ann", True), ("ann", True)], False),
        ([("cy", False), ("ann", True), ("bob", True)], False),
        ([("cy", False), ("ann", True), ("bob", True), ("di", True)], True),
    ],
)
def test_a_label_acts_for_everyone_once_colleagues_agree(votes, for_everyone):
    copies = [example(OFFER + b"For %b\r\n" % name.encode(), spam, reporter=name) for name, spam in votes]
    score = taught(copies).score(parse(near_copy(OFFER)))
    assert (score.probability > DEFAULT_TAG, score.label) == (
        for_everyone,
        copies[-1].label if for_everyone else None,
    )


def test_a_rescue_does_not_pass_a_copy_of_its_text_from_another_author():
    body = like(NEWS, 1).partition(b"\r\n\r\n")[2].decode()
    model = taught(
        [example(ham("Notice", body, "bank@bank.example"), False, reporter="ann")],
        taught(labels(NEWS, True, 3)),
    )
    scores = [
        log_odds(model, ham("Notice", body, author), "ann")
        for author in ("bank@bank.example", "x@evil.example")
    ]
    assert scores[0] == pytest.approx(CLEARLY_GOOD) and scores[1] > TAG_LOG_ODDS


def test_no_number_of_spam_labels_raises_good_mail_past_the_guard():
    public, starter = background.shipped().rows, Model.starter()
    wrong = [example(raw, True) for raw in everyday_mail()]
    wrong += [wrong[0]._replace(row=row, addressing=wrong[0].addressing[:0]) for row in public[::4]]
    own = labels(WORK, False, 50)
    model = Model("full", taught(wrong + labels(f"{WORK} {TURNIPS}", True, 50), ham=own).weights)

    def rises(rows):
        return np.array([model.evaluate(row).total - starter.evaluate(row).total for row in rows])

    assert rises(public).max() > 0.05 and (rises(public) > 0.11).mean() <= 0.01
    assert rises([x.row for x in own]).max() < 0.11


def test_unreported_copies_in_the_traffic_do_not_stop_a_label():
    traffic = [example(near_copy(OFFER), False)] * 20
    guarded, free = (
        taught([example(OFFER, True)], traffic=each + labels(WORK, False, 500)) for each in (traffic, [])
    )
    assert probability(guarded, TURNIPS) > probability(Model.starter(), TURNIPS)
    assert probability(guarded, TURNIPS) == pytest.approx(probability(free, TURNIPS), abs=0.1)


def test_the_address_that_spam_came_to_is_not_learned():
    spam, model = example(OFFER, True), taught(labels(TURNIPS, True, 5))
    moved = spam.row._replace(slots=np.r_[spam.addressing, spam.row.slots[-1:]], split=len(spam.addressing))
    assert len(spam.addressing) > 10 and block_sums(moved, model.weights)[1] == pytest.approx(0, abs=0.05)


def test_the_57_alone_learn_in_small_steps():
    raw, starter = ham("Hi", "Our meeting; free parts"), Model.starter("spambase")
    assert 0 < log_odds(taught([example(raw, True, "spambase")], starter), raw) - log_odds(starter, raw) < 0.5
