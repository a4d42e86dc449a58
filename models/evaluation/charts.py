"""The charts of scored mail. Each returns one `<svg>` element that is safe to put in a page as it is.

The page must carry `stylesheet()`. `labels` are true for spam. `thresholds` maps an action's name to
its probability, or to None if it is off. Without the data for it, a chart says what is missing.
"""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hamgate.models.evaluation.metrics import Metrics, by_class, flagged
from hamgate.models.evaluation.svg import WIDTH, Axis, Numbers, Plot, element, notice, picture

Thresholds = Mapping[str, float | None]

_FIFTHS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_NEEDS_BOTH = "This chart needs both ham and spam."
_NAME_LENGTH = 64


def stylesheet() -> str:
    return Path(__file__).with_name("charts.css").read_text("utf-8")


def roc(labels: ArrayLike, probabilities: ArrayLike, thresholds: Thresholds) -> str:
    """Ham flagged is on a log scale, because all that matters to a filter happens near zero."""
    ham, spam = by_class(labels, probabilities)
    if not (len(ham) and len(spam)):
        return notice(_NEEDS_BOTH)
    decades = min(len(str(len(ham))), 5)
    ticks = [0, *(10.0**power for power in range(1 - decades, 1))]
    across = Axis("Ham flagged (log scale)", ticks, _percent, lambda rate: np.arcsinh(rate * 10**decades / 2))
    plot = Plot(across, Axis("Spam caught", _FIFTHS, _percent))
    cuts = np.unique(np.concatenate([ham, spam, [np.inf]]))
    plot.line(flagged(ham, cuts) / len(ham), flagged(spam, cuts) / len(spam), "spam")
    for name, cut in _named(thresholds):
        wrong, caught = float(flagged(ham, cut) / len(ham)), float(flagged(spam, cut) / len(spam))
        plot.dot(wrong, caught, "plain", f"{name}: {caught:.1%} of spam, {wrong:.2%} of ham")
    return plot.draw("ROC curve: spam caught against ham flagged")


def precision_recall(labels: ArrayLike, probabilities: ArrayLike, thresholds: Thresholds) -> str:
    ham, spam = by_class(labels, probabilities)
    if not (len(ham) and len(spam)):
        return notice(_NEEDS_BOTH)
    cuts = np.linspace(0, 1, 361)
    wrong, caught = flagged(ham, cuts), flagged(spam, cuts)
    some = wrong + caught > 0
    plot = Plot(Axis("Threshold", _FIFTHS), Axis("Precision and recall", _FIFTHS, _percent))
    plot.line(cuts[some], caught[some] / (wrong + caught)[some], "ham")
    plot.line(cuts, caught / len(spam), "spam dashed")
    plot.legend("Precision", "ham")
    plot.legend("Recall", "spam dashed")
    for row, (name, cut) in enumerate(_named(thresholds)):
        plot.rule(cut, name, row)
    return plot.draw("Precision and recall at each threshold")


def calibration(labels: ArrayLike, probabilities: ArrayLike) -> str:
    """A dot for each tenth of the scale, larger where there is more mail."""
    ham, spam = by_class(labels, probabilities)
    if not (len(ham) and len(spam)):
        return notice(_NEEDS_BOTH)
    scores = np.concatenate([ham, spam])
    bands = np.minimum((scores * 10).astype(int), 9)
    counts, spams = np.bincount(bands, minlength=10), np.bincount(bands[len(ham) :], minlength=10)
    sums = np.bincount(bands, scores, minlength=10)
    used = counts > 0
    said, found = sums[used] / counts[used], spams[used] / counts[used]
    plot = Plot(Axis("Probability given", _FIFTHS), Axis("Share that was spam", _FIFTHS, _percent))
    plot.line([0, 1], [0, 1], "guide")
    plot.legend("Ideal", "guide")
    for x, y, count in zip(said, found, counts[used], strict=True):
        hint = f"{count:,} messages near {x:.2f}: {y:.0%} were spam"
        plot.dot(x, y, "spam", hint, radius=2.5 + 1.5 * math.log10(count))
    return plot.draw("Calibration: the share of spam at each probability")


def confusion(metrics: Metrics) -> str:
    rows = [
        ("Ham", metrics.ham, (metrics.true_negatives, "right"), (metrics.false_positives, "wrong")),
        ("Spam", metrics.spam, (metrics.false_negatives, "wrong"), (metrics.true_positives, "right")),
    ]
    drawn = [element("text", "middle", name, x=x, y=22) for name, x in (("Passed", 148), ("Flagged", 328))]
    for top, (name, total, *cells) in zip((34, 162), rows, strict=True):
        drawn.append(element("text", "end", name, x=50, y=top + 66))
        for left, (count, kind) in zip((60, 240), cells, strict=True):
            share = f"{count / total:.1%} of {name.lower()}" if total else ""
            drawn.append(element("rect", f"cell {kind}", x=left, y=top, width=176, height=124, rx=6))
            drawn.append(element("text", "middle large", f"{count:,}", x=left + 88, y=top + 62))
            drawn.append(element("text", "middle", share, x=left + 88, y=top + 84))
    mistakes = f"{metrics.false_positives} ham flagged, {metrics.false_negatives} spam passed"
    return picture(f"Confusion matrix: {mistakes}", drawn)


def sigmoid(thresholds: Thresholds, labels: ArrayLike = (), probabilities: ArrayLike = ()) -> str:
    """The logistic curve with the thresholds on it, over the spread of any mail that is given."""
    plot = Plot(
        Axis("Sum of the reasons (log odds)", range(-12, 13, 4)), Axis("Probability of spam", _FIFTHS)
    )
    edges = np.arange(-12, 13)
    for name, scores in zip(("ham", "spam"), by_class(labels, probabilities), strict=True):
        if len(scores):
            plot.legend(f"Share of {name}", f"{name} thick")
            counts = np.histogram(np.clip(_log_odds(scores), -12, 12), edges)[0]
            for start, count in zip(edges[:-1][counts > 0], counts[counts > 0], strict=True):
                plot.bar(start + 0.05, start + 0.95, count / len(scores), name, f"{count:,} {name}")
    along = np.linspace(-12, 12, 121)
    plot.line(along, 1 / (1 + np.exp(-along)), "plain")
    for row, (name, cut) in enumerate(_named(thresholds)):
        odds = float(_log_odds(cut))
        plot.rule(odds, name, row + 6)
        plot.dot(odds, cut, "plain", name)
    return plot.draw("The logistic curve, with the thresholds on it")


def weights(named: Iterable[tuple[str, float]]) -> str:
    """A bar for each name: to the right for spam (positive), to the left for ham."""
    rows = list(named)
    largest = max((abs(weight) for _, weight in rows), default=0)
    if not largest:
        return notice("There are no weights to show.")
    middle, step = WIDTH / 2, 30
    drawn = []
    for index, (name, weight) in enumerate(rows):
        top, length = index * step, abs(weight) / largest * (middle - 50)
        kind, left = ("spam", middle) if weight > 0 else ("ham", middle - length)
        side, beside = ("start", middle + length + 5) if weight > 0 else ("end", left - 5)
        short = name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 1]}…"
        drawn.append(element("text", "middle", short, hint=name, x=middle, y=top + 13))
        drawn.append(element("rect", f"solid {kind}", x=left, y=top + 18, width=length, height=7, rx=2))
        drawn.append(element("text", f"{side} muted", f"{weight:+.2f}", x=beside, y=top + 26))
    listed = "; ".join(f"{name} {weight:+.2f}" for name, weight in rows)
    return picture(f"Weights, positive for spam: {listed}", drawn, len(rows) * step + 4)


def _named(thresholds: Thresholds) -> list[tuple[str, float]]:
    return [(f"{name} {cut}", cut) for name, cut in thresholds.items() if cut is not None]


def _percent(share: float) -> str:
    return f"{share * 100:g}%"


def _log_odds(probabilities: ArrayLike) -> Numbers:
    inside = np.clip(probabilities, 1e-15, 1 - 1e-15)
    return np.asarray(np.log(inside / (1 - inside)))
