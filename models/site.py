"""What a refit has learned from one site's mail, and how that is added to the starter's score.

The site's evidence for a message is a weighted sum of its features. Positive evidence is added as it is.
Evidence below `-margin` means that the message is like the site's good mail, and lowers the score. In between
the site has little to say, so mail that is unlike every label scores about as the starter has it.
"""

from typing import NamedTuple

from hamgate.models.columns import DECISIVE_COLUMNS, Row, Weights, block_sums
from hamgate.models.thresholds import JUST_TAGGED

DOUBT = 0.6
"""The most log odds that negative evidence takes off before it passes the margin."""


class SiteWeights(NamedTuple):
    """The result of a refit."""

    weights: Weights
    margin: float
    header_bar: float
    text_bar: float
    """The site's evidence gets a message held only if its header and its text both reach their bars."""

    def evidence(self, row: Row, starter: float) -> tuple[float, float]:
        """The log odds to add to the starter's, and how much of that is withheld for weak likeness."""
        named, header, text = block_sums(row, self.weights)
        total = named + header + text
        if total <= 0:
            if not DECISIVE_COLUMNS.isdisjoint(row.signals):
                return 0.0, 0.0  # A fraud that poses as a colleague is very like the site's good mail.
            return min(total + self.margin, max(total, -DOUBT)), 0.0
        if header >= self.header_bar and text >= self.text_bar:
            return total, 0.0
        return total, max(0.0, starter + total - max(starter, JUST_TAGGED))
