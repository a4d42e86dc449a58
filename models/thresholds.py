"""The default probabilities at which mail is tagged and held. docs/accuracy.md shows how they were picked."""

DEFAULT_TAG = 0.7
DEFAULT_QUARANTINE = 0.99
