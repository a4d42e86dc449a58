"""The model of the 57 Spambase features: read the table, fit, and score with numpy alone.

`fitting` is not imported here, because it loads scikit-learn.
"""

from hamgate.models.spambase.cells import TableError
from hamgate.models.spambase.scorer import Scorer, ScorerError, shipped
from hamgate.models.spambase.split import draw_split, read_split
from hamgate.models.spambase.table import Table, read_table

__all__ = [
    "Scorer",
    "ScorerError",
    "Table",
    "TableError",
    "draw_split",
    "read_split",
    "read_table",
    "shipped",
]
