"""Figures from the training splits alone, by which the defaults were chosen.

Each corpus is met with a starter that has not seen it. `spamassassin` is cross-validated in five folds;
`lists` is trained on its first 30% and scored on its last 50%, since mail drifts.
"""

import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from benchmarks.accuracy.mail import CORPORA, training_mail
from benchmarks.tables import print_table
from hamgate.models import Model
from hamgate.models.evaluation import Metrics, measure
from hamgate.models.replay import replay
from hamgate.models.thresholds import DEFAULT_TAG
from hamgate.models.training.refitting import refit_table
from hamgate.models.training.starter import Sources
from hamgate.models.training.table import Indices, Mask, Table, Vector

THRESHOLDS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 0.999)
DRAWS = 5


def unacquainted(sources: Sources, name: str) -> Model:
    return sources.starter(frozenset(source for source in sources.names if source.startswith(name)))


def validate(name: str, table: Table, starter: Model) -> tuple[Mask, Vector]:
    """Labels and held-out probabilities."""
    splits = list(_splits(name, len(table.rows)))
    scores = [table.scores(_trained(table, train, starter).weights, test) for train, test in splits]
    return np.concatenate([table.spam[test] for _, test in splits]), expit(np.concatenate(scores))


def errors(metrics: Metrics) -> str:
    return f"{metrics.false_positives} + {metrics.false_negatives}"


def report_thresholds(sources: Sources) -> None:
    scored = [validate(n, Table.read(training_mail(n)), unacquainted(sources, n)) for n in CORPORA]
    heads = [f"{n} ({(~y).sum():,} ham, {y.sum():,} spam)" for n, (y, _) in zip(CORPORA, scored, strict=True)]
    lines = [(str(limit), *(errors(measure(*each, limit)) for each in scored)) for limit in THRESHOLDS]
    print_table("False positives + misses by threshold", ["Threshold", *heads], lines)


def report_first_labels(sources: Sources) -> None:
    columns = [dict(_first_labels(name, unacquainted(sources, name))) for name in CORPORA]
    lines = [(label, *(column[label] for column in columns)) for label in columns[0]]
    print_table("Ham tagged, spam tagged", ["Labels", *CORPORA], lines)


def _first_labels(name: str, starter: Model) -> Iterator[tuple[str, str]]:
    """Labels are drawn from one half of the mail, and the other half is scored."""
    samples = list(training_mail(name))
    if name != "lists":
        random.Random(0).shuffle(samples)
    earlier, later = samples[: len(samples) // 2], samples[len(samples) // 2 :]
    table = Table.read(later)
    by_class = [[sample for sample in earlier if sample.spam == spam] for spam in (False, True)]

    def rates(models: list[Model]) -> str:
        scores = [[model.log_odds(row) for row in table.rows] for model in models]
        return _rates(table.spam, expit(scores))

    yield "None", rates([starter])
    for ham, spam in (5, 5), (50, 50), (0, 500):
        instant, refitted = [starter.copy() for _ in range(DRAWS)], []
        for seed, model in enumerate(instant):
            draw = random.Random(seed)
            labels = draw.sample(by_class[0], ham) + draw.sample(by_class[1], min(spam, len(by_class[1])))
            draw.shuffle(labels)
            for sample in labels:
                model.learn(sample)
            refitted.append(refit_table(Table.read(labels), starter, starter).model if ham else model)
        yield f"{ham} ham, {spam if ham else 'all'} spam, at once", rates(instant)
        if ham:
            yield f"{ham} ham, {spam} spam, after `train`", rates(refitted)
    mistakes = np.array([list(replay(starter, later, mistakes_only=True))])
    yield "Each mistake, as it is made", _rates(np.array([sample.spam for sample in later]), mistakes)


def _rates(spam: Mask, probabilities: Vector) -> str:
    tagged = probabilities >= DEFAULT_TAG
    return f"{tagged[:, ~spam].mean():.1%}, {tagged[:, spam].mean():.0%}"


def _splits(name: str, count: int) -> Iterator[tuple[Indices, Indices]]:
    everything = np.arange(count)
    if name == "lists":
        yield everything[: count * 3 // 10], everything[count // 2 :]
    else:
        folds = np.random.default_rng(0).permutation(count) % 5
        yield from ((everything[folds != fold], everything[folds == fold]) for fold in range(5))


def _trained(table: Table, chosen: Indices, starter: Model) -> Model:
    some = replace(
        table,
        rows=[table.rows[index] for index in chosen],
        spam=table.spam[chosen],
        fitted=table.fitted[chosen],
        reporters=[table.reporters[index] for index in chosen],
    )
    return refit_table(some, starter, starter).model
