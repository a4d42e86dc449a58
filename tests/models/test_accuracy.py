"""A quick guard on real mail. `python -m benchmarks.accuracy` measures properly, with sources left out."""

import random

import numpy as np
import pytest

from hamgate.models import Model, background
from hamgate.models.thresholds import QUARANTINE_LOG_ODDS, TAG_LOG_ODDS
from hamgate.models.training import refit
from hamgate.models.training.evidence import addressed
from tests.models.invented import example
from tests.support import needs

SHOPS = ("markup", "moralmunky", "networktocode")


def draw(folder, pattern, count):
    paths = sorted(folder.glob(pattern))
    chosen = random.Random(0).sample(paths, min(count, len(paths)))
    return [example(path.read_bytes(), path.parent.name == "spam") for path in chosen]


@pytest.mark.parametrize(("name", "least_caught"), [("spamassassin", 0.85), ("lists", 0.78)])
def test_spam_reports_beside_traffic_catch_spam_and_spare_good_mail(name, least_caught):
    corpus, starter = needs.corpus(name), Model.starter()
    spam = draw(corpus, "train/spam/*", 500)
    traffic = [x._replace(spam=False) for x in draw(corpus, "train/ham/*", 900) + spam[200:]]
    model = refit(spam[:200], traffic, starter, starter, background.shipped().without(SHOPS)).model
    shops = [x.row for source in SHOPS for x in draw(needs.corpus("recent"), f"ham/{source}*", 80)]
    groups = [[x.row for x in draw(corpus, f"test/{kind}/*", 500)] for kind in ("spam", "ham")]
    caught, own, other = (
        np.array([model.evaluate(row).total for row in rows]) for rows in (*groups, addressed(shops, spam))
    )
    assert np.mean(caught >= TAG_LOG_ODDS) >= least_caught
    assert np.mean(own >= TAG_LOG_ODDS) <= 0.005 and np.mean(other >= TAG_LOG_ODDS) <= 0.02
    assert max(own.max(), other.max()) < QUARANTINE_LOG_ODDS
