"""Place a fitted model against the thresholds, so that good mail is safe even if the labels never showed it.

A fit separates the labels, but good mail of other kinds lies in the gap between the classes. So the tag
threshold goes as high as any of three things asks: the guard on the site's good mail, the guard on the
background, and the weakest of the spam. The less a site knows of its good mail, the more spam it gives up.
"""

import numpy as np

from hamgate.models import guard
from hamgate.models.columns import Mask, Vector, Weights, block_sums
from hamgate.models.training.evidence import Evidence, Kind

# By the number of good messages that the site has shown: the share of its spam that is given up, the log odds
# of headroom above the background, and the factor on the share of the background that may be tagged.
_KNOWN_HAM = (0, 50, 200, 700, 2000)
_SPAM_GIVEN_UP = (0.4, 0.3, 0.2, 0.08, 0.01)
_HEADROOM = (2.0, 1.2, 0.6, 0.3, 0.0)
_TOLERANCE = (1, 1, 1, 1, 5)
_PRESUMED_WORTH = 0.45  # Of a label. Presumed ham lacks the good mail that looks most like spam.
_GAP_TAKEN = 0.7
_FEW_SPAM = 15  # With this many spam labels the threshold is raised by half of 1, and by less with more.
_LEAST_MARGIN = 1.0


def threshold(evidence: Evidence, weight: Vector, scores: Vector) -> float:
    """The score, on the scale of the fit, from which mail is to be tagged."""
    ham, presumed = evidence.of(Kind.HAM) & (weight == 1), evidence.of(Kind.PRESUMED)
    spam, public = scores[evidence.spam & (weight > 0)], scores[evidence.of(Kind.BACKGROUND)]
    known = ham.sum() + _PRESUMED_WORTH * (presumed & (weight > 0)).sum()
    given_up, headroom, tolerance = (
        np.interp(known, _KNOWN_HAM, y) for y in (_SPAM_GIVEN_UP, _HEADROOM, _TOLERANCE)
    )
    site = np.concatenate([scores[ham], _without_spam(scores[presumed], weight[presumed] > 0, spam)])
    lowest = guard.lowest_threshold(site, public + headroom, float(tolerance))
    lowest += _FEW_SPAM / (_FEW_SPAM + len(spam))
    weakest = np.quantile(spam, given_up)
    return float(max(lowest, min(weakest, lowest + max(_GAP_TAKEN * (weakest - lowest), 1.5))))


def _without_spam(scores: Vector, kept: Mask, spam: Vector) -> Vector:
    """The scores of presumed ham, less as many of the highest as are likely to be unreported spam.

    The traffic above the median spam is nearly all spam, and so counts half of it. That tells how much spam
    to expect among the kept messages, at the scores where spam is still more common than good mail.
    """
    ordered = np.sort(scores[kept])
    if not len(ordered):
        return ordered
    unreported = 2 * (scores > np.median(spam)).sum()
    expected = unreported * ((spam <= ordered[-1]) & (spam > np.quantile(ordered, 0.95))).mean()
    return ordered[: len(ordered) - min(int(expected), len(ordered) // 20)]


def margin(evidence: Evidence, site_evidence: Vector) -> float:
    """How far the evidence must fall to lower a score: below that of the usual unfamiliar good mail."""
    public = site_evidence[evidence.of(Kind.BACKGROUND)]
    return max(_LEAST_MARGIN, -float(np.median(public))) if len(public) else 0.0


def holding_bars(evidence: Evidence, weight: Vector, site: Weights) -> tuple[float, float]:
    """What the header and the text must each contribute for a message to be held: more than good mail does."""
    sums = np.array([block_sums(row, site)[1:] for row in evidence.rows])
    good = np.quantile(sums[~evidence.spam & (weight > 0)], 0.99, axis=0)
    weak_spam = np.quantile(sums[evidence.spam & (weight > 0)], 0.1, axis=0)
    header, text = np.maximum(good, weak_spam).tolist()
    return header, text
