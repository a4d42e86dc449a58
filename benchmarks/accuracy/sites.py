"""Sites made from the public corpora, whose starter and background have not seen what is scored."""

import random
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.mail import labelled
from benchmarks.corpora import corpus
from benchmarks.starter import starter_without
from hamgate.daemon.learning.sync import GUARDED_HAM, GUARDED_TRAFFIC
from hamgate.models import Model, Sample, background
from hamgate.models.columns import Row, Vector
from hamgate.models.guard import StepGuard
from hamgate.models.instant import InstantLearner
from hamgate.models.sample import Example, example_of
from hamgate.models.sufficiency import Lack
from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training import refit

# Even seeds leave out the first set of good mail, and odd seeds the second. Each has shop mail, notices,
# correspondence and other languages.
OTHER_SOURCES = (
    ("markup", "templates_html", "enron", "r_help_es", "owasp_intl"),
    ("moralmunky", "networktocode", "data_is_plural", "owasp_en", "account_notices_i18n"),
)
_OF_EACH_SOURCE = 250


class Site(NamedTuple):
    """The mail from which labels and traffic are drawn, and the later mail that is scored."""

    past: list[Example]
    later: list[Example]
    other_ham: list[Row]
    """Good mail of kinds that neither the site nor the shipped models have seen."""
    starter: Model
    background: background.Background

    def learner(self, base: Model, labels: Sequence[Example], traffic: Sequence[Example]) -> InstantLearner:
        """Instant learning on top of `base`, guarded by as much of this mail as in the daemon."""
        ham = [x.row for x in labels if not x.spam][-GUARDED_HAM:]
        rows = [x.row for x in traffic[-GUARDED_TRAFFIC:]]
        return InstantLearner(base, lambda live: StepGuard(base, live, ham, rows, self.background.rows))

    def at_once(
        self, labels: Sequence[Example], traffic: Sequence[Example], base: Model | None = None
    ) -> Model:
        learner = self.learner(base or self.starter, labels, traffic)
        for example in labels:
            learner.learn(example)
        return learner.model

    def trained(
        self, labels: Sequence[Example], traffic: Sequence[Example], live: Model | None = None
    ) -> Model | None:
        """The refit, if it is promoted."""
        result = refit(labels, traffic, live or self.starter, self.starter, self.background)
        return None if isinstance(result, Lack) or not result.trial.passed else result.model

    def draw(self, ham: int, spam: int, traffic: int, seed: int) -> tuple[list[Example], list[Example]]:
        """Labels, and traffic that the starter delivers, of which a quarter was spam on arrival."""
        shuffled = random.Random(seed).sample(self.past, len(self.past))
        good, bad = ([x for x in shuffled if x.spam == is_spam] for is_spam in (False, True))
        flowing = good[ham:][: traffic * 3 // 4]
        flowing += bad[spam:][: len(flowing) // 3]
        delivered = [
            x._replace(spam=False) for x in flowing if self.starter.evaluate(x.row).total < TAG_LOG_ODDS
        ]
        return _in_order(good[:ham] + bad[:spam]), _in_order(delivered)


def _in_order(examples: Iterable[Example]) -> list[Example]:
    return sorted(examples, key=lambda example: example.label)


def scores(model: Model, rows: Iterable[Row]) -> Vector:
    return np.array([model.evaluate(row).total for row in rows])


@cache
def encoded(folder: Path, prefix: str = "") -> list[Example]:
    """The messages whose names begin so, in order of name. In `lists` that is the order of arrival."""
    files = [(path, spam) for path, spam in labelled(folder) if path.name.startswith(prefix)]
    return [example_of(Sample(path.read_bytes(), spam)) for path, spam in files]


@cache
def site(name: str, left_out: int, tuning: bool = False) -> Site:
    """`left_out` picks from OTHER_SOURCES. `tuning` scores the end of a training split, not the test."""
    past, later = _mail(name, tuning)
    own = {"cwl": ("lists", "cwl")}.get(name, (name,))
    others = [source for source in OTHER_SOURCES[left_out] if source not in own]
    ham = [x for source in others for x in _sample_of(source)]
    past = [x._replace(label=number, arrived=number) for number, x in enumerate(past, 1)]
    later = [x._replace(label=number, arrived=number) for number, x in enumerate(later, len(past) + 1)]
    return Site(
        past, later, ham, starter_without(*own, *others), background.shipped().without([*own, *others])
    )


def _sample_of(source: str) -> list[Row]:
    ham = [x.row for name in ("recent", "more") for x in encoded(corpus(name), source) if not x.spam]
    return random.Random(0).sample(ham, min(len(ham), _OF_EACH_SOURCE))


def _mail(name: str, tuning: bool) -> tuple[list[Example], list[Example]]:
    if name == "enron":  # One mailbox. It has too little spam, so the other three lend theirs.
        mail = [x for x in encoded(corpus("more"), "enron2") if not x.spam]
        mail += [x for x in encoded(corpus("more"), "enron") if x.spam]
        random.Random(0).shuffle(mail)
        return mail[:1800], mail[1800:]
    if name == "cwl":  # List posts, and phishing from quite another place.
        phishing = encoded(corpus("recent"), "cwl")
        past, later = ([x for x in part if not x.spam] for part in _mail("lists", tuning))
        return past + phishing[:500], later + phishing[500:]
    train = list(encoded(corpus(name) / "train"))
    if name == "spamassassin":  # Its names go by class, and its splits are random.
        random.Random(0).shuffle(train)
    cut = len(train) * 7 // 10
    return (train[:cut], train[cut:]) if tuning else (train, encoded(corpus(name) / "test"))
