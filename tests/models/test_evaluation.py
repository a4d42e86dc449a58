import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binom
from sklearn import metrics as reference

from hamgate.models.evaluation import Report, advise, charts, measure

THRESHOLDS = {"tag": 0.7, "quarantine": 1.0, "reject": None}


def scored(count, seed=0):
    random = np.random.default_rng(seed)
    labels = random.random(count) < 0.4
    return labels, 1 / (1 + np.exp(-random.normal(labels * 4 - 2, 2)))


def test_the_figures_equal_scikit_learns():
    labels, probabilities = scored(500)
    probabilities = probabilities.round(1).clip(0.01, 0.99)  # Ties, and some at the threshold.
    found, flags = measure(labels, probabilities, 0.7), probabilities >= 0.7
    matrix = [[found.true_negatives, found.false_positives], [found.false_negatives, found.true_positives]]
    assert matrix == reference.confusion_matrix(labels, flags).tolist()
    for name in "accuracy", "precision", "recall", "f1":
        assert getattr(found, name) == pytest.approx(getattr(reference, f"{name}_score")(labels, flags))
    assert found.specificity == pytest.approx(reference.recall_score(~labels, ~flags))
    assert found.auc == pytest.approx(reference.roc_auc_score(labels, probabilities))
    assert found.log_loss == pytest.approx(reference.log_loss(labels, probabilities))


def test_figures_that_do_not_exist_are_none():
    found = measure([False, False], [0.1, 0.2], 0.5)
    assert (found.auc, found.precision, found.recall, found.specificity) == (None, None, None, 1)
    with pytest.raises(ValueError, match="between 0 and 1"):
        measure([True], [np.nan], 0.5)


@pytest.mark.parametrize(("count", "rate"), [(1000, 0.01), (100_000, 0.05), (2995, 0.001)])
def test_advice_allows_as_many_false_positives_as_the_binomial_does(count, rate):
    allowed = int(binom.ppf(0.05, count, rate)) - 1
    probabilities = np.r_[np.full(allowed, 0.9), 0.6, np.full(count - allowed - 1, 0.1), 0.95, 0.3]
    advice = advise(np.arange(count + 2) >= count, probabilities, rate)
    assert (advice.threshold, advice.false_positives, advice.recall) == (0.61, allowed, 0.5)
    assert advice.confidence == pytest.approx(binom.sf(allowed, count, rate))
    assert advice.confidence >= 0.95


def test_advice_holds_as_often_as_it_says():
    random = np.random.default_rng(0)  # With uniform scores, the true rate at t is 1 - t.
    given = [advise(np.zeros(500), random.random(500), 0.02) for _ in range(400)]
    assert 0.95 <= np.mean([1 - advice.threshold <= 0.02 for advice in given]) < 1


def test_advice_says_when_there_is_too_little_ham_or_no_threshold():
    advice = advise(np.zeros(100), np.full(100, 0.999991), 0.001)
    assert 0.999991 < advice.threshold < 0.999992
    assert advice.confidence == pytest.approx(1 - 0.999**100)
    assert "2,995 ham" in str(advice)
    assert advise([False], [1.0], 0.01).threshold is None
    with pytest.raises(ValueError, match="needs ham"):
        advise([True], [0.5], 0.01)


@pytest.mark.parametrize(
    ("labels", "probabilities"), [scored(200_000), ([], []), ([True], [1.0]), ([False, True], [0.0, 1.0])]
)
def test_charts_are_small_well_formed_and_inert(labels, probabilities):
    hostile = '"><script>alert(1)</script>'
    metrics = measure(labels, probabilities, 0.7)
    page = Report(hostile, labels, probabilities, metrics, THRESHOLDS, [(hostile, 2), ("b", -1)]).html()
    assert len(page) < 80_000
    assert not re.search(r"<script|style=|href=|src=|\bnan\b|\binf\b", page)
    pictures = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page)]
    assert len(pictures) == 6
    assert hostile in "".join(pictures[-1].itertext())
    used = {name for svg in pictures for node in svg.iter() for name in node.get("class", "").split()}
    assert used - {"plain", "start"} <= set(re.findall(r"\.([a-z]+)", charts.stylesheet()))


def test_charts_plot_the_right_values():
    labels, probabilities = [False, False, False, False, True, True], [0.0, 0.0, 0.0, 0.8, 0.8, 0.45]
    assert "tag 0.7: 50.0% of spam, 25.00% of ham" in charts.roc(labels, probabilities, THRESHOLDS)
    assert "2 messages near 0.80: 50% were spam" in charts.calibration(labels, probabilities)
    matrix = ElementTree.fromstring(charts.confusion(measure(labels, probabilities, 0.3)))
    assert [node.text for node in matrix if "large" in node.get("class")] == ["3", "1", "0", "2"]
    curve = ElementTree.fromstring(charts.sigmoid({"tag": 0.5}))
    dot = curve.find("circle")
    assert f"{dot.get('cx')},{dot.get('cy')}" in curve.find("polyline").get("points").split()
