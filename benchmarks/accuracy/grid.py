"""Lopsided labels: what happens to good mail with each mix of labels, at once and after a refit."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.sites import Site, scores, site
from benchmarks.tables import print_table
from hamgate.models import Model
from hamgate.models.columns import Row
from hamgate.models.thresholds import QUARANTINE_LOG_ODDS, TAG_LOG_ODDS
from hamgate.models.training.evidence import addressed

SITES = ("spamassassin", "lists", "enron")
HAM, SPAM, TRAFFIC, SEEDS = (0, 3, 10, 50, 200), (10, 200, 1000), (0, 2000), range(5)


class Cell(NamedTuple):
    """One mix of labels at one site."""

    site: str
    ham: int
    spam: int
    traffic: int


class Outcome(NamedTuple):
    """Shares of the later mail. Tagged includes held."""

    ham_tagged: float
    ham_held: float
    other_tagged: float
    other_held: float
    caught: float


def outcome(place: Site, model: Model, other_ham: list[Row]) -> Outcome:
    spam = np.array([example.spam for example in place.later])
    own, other = scores(model, (example.row for example in place.later)), scores(model, other_ham)
    limits = TAG_LOG_ODDS, QUARANTINE_LOG_ODDS
    shares = [np.mean(ham >= limit) for ham in (own[~spam], other) for limit in limits]
    return Outcome(*map(float, shares), float(np.mean(own[spam] >= TAG_LOG_ODDS)))


def run(cell: Cell, seed: int, tuning: bool = False) -> tuple[Outcome, Outcome]:
    """Before and after `train`. The other sources' mail is addressed as the site's spam was."""
    place = site(cell.site, seed % 2, tuning)
    labels, traffic = place.draw(cell.ham, cell.spam, cell.traffic, seed)
    other_ham = addressed(place.other_ham, [example for example in labels if example.spam])
    before = outcome(place, place.at_once(labels, traffic), other_ham)
    trained = place.trained(labels, traffic)
    return before, outcome(place, trained, other_ham) if trained else before


def report() -> None:
    cells = [Cell(*values) for values in product(SITES, HAM, SPAM, TRAFFIC)] + [Cell("cwl", 200, 200, 0)]
    results = {cell: np.array([run(cell, seed) for seed in SEEDS]) for cell in cells}
    heads = ["Site", "Traffic", "When", "Own ham tagged", "Held", "Other ham tagged", "Held"]
    print_table("The worst mix and seed", heads, _worst(results))
    shown = [(0, 200, 2000), (10, 200, 0), (50, 10, 2000), (200, 200, 0)]
    chosen = [Cell(name, *mix) for name in SITES for mix in shown] + cells[-1:]
    lines = [(*cell, *(f"{share:.1%}" for share in results[cell][..., -1].min(0))) for cell in chosen]
    print_table(
        "Spam caught, by the worst seed",
        ["Site", "Ham", "Spam", "Traffic", "At once", "After `train`"],
        lines,
    )


def _worst(results: dict[Cell, np.ndarray]) -> Iterator[tuple[object, ...]]:
    for name, traffic in dict.fromkeys((cell.site, cell.traffic) for cell in results):
        found = [each for cell, each in results.items() if (cell.site, cell.traffic) == (name, traffic)]
        for when, worst in zip(("At once", "After `train`"), np.max(found, (0, 1)), strict=True):
            yield name, traffic, when, *(f"{share:.2%}" for share in worst[:4])
