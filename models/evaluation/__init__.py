"""How good a model is: figures, advice on thresholds, charts and the HTML report. numpy only."""

from hamgate.models.evaluation.advice import Advice, advise
from hamgate.models.evaluation.metrics import Metrics, measure
from hamgate.models.evaluation.report import Report

__all__ = ["Advice", "Metrics", "Report", "advise", "measure"]
