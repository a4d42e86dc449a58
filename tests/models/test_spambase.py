import io
import subprocess
import sys

import numpy as np
import pytest

from hamgate.features import SPAMBASE_NAMES
from hamgate.models.evaluation import measure
from hamgate.models.spambase import Scorer, ScorerError, TableError, read_split, read_table, scorer, shipped
from hamgate.models.spambase.fitting import Penalty, fit
from tests.support import needs

COLUMNS = list("abcdef")


def sample(seed, rows=100):
    random = np.random.default_rng(seed)
    values = random.exponential(1, (rows, 6)) * (random.random((rows, 6)) < 0.7)
    return values, values[:, 0] - values[:, 1] + random.normal(0, 0.3, rows) > 0


@pytest.mark.parametrize("kind", ["l1", "l2"])
def test_the_saved_model_scores_as_scikit_learn_does(kind):
    fitted = fit(*sample(0), (Penalty(kind, 1e-4), Penalty(kind, 3)))
    assert fitted.penalty == Penalty(kind, 3)
    loaded = Scorer.from_bytes(fitted.scorer(COLUMNS).to_bytes())
    unseen, spam = sample(1, 300)
    probabilities = loaded.probabilities(unseen)
    assert np.abs(probabilities - fitted.pipeline.predict_proba(unseen)[:, 1]).max() < 1e-6
    assert measure(spam, probabilities, 0.5).auc > 0.9
    assert loaded.contributions(unseen[0]).sum() + loaded.intercept == pytest.approx(
        loaded.log_odds(unseen)[0]
    )


def test_too_few_rows_of_a_class():
    with pytest.raises(TableError, match="97 ham and 3 spam"):
        fit(sample(0)[0], np.arange(100) < 3)


def test_the_shipped_model_on_the_rows_that_it_never_saw():
    folder = needs.corpus("spambase")
    table = read_table((folder / "spambase.data").read_text(), SPAMBASE_NAMES)
    test = read_split((folder / "spam.traintest").read_text(), len(table.spam))
    assert (len(table.spam), table.spam.sum(), test.sum()) == (4601, 1813, 1536)
    assert shipped().columns == tuple(SPAMBASE_NAMES)
    assert measure(table.spam[test], shipped().probabilities(table.values[test]), 0.5).error_rate <= 0.05


def test_scoring_loads_neither_scikit_learn_nor_scipy():
    code = """if True:
        import sys, numpy
        from hamgate.models.spambase import shipped
        assert 0 < shipped().probabilities(numpy.ones((1, 57)))[0] < 1
        assert not {"sklearn", "scipy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


def test_a_damaged_foreign_or_pickled_file_is_refused(monkeypatch):
    saved, pickled = shipped().to_bytes(), io.BytesIO()
    np.savez(pickled, format=np.array([{}], dtype=object))
    for content in b"", saved[:-100], saved[:5000] + bytes(50) + saved[5050:], pickled.getvalue():
        with pytest.raises(ScorerError, match="damaged"):
            Scorer.from_bytes(content)
    monkeypatch.setattr(scorer, "FORMAT", 2)
    with pytest.raises(ScorerError, match="has format 1"):
        Scorer.from_bytes(saved)
