"""What each family of features adds on the first day. No test split is read.

Every message's text is scored by a fit to other sources. Each row then takes one family out of the sum, and
sets the threshold again as the starter does, so all rows flag about the same share of good mail.
"""

import numpy as np

from benchmarks.tables import print_table
from hamgate.features.signals import CHECKED, FAMILIES, SIGNALS
from hamgate.models.columns import SIGNAL_COLUMN
from hamgate.models.training.starter import Sources
from hamgate.models.training.table import Vector

_SHOWN = ("cwl", "glitchy", "lists", "spamassassin", "nazario_2005", "scam_2023")


def report(sources: Sources) -> None:
    everything = np.arange(len(sources.source))
    shares = {"The learned text": sources.unseen_scores(everything)}
    for family in FAMILIES:
        if CHECKED.isdisjoint(family.SIGNALS):
            shares[f"`{family.__name__.rpartition('.')[2]}`"] = _sum_of(sources, list(family.SIGNALS))
    total, lines = np.sum(list(shares.values()), axis=0), []
    for label, share in {"Nothing": np.zeros(len(total)), **shares}.items():
        caught = total - share >= sources.limit(everything, total - share)
        spam = [caught[sources.table.spam & (sources.source == name)] for name in _SHOWN]
        lines.append((label, *(f"{each.mean():.0%}" for each in spam)))
    print_table("Spam caught without each family", ["Without", *_SHOWN], lines)


def _sum_of(sources: Sources, names: list[str]) -> Vector:
    priors = {SIGNAL_COLUMN[name]: SIGNALS[name].prior for name in names}
    return np.array([sum(priors.get(column, 0.0) for column in row.signals) for row in sources.table.rows])
