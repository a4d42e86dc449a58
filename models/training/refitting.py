"""Refit a site's model from its labels and its traffic, and decide whether the result may go live.

The steps are: gather the evidence, vet it, set the threshold by the guard, and try the candidate against
the live model. The same mail always gives the same result.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hamgate.models.background import Background
from hamgate.models.columns import BASE, Mask, Vector, Weights, log_odds
from hamgate.models.memory import SITE, LabelMemory, Remembered, signature
from hamgate.models.model import Model
from hamgate.models.sample import Example
from hamgate.models.site import SiteWeights
from hamgate.models.sufficiency import Lack, lacking
from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training import calibration
from hamgate.models.training.blend import Blend
from hamgate.models.training.evidence import Evidence, Kind, identity, own_labels, settle
from hamgate.models.training.trainer import Trainer
from hamgate.models.training.trial import Tally, does_worse
from hamgate.models.training.vetting import vet

MAX_OF_A_CLASS = 8000
"""Beyond this many labels, a class is vetted by an even sample, and the hardest of the rest join the last fit."""


class HeldOut(NamedTuple):
    """Mail that neither model had learned from, with each one's log odds."""

    spam: Mask
    candidate: Vector
    live: Vector


class Refit(NamedTuple):
    """A candidate, with the results of its trial."""

    model: Model
    cross_validated: Tally
    held_out: HeldOut
    flagged_share: float
    """The share of the delivered traffic that the candidate flagged, unreported spam included."""
    set_aside: int
    """How many labels were not learned, because one person gave them and nothing supports them."""

    @property
    def tallies(self) -> tuple[Tally, Tally]:
        """The candidate's and the live model's, on the held-out mail."""
        spam, candidate, live = self.held_out
        return Tally.of(candidate, spam), Tally.of(live, spam)

    @property
    def passed(self) -> bool:
        return not does_worse(*self.tallies)


def refit(
    labels: Sequence[Example], traffic: Sequence[Example], live: Model, starter: Model, background: Background
) -> Refit | Lack:
    """`traffic` is presumed ham, and `live` is the last refit or the starter, without its instant learning."""
    settled = settle(labels)
    labelled = {identity(example.row) for example in labels}
    presumed = [x for name, x in {identity(x.row): x for x in traffic}.items() if name not in labelled]
    spam = sum(x.spam for x in settled)
    if lack := lacking(sum(not (x.spam or x.outgoing) for x in settled) + len(presumed), spam):
        return lack
    chosen, rest = _sample(settled)
    evidence = Evidence.gather(chosen, presumed, background)
    trainer = Trainer(evidence, starter.weights, starter.features)
    weight, result = vet(trainer)
    if lack := lacking(
        int((weight[evidence.of(Kind.HAM, Kind.PRESUMED)] > 0).sum()), int((weight[evidence.spam] > 0).sum())
    ):
        return lack
    shift = TAG_LOG_ODDS - calibration.threshold(evidence, weight, result.scores)
    margin = calibration.margin(evidence, result.scores + shift - trainer.starter_scores)
    scores = np.clip(trainer.starter_scores, result.scores + shift, result.scores + shift + margin)

    weights = trainer.fit(weight, result.blend)
    if hard := _hardest(rest, weights):
        del trainer
        larger = Evidence.gather([*hard, *chosen], presumed, background)
        weights = _fit(larger, np.concatenate([np.ones(len(hard)), weight]), starter, result.blend)
    weights -= starter.weights
    weights[BASE] += shift
    site = SiteWeights(weights, margin, *calibration.holding_bars(evidence, weight, weights))
    model = Model(starter.features, starter.weights, site=site)
    model = replace(model, memory=LabelMemory.of([*own_labels(labels), *_still_misjudged(model, settled)]))

    tried = evidence.of(Kind.SPAM, Kind.HAM, Kind.PRESUMED) & (weight > 0)
    unseen = np.flatnonzero(tried & ~evidence.fitted)
    theirs = np.array([live.evaluate(evidence.rows[place]).total for place in unseen])
    flagged = scores[evidence.of(Kind.PRESUMED)] >= TAG_LOG_ODDS
    return Refit(
        model,
        Tally.of(scores[tried], evidence.spam[tried]),
        HeldOut(evidence.spam[unseen], scores[unseen], theirs),
        float(flagged.sum() / max(len(flagged), 1)),
        int(((evidence.lone_reporter != "") & (weight == 0)).sum()),
    )


def _fit(evidence: Evidence, weight: Vector, starter: Model, blend: Blend) -> Weights:
    return Trainer(evidence, starter.weights, starter.features).fit(weight, blend)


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
    """A label with support must go on acting on near copies, even if the fit did not follow it."""
    supported = (x for x in settled if x.row.split and not (x.reporter or x.outgoing))
    wrong = (x for x in supported if (model.evaluate(x.row).total >= TAG_LOG_ODDS) != x.spam)
    return [Remembered(SITE, x.label, x.spam, signature(x.row)) for x in wrong]
