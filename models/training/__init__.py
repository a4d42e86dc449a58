"""Fit models to labelled mail. Importing this loads scikit-learn, so only the training process does."""

from hamgate.models.training.refitting import Refit, refit

__all__ = ["Refit", "refit"]
