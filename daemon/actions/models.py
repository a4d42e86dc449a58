"""Retrain, and go back to the model before."""

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.retrain import retrain_apart
from hamgate.daemon.store.models import Version


def live(installation: Installation) -> Version | None:
    """None while the starter is live."""
    return installation.store.models.live(installation.settings.scoring.features)


def retrain(installation: Installation) -> Version:
    """Waits for the result, which another process computes."""
    return retrain_apart(installation.config, installation.store)


def rollback(installation: Installation) -> tuple[Version, Version | None]:
    """Returns the model that was live, and the one that now is (None for the starter)."""
    if (version := live(installation)) is None:
        raise HamgateError("the starter model is live, so there is nothing to roll back")
    installation.store.models.retire(version.id, "rolled back")
    installation.sync()
    return version, live(installation)
