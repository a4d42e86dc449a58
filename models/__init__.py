"""Numbers to a probability: scoring, explaining, learning and evaluating.

Importing this loads neither scikit-learn nor SciPy. `hamgate.models.training` does.
"""

from hamgate.models import thresholds
from hamgate.models.file import ModelError, StaleModel
from hamgate.models.model import Match, Model, Score
from hamgate.models.reasons import Reason
from hamgate.models.sample import Sample

__all__ = ["Match", "Model", "ModelError", "Reason", "Sample", "Score", "StaleModel", "thresholds"]
