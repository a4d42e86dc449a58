"""Refit a site's model from its labels and its traffic, and decide whether the result may go live.

The steps are: gather the evidence, vet it, set the threshold by the guard, and try the candidate against
the live model. The same mail always gives the same result.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from hamgate.models.background import Background
from hamgate.models.columns import BASE, Vector, Weights, log_odds
from hamgate.models.memory import SITE, LabelMemory, Remembered, signature
from hamgate.models.model import Model
from hamgate.models.sample import Example
from hamgate.models.site import DOUBT, SiteWeights
from hamgate.models.sufficiency import Lack, lacking
from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training import calibration
from hamgate.models.training.evidence import Evidence, own_labels, settle, unlabelled
from hamgate.models.training.trainer import Trainer
from hamgate.models.training.trial import Trial, try_out
from hamgate.models.training.vetting import clean_traffic, support_of_labels

MAX_OF_A_CLASS = 8000
"""A class with more labels is vetted by an even sample, and the hardest of the rest join the last fit."""


class Refit(NamedTuple):
    """A candidate, with the results of its trial."""

    model: Model
    trial: Trial
    set_aside: int
    """How many labels were not learned, because one person gave them and nothing supports them."""


def refit(
    labels: Sequence[Example], traffic: Sequence[Example], live: Model, starter: Model, background: Background
) -> Refit | Lack:
    """`traffic` is presumed ham. `live` is the last refit or the starter, without its instant learning."""

    def trainer_for(examples: Sequence[Example], presumed: Sequence[Example]) -> Trainer:
        return Trainer(Evidence.gather(examples, presumed, background), starter.weights, starter.features)

    settled = settle(labels)
    chosen, rest = _sample(settled)
    if lack := _lack(chosen, presumed := unlabelled(traffic, settled)):
        return lack
    support = np.ones(len(chosen))
    if any(example.reporter for example in chosen):
        support = support_of_labels(trainer_for(chosen, presumed))
    # From here on, a label without any support is as if it had never been given.
    believed = list(compress(chosen, support > 0))
    if lack := _lack(believed, presumed := unlabelled(traffic, [*believed, *rest])):
        return lack

    trainer = trainer_for(believed, presumed)
    weight, (blend, scores) = clean_traffic(trainer, support[support > 0])
    evidence, by_starter, weights = trainer.evidence, trainer.starter_scores, trainer.fit(weight, blend)
    del trainer  # Its matrices are large.
    if hard := _hardest(rest, weights):
        weights = trainer_for([*hard, *believed], presumed).fit(
            np.concatenate([np.ones(len(hard)), weight]), blend
        )
    model, scores = _calibrated(starter, weights, evidence, weight, scores, by_starter)
    memory = LabelMemory.of([*own_labels(labels), *_still_misjudged(model, settled)])
    trial = try_out(evidence, weight, scores, live)
    model.meta["caught"] = trial.labels.caught / trial.labels.spam
    return Refit(replace(model, memory=memory), trial, len(chosen) - len(believed))


def _lack(labels: Sequence[Example], presumed: Sequence[Example]) -> Lack | None:
    incoming_ham = sum(not (example.spam or example.outgoing) for example in labels) + len(presumed)
    return lacking(incoming_ham, sum(example.spam for example in labels))


def _calibrated(
    starter: Model, fitted: Weights, evidence: Evidence, weight: Vector, scores: Vector, by_starter: Vector
) -> tuple[Model, Vector]:
    """The fit as an addition to the starter, and what the out-of-fold scores become in that form."""
    shift = TAG_LOG_ODDS - calibration.threshold(evidence, weight, scores)
    weights, scores = fitted - starter.weights, scores + shift
    weights[BASE] += shift
    margin = calibration.margin(evidence, weight, scores, by_starter)
    site = SiteWeights(weights, margin, *calibration.holding_bars(evidence, weight, weights))
    model = Model(
        starter.features, starter.weights, {"known_ham": calibration.known_ham(evidence, weight)}, site
    )
    return model, np.clip(by_starter - DOUBT, scores, scores + margin)


def _sample(settled: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """An even sample of each class, and the rest."""
    chosen, rest = [], []
    for spam in False, True:
        members = [example for example in settled if example.spam == spam]
        places = set(np.linspace(0, len(members) - 1, min(len(members), MAX_OF_A_CLASS)).round().tolist())
        chosen += [example for place, example in enumerate(members) if place in places]
        rest += [example for place, example in enumerate(members) if place not in places]
    return chosen, rest


def _hardest(rest: Sequence[Example], weights: Weights) -> list[Example]:
    """Mail far from the boundary has next to no say in a fit, so only the nearest needs to be learned."""
    supported = (example for example in rest if not example.reporter)
    return sorted(supported, key=lambda x: log_odds(x.row, weights) * (1 if x.spam else -1))[:MAX_OF_A_CLASS]


def _still_misjudged(model: Model, settled: Sequence[Example]) -> list[Remembered]:
    """A label with support must go on acting on near copies, even if the fit did not clearly follow it."""
    supported = (x for x in settled if x.row.split and not (x.reporter or x.outgoing))
    wrong = (x for x in supported if (model.evaluate(x.row).total - TAG_LOG_ODDS) * (1 if x.spam else -1) < 1)
    return [Remembered(SITE, x.label, x.spam, signature(x.row)) for x in wrong]
