"""Place a fitted model against the thresholds, so that good mail is safe even if the labels never showed it.

A fit separates the labels, but good mail of other kinds lies in the gap between the classes. So the tag
threshold goes as high as any of three things asks: the guard on the site's good mail, the guard on the
background, and the weakest of the spam. The less a site knows of its good mail, the more spam it gives up.
"""

import numpy as np

from hamgate.models import guard
from hamgate.models.columns import Mask, Vector, Weights, block_sums
from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training.evidence import Evidence, Kind

# By the number of good messages that the site has shown: the share of its spam that is given up, and the
# log odds of headroom above the background.
_KNOWN_HAM = (0, 50, 200, 400, 2000)
_SPAM_GIVEN_UP = (0.4, 0.3, 0.2, 0.12, 0.01)
_HEADROOM = (2.0, 1.2, 0.6, 0.3, 0.3)
_PRESUMED_WORTH = 0.45  # Of a label. Presumed ham lacks the good mail that looks most like spam.
# Presumed ham is believed up to this quantile. Its tail is taken to reach this many times as far beyond the
# 85th percentile as that lies beyond the median, within a bound for traffic of two very different kinds.
_TRUSTED, _TAIL, _LONGEST_TAIL = 0.96, 2.3, 5.0
_NARROW = (1.0, 3.0)  # The distances, in log odds, at which ham begins to be narrow and is wholly so.
_NARROW_HEADROOM, _NARROW_RELIEF = 0.4, 0.85
_HEADROOM_BY_SPAM = (150, 1000), (0.0, 2.0)  # The more kinds of spam, the more good mail resembles one.
_FAIR_SAMPLE = 500
_GAP_TAKEN, _SMALL_GAP = 0.7, 1.5  # The threshold takes all of a small gap, and this share of a wide one.
_FEW_SPAM = 15  # This many spam labels raise the threshold by 0.5 in log odds, and more raise it less.
_CLEARANCE = 0.5  # How far under the threshold a mistake of the starter's must come.


def known_ham(evidence: Evidence, weight: Vector) -> int:
    """How much of its good mail the site has shown, in labels."""
    kept = evidence.kind[weight > 0]
    return int(np.sum(kept == Kind.HAM) + _PRESUMED_WORTH * np.sum(kept == Kind.PRESUMED))


def _guarded_ham(evidence: Evidence, weight: Vector) -> Mask:
    """The believed ham labels that a threshold can help. The memory has those with a decisive signal."""
    return np.asarray(evidence.of(Kind.HAM) & (weight == 1) & ~evidence.decided)


def threshold(evidence: Evidence, weight: Vector, scores: Vector) -> float:
    """The score, on the scale of the fit, from which mail is to be tagged."""
    ham, presumed = _guarded_ham(evidence, weight), evidence.of(Kind.PRESUMED)
    spam, public = scores[evidence.spam], scores[evidence.of(Kind.BACKGROUND)]
    known = known_ham(evidence, weight)
    given_up, headroom = (np.interp(known, _KNOWN_HAM, values) for values in (_SPAM_GIVEN_UP, _HEADROOM))
    site = np.concatenate([scores[ham], _without_spam(scores[presumed & (weight > 0)])])
    # A site's ham is narrow if all of it lies far below the background, which then is the only thing that
    # holds the fit back. In a fair sample of the traffic, that at least means that the site's ham is safe.
    distance = np.quantile(public, 0.99) - np.quantile(site, 0.99) if len(public) and len(site) else 0.0
    narrowness = np.interp(distance, _NARROW, (0, 1))
    if presumed.sum() >= _FAIR_SAMPLE:
        given_up *= 1 - _NARROW_RELIEF * narrowness
        headroom += np.interp(len(spam), *_HEADROOM_BY_SPAM) * narrowness
    else:
        headroom += _NARROW_HEADROOM * narrowness
    lowest = guard.lowest_threshold(site, public + headroom)
    lowest += _FEW_SPAM / (_FEW_SPAM + len(spam))
    weakest = np.quantile(spam, given_up)
    return float(max(lowest, min(weakest, lowest + max(_GAP_TAKEN * (weakest - lowest), _SMALL_GAP))))


def _without_spam(scores: Vector) -> Vector:
    """The scores of presumed ham, as if no spam were left among it and no good mail had been dropped.

    Both faults lie at the very top. So the highest scores are replaced by the tail that the bulk implies.
    """
    if not len(scores):
        return scores
    median, high, trusted = np.quantile(scores, [0.5, 0.85, _TRUSTED])
    top = np.clip(high + _TAIL * (high - median), trusted, trusted + _LONGEST_TAIL)
    return np.where(scores < trusted, scores, top)


def margin(evidence: Evidence, weight: Vector, scores: Vector, starter: Vector) -> float:
    """How far the site's evidence must fall before it lowers the starter's score.

    That is as far as it falls for the usual unfamiliar mail, unless the starter's own mistakes on the site's
    good mail would then be more than the guard allows.
    """
    public, ham = evidence.of(Kind.BACKGROUND), _guarded_ham(evidence, weight)
    usual = float(np.median(starter[public] - scores[public])) if public.any() else 0.0
    at_stake = np.where(np.maximum(starter, scores)[ham] >= TAG_LOG_ODDS, scores[ham], -np.inf)
    allowed = TAG_LOG_ODDS - guard.lowest_threshold(at_stake, scores[:0]) - _CLEARANCE
    return max(0.0, min(usual, allowed))


def holding_bars(evidence: Evidence, weight: Vector, site: Weights) -> tuple[float, float]:
    """What the header and the text must each contribute for a message to be held."""
    sums = np.array([block_sums(row, site)[1:] for row in evidence.rows])
    good = np.quantile(sums[~evidence.spam & (weight > 0)], 0.99, axis=0)
    weak_spam = np.quantile(sums[evidence.spam], 0.1, axis=0)
    header, text = np.maximum(good, weak_spam).tolist()
    return header, text
