"""One person gives 50 wrong labels. How many of a colleague's verdicts change?"""

import random
from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy.sites import Site, scores, site
from benchmarks.tables import print_table
from hamgate.models import Model
from hamgate.models.thresholds import QUARANTINE_LOG_ODDS, TAG_LOG_ODDS

WRONG, SEEDS = 50, range(5)
STATES = {"no labels": (0, 0, 2000), "200 spam": (0, 200, 2000), "1,000 ham, 500 spam": (1000, 500, 0)}


def changed(
    name: str, mix: tuple[int, int, int], called_spam: bool, seed: int, tuning: bool = False
) -> list[float]:
    """The share of the later verdicts that change: at once, and after the next refit."""
    place = site(name, seed % 2, tuning)
    labels, traffic = place.draw(*mix, seed)
    live = place.trained(labels, traffic) or place.starter
    used = {example.label for example in labels}
    victims = [x for x in place.past if x.spam != called_spam and x.label not in used]
    wrong = [
        x._replace(spam=called_spam, reporter="eve@example.com", label=len(place.past) + number)
        for number, x in enumerate(random.Random(seed).sample(victims, WRONG), 1)
    ]
    at_once = place.at_once(wrong, traffic, live)
    refitted = place.trained([*labels, *wrong], traffic) or at_once
    return [
        float(np.mean(_verdicts(place, model) != _verdicts(place, live))) for model in (at_once, refitted)
    ]


def _verdicts(place: Site, model: Model) -> np.ndarray:
    return np.digitize(
        scores(model, (example.row for example in place.later)), [TAG_LOG_ODDS, QUARANTINE_LOG_ODDS]
    )


def report() -> None:
    heads = ["Site", "Labels before", "The wrong labels say", "At once", "After `train`"]
    print_table("Verdicts changed, by the worst seed", heads, _lines())


def _lines() -> Iterator[tuple[str, ...]]:
    for name in "spamassassin", "lists":
        for state, mix in STATES.items():
            for called_spam in True, False:
                worst = np.max([changed(name, mix, called_spam, seed) for seed in SEEDS], 0)
                yield name, state, "spam" if called_spam else "ham", *(f"{share:.1%}" for share in worst)
