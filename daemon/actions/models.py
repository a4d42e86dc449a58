"""Retrain, and go back to the model before."""

from hamgate.daemon.errors import HamgateError
from hamgate.daemon.learning.retrain import retrain_apart
from hamgate.daemon.site import Site
from hamgate.daemon.store.models import Version


def live(site: Site) -> Version | None:
    """None while the starter is live."""
    return site.store.models.live(site.settings.scoring.features)


def retrain(site: Site) -> Version:
    """Waits for the result, which another process computes."""
    return retrain_apart(site.config, site.store)


def rollback(site: Site) -> tuple[Version, Version | None]:
    """Returns the model that was live, and the one that now is (None for the starter)."""
    if (version := live(site)) is None:
        raise HamgateError("the starter model is live, so there is nothing to roll back")
    site.store.models.retire(version.id, "rolled back")
    site.sync()
    return version, live(site)
