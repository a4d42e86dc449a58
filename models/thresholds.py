"""The default probabilities at which mail is tagged and held, and the same as log odds.

Training places its models against these defaults, whatever thresholds a site sets.
"""

import math

DEFAULT_TAG = 0.7
DEFAULT_QUARANTINE = 0.99

TAG_LOG_ODDS = math.log(DEFAULT_TAG / (1 - DEFAULT_TAG))
QUARANTINE_LOG_ODDS = math.log(DEFAULT_QUARANTINE / (1 - DEFAULT_QUARANTINE))

JUST_TAGGED = 4.5
"""Log odds just under the quarantine threshold: the most that a single label or weak likeness can give."""
CLEARLY_GOOD = -3.5
"""The log odds that a ham label gives to its message."""
