"""An evaluation as plain text, as JSON values, and as one HTML page that loads and runs nothing."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from hamgate.models.evaluation import charts
from hamgate.models.evaluation.advice import Advice
from hamgate.models.evaluation.metrics import Metrics

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Report:
    """Scored messages with their figures, ready to be shown."""

    method: str
    """A sentence or two on what was tested, and how."""
    labels: ArrayLike
    probabilities: ArrayLike
    metrics: Metrics
    thresholds: charts.Thresholds
    weights: Sequence[tuple[str, float]]
    advice: Advice | None = None

    def as_dict(self) -> dict[str, Any]:
        return {**self.metrics.as_dict(), **({"advice": asdict(self.advice)} if self.advice else {})}

    def text(self) -> str:
        found = self.metrics
        lines = [
            self.method,
            "",
            f"{f'At {found.threshold}':<12}{'passed':>10}{'flagged':>10}",
            f"{'ham':<12}{found.true_negatives:>10}{found.false_positives:>10}",
            f"{'spam':<12}{found.false_negatives:>10}{found.true_positives:>10}",
            "",
            *(f"{name:<12}{value:>10}  {meaning}" for name, value, meaning in figures(found)),
        ]
        return "\n".join([*lines, "", str(self.advice)] if self.advice else lines)

    def html(self) -> str:
        style = Path(__file__).with_name("report.css").read_text("utf-8") + charts.stylesheet()
        tiles = "".join(
            f"<div><dt>{name}</dt><dd><b>{value}</b>{meaning}</dd></div>"
            for name, value, meaning in figures(self.metrics)
        )
        plots = "\n".join(
            f"<section><h2>{title}</h2><p>{caption}</p>{chart}</section>"
            for title, caption, chart in self._plots()
        )
        advice = f'<p class="advice">{escape(str(self.advice))}</p>' if self.advice else ""
        return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>hamgate evaluation</title>
<style>{style}</style>
<h1>hamgate evaluation</h1>
<p>{escape(self.method)} The figures are at a threshold of {self.metrics.threshold}.</p>
<dl>{tiles}</dl>
{advice}
<main>{plots}</main>
</html>
"""

    def _plots(self) -> list[tuple[str, str, str]]:
        scored, thresholds = (self.labels, self.probabilities), self.thresholds
        return [
            ("Confusion matrix", "What became of the ham and the spam.", charts.confusion(self.metrics)),
            (
                "ROC",
                "Nearer the top left is better. Dots are the thresholds.",
                charts.roc(*scored, thresholds),
            ),
            (
                "Precision and recall",
                "A higher threshold flags less ham and misses more spam.",
                charts.precision_recall(*scored, thresholds),
            ),
            ("Calibration", "Larger dots stand for more messages.", charts.calibration(*scored)),
            (
                "The sigmoid",
                "How a sum becomes a probability, and where this mail fell.",
                charts.sigmoid(thresholds, *scored),
            ),
            ("Strongest weights", "In log odds: left for ham, right for spam.", charts.weights(self.weights)),
        ]


def figures(metrics: Metrics) -> list[tuple[str, str, str]]:
    """Each figure's name, value and meaning. The value is "-" where there is none."""
    rows = [
        (
            "Error rate",
            metrics.error_rate,
            ".2%",
            f"{metrics.errors:,} of {metrics.ham + metrics.spam:,} wrong",
        ),
        ("Accuracy", metrics.accuracy, ".2%", "of all mail judged rightly"),
        ("Precision", metrics.precision, ".2%", "of flagged mail was spam"),
        ("Recall", metrics.recall, ".2%", "of spam was flagged"),
        ("Specificity", metrics.specificity, ".2%", "of ham passed"),
        ("F1", metrics.f1, ".4f", "precision and recall together"),
        ("AUC", metrics.auc, ".5f", "chance that spam outscores ham"),
        ("Log loss", metrics.log_loss, ".4f", "lower is better"),
    ]
    return [
        (name, "-" if value is None else format(value, form), meaning) for name, value, form, meaning in rows
    ]
