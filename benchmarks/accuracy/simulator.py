"""A month at a small site: a corpus arrives in order, people correct some mistakes, and each night refits.

The site starts with no labels. Twenty people share the mail. They report some of the spam that is missed and
rescue some of the good mail that is flagged. One of them is confused, and also gives wrong labels.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.accuracy.mail import labelled
from benchmarks.accuracy.sites import site
from benchmarks.corpora import corpus
from hamgate.features import parse
from hamgate.models import Sample
from hamgate.models.sample import example_of
from hamgate.models.thresholds import DEFAULT_TAG

DAYS, PEOPLE = 30, 20
REPORTED, RESCUED, CONFUSED = 0.3, 0.5, 0.3
"""The shares of missed spam and flagged ham that are labelled, and of one person's mail labelled wrongly."""


class Day(NamedTuple):
    """A day's mail, hamgate's verdicts on it, and the labels that people gave. True is spam."""

    mail: list[tuple[Path, bool]]
    flagged: list[bool]
    labels: list[tuple[Path, bool]]


def simulate(name: str, seed: int) -> Iterator[Day]:
    place, chance = site(name, seed % 2), random.Random(seed)
    mail = [file for split in ("train", "test") for file in labelled(corpus(name) / split)]
    if name == "spamassassin":  # Its ham and its spam were collected in different months.
        chance.shuffle(mail)
    base, labels, traffic = place.starter, [], []
    learner = place.learner(base, labels, traffic)
    for number in range(DAYS):
        day = Day(mail[len(mail) * number // DAYS : len(mail) * (number + 1) // DAYS], [], [])
        for path, spam in day.mail:
            raw, person = path.read_bytes(), chance.randrange(PEOPLE)
            flagged = learner.model.probability(parse(raw), owner := f"{person}@example.com") >= DEFAULT_TAG
            day.flagged.append(flagged)
            sample = Sample(raw, False, arrived=len(traffic), label=len(labels) + 1)
            if not flagged:
                traffic.append(example_of(sample))
            if (label := _label(chance, spam, flagged, confused=person == 0)) is not None:
                labels.append(example_of(sample._replace(spam=label, reporter=owner)))
                learner.learn(labels[-1])
                day.labels.append((path, label))
        if trained := place.trained(labels, traffic, base):
            labels, traffic = ([x._replace(fitted=True) for x in each] for each in (labels, traffic))
            base, learner = trained, place.learner(trained, labels, traffic)
        yield day


def _label(chance: random.Random, spam: bool, flagged: bool, confused: bool) -> bool | None:
    if flagged != spam:
        return spam if chance.random() < (REPORTED if spam else RESCUED) else None
    return not spam if confused and chance.random() < CONFUSED else None
