"""The default probabilities at which mail is tagged and held. docs/accuracy.md shows how they were picked."""

import math

DEFAULT_TAG = 0.7
DEFAULT_QUARANTINE = 0.99

TAG_LOG_ODDS = math.log(DEFAULT_TAG / (1 - DEFAULT_TAG))
