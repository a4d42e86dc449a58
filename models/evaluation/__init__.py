"""How good a model is: figures, advice on thresholds, charts and the HTML report. numpy only."""

from hamgate.models.evaluation.metrics import Metrics, measure

__all__ = ["Metrics", "measure"]
