"""Refits, on invented mail. `test_accuracy` has the real mail."""

from dataclasses import replace

import numpy as np
import pytest

from hamgate.features import parse
from hamgate.models import Model
from hamgate.models.columns import BASE, DECISIVE_COLUMNS, FIXED_COLUMNS, SIGNAL_COLUMN
from hamgate.models.columns import log_odds as weighted_sum
from hamgate.models.sufficiency import Lack
from hamgate.models.thresholds import DEFAULT_QUARANTINE, DEFAULT_TAG, JUST_TAGGED, TAG_LOG_ODDS
from hamgate.models.training import parts, refitting
from hamgate.models.training.evidence import settle
from hamgate.models.training.trial import Tally, does_worse
from tests.models.everyday import everyday_mail
from tests.models.invented import (
    NEWS,
    NOVEL,
    TURNIPS,
    WORK,
    example,
    labels,
    like,
    log_odds,
    near_copy,
    probability,
    refitted,
)
from tests.support.messages import ham


def site(count=60, first=0, **fields):
    kinds = (WORK, False), (NEWS, False), (TURNIPS, True)
    return [each for kind, spam in kinds for each in labels(kind, spam, count, first, **fields)]


@pytest.fixture(scope="module")
def first():
    return refitted(site())


@pytest.mark.parametrize("block", ["header", "text"])
def test_a_model_scores_as_its_regression_does(block):
    rows, part = [example(raw, False).row for raw in everyday_mail()], parts.Part(block, 300)
    matrix, spam = parts.design(part, rows, "full"), np.arange(len(rows)) % 3 == 0
    fitted = parts.regress(part, matrix, spam, np.ones(len(rows)))
    ours = [weighted_sum(row, parts.as_weights(part, "full", fitted)) for row in rows]
    assert np.ptp(ours) > 1 and ours == pytest.approx(fitted.scores(matrix), abs=1e-4)


def test_a_refit_is_repeatable_and_learns_the_sites_spam(first):
    assert refitted(site()).model.to_bytes() == first.model.to_bytes()
    assert first.trial.passed and probability(first.model, TURNIPS) > DEFAULT_TAG > probability(
        first.model, NEWS
    )


def test_mail_unlike_any_label_scores_no_higher_than_with_the_starter(first):
    starter = Model.starter()
    changes = [log_odds(first.model, raw) - log_odds(starter, raw) for raw in everyday_mail()]
    assert max(changes) <= 0 and np.median(changes) > -1


def test_holding_needs_a_header_and_a_text_like_spam():
    model = refitted(site(200)).model
    alike = [model.probability(parse(like(TURNIPS, n))) for n in range(500, 520)]
    borrowed = model.score(parse(ham("", TURNIPS, "zed@elsewhere.test")))
    assert max(alike) > DEFAULT_QUARANTINE > borrowed.probability
    lifted = model.site._replace(weights=model.site.weights + 20 * (np.arange(len(model.weights)) == BASE))
    assert replace(model, site=lifted).evaluate(borrowed.row).total == pytest.approx(JUST_TAGGED)


def test_likeness_to_good_mail_does_not_outweigh_a_decisive_signal(first):
    row = example(like(WORK, "probe"), False).row
    forged = row._replace(signals=[min(DECISIVE_COLUMNS)])
    assert first.model.evaluate(row).total < Model.starter().evaluate(row).total
    assert first.model.evaluate(forged).total == Model.starter().evaluate(forged).total
    assert not first.model.site.weights[FIXED_COLUMNS].any()


@pytest.mark.parametrize("reporters", [[""], ["ann"], ["ann", "bob", "cy", "di", "ed"]])
def test_spam_reports_beside_traffic_are_enough(reporters):
    pitch = f"{TURNIPS} free offer click here now money"
    reports = [x._replace(reporter=reporters[x.label % len(reporters)]) for x in labels(pitch, True, 50)]
    model = refitted(reports, labels(WORK, False, 150) + labels(pitch, False, 50, 100)).model
    assert probability(model, pitch) > DEFAULT_TAG > probability(model, WORK)


@pytest.mark.parametrize(("ham", "spam", "lack"), [(4, 50, Lack.HAM), (50, 4, Lack.SPAM)])
def test_a_refit_needs_incoming_mail_of_both_classes(ham, spam, lack):
    sent = labels(NEWS, False, 50, outgoing=True)
    assert refitted(labels(WORK, False, ham) + labels(TURNIPS, True, spam) + sent) is lack


def test_the_header_of_sent_mail_teaches_nothing(first):
    def with_sent(author):
        sent = [example(ham("", f"{NOVEL} {word}", author), False, outgoing=True) for word in WORK.split()]
        return refitted(site() + sent).model

    assert probability(with_sent("a@one.example"), TURNIPS) == pytest.approx(
        probability(with_sent("b@two.example"), TURNIPS), abs=1e-3
    )


@pytest.mark.parametrize(("kind", "spam"), [(NEWS, True), (TURNIPS, False)])
def test_one_persons_wrong_labels_act_only_for_them(kind, spam):
    result = refitted(site() + labels(kind, spam, 50, 100, reporter="eve"))
    assert result.set_aside == 50 and (probability(result.model, kind) > DEFAULT_TAG) != spam
    assert (result.model.probability(parse(near_copy(like(kind, 100))), "eve") > DEFAULT_TAG) == spam


@pytest.mark.parametrize(
    ("votes", "settled"),
    [
        ([("", False), ("ann", True)], [("", False)]),
        ([("", False), ("ann", True), ("bob", True)], [("", True)]),
        ([("ann", True), ("bob", True), ("", False)], [("", False)]),
        ([("ann", True), ("bob", False)], []),
        ([("ann", True)], [("ann", True)]),
    ],
)
def test_the_newest_label_with_support_wins(votes, settled):
    given = [example(like(NEWS, 1), spam, reporter=name) for name, spam in votes]
    assert [(each.reporter, each.spam) for each in settle(given)] == settled


def test_the_trial_uses_mail_that_neither_model_has_learned(first):
    result = refitted(
        site(fitted=True) + labels(NOVEL, True, 3, 100) + labels(WORK, False, 6, 100), live=first.model
    )
    assert result.trial.passed and result.trial[2:4] == (Tally(6, 0, 3, 0), Tally(6, 0, 3, 0))
    assert result.model.probability(parse(near_copy(like(NOVEL, 100)))) > DEFAULT_TAG


def test_a_candidate_that_does_worse_is_refused(first):
    muddled = labels(TURNIPS, False, 200, 100, fitted=True)
    assert not refitted(site(fitted=True) + muddled + site(30, 500), live=first.model).trial.passed


@pytest.mark.parametrize(
    ("candidate", "live", "worse"),
    [
        ((6, 100), (0, 0), True),
        ((5, 100), (0, 0), False),
        ((0, 60), (0, 90), True),
        ((0, 88), (0, 90), False),
        ((0, 10), (20, 100), False),
    ],
)
def test_what_counts_as_worse(candidate, live, worse):
    assert does_worse(*(Tally(1000, flagged, 100, caught) for flagged, caught in (candidate, live))) == worse


def test_more_labels_than_are_vetted_keep_the_rare_kinds(monkeypatch):
    monkeypatch.setattr(refitting, "MAX_OF_A_CLASS", 20)
    rare = [x._replace(arrived=1.5) for x in labels(NOVEL, True, 2)]
    model = refitted(site(100) + rare).model
    without = refitted(site(100)).model
    assert model.site.evidence(rare[0].row, 0)[0] > without.site.evidence(rare[0].row, 0)[0] + 1


def test_the_57_alone_can_be_refitted():
    wanted, unwanted = "free money credit you your business", "george meeting project lab data"
    given = labels(wanted, False, 100, features="spambase") + labels(unwanted, True, 100, features="spambase")
    result = refitted(given, features="spambase")
    assert result.trial.passed and result.model.features == "spambase"
    assert probability(Model.starter("spambase"), wanted) > 0.5 > probability(result.model, wanted)


def forged(example):
    return example._replace(
        row=example.row._replace(signals=[SIGNAL_COLUMN["PROTECTED_NAME"]], author="boss@home.example")
    )


def test_rescues_of_mail_with_a_decisive_signal_excuse_its_author_and_cost_no_spam(first):
    result = refitted(
        site(fitted=True) + [forged(x) for x in labels(NOVEL, False, 10, 100)], live=first.model
    )
    assert result.trial.passed and result.trial.labels.caught >= first.trial.labels.caught - 3
    letter, offer = (forged(example(like(kind, "probe"), False)).row for kind in (WORK, TURNIPS))
    rows = letter, offer, letter._replace(author="other@home.example")
    assert [result.model.evaluate(row).total >= TAG_LOG_ODDS for row in rows] == [False, True, True]


def test_a_candidate_that_loses_the_older_spam_is_refused(first):
    trial = refitted(site(fitted=True) + labels(TURNIPS, False, 60, 100), live=first.model).trial
    assert trial.catch_lost > 0.5 and not trial.passed
