"""Get a model to score with, whatever state this node is in. The store is opened only to rebuild one."""

from contextlib import suppress

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import check_access, daemon_stopped
from hamgate.daemon.learning.live import read_live
from hamgate.models import Model, ModelError


def load_live(settings: Settings) -> Model:
    """The live model: from its file, else rebuilt from the store, else the starter."""
    check_access(settings.state_dir)
    model = None
    with suppress(ModelError):
        model = read_live(settings)
    if (model is None or model.meta.get("refit_lost")) and (
        settings.database or settings.sqlite_file.exists()
    ):
        model = _rebuild(settings)
    return model or Model.starter(settings.scoring.features)


def _rebuild(settings: Settings) -> Model | None:
    """A refit that an upgrade outdated is made again here, unless a daemon is there to do it."""
    from hamgate.daemon.learning.retrain import retrain  # These are slow to import, and seldom needed.
    from hamgate.daemon.learning.sync import refit_is_lost, sync_model
    from hamgate.daemon.store import Store

    store = Store(settings)
    sync_model(settings, store)
    if refit_is_lost(settings, store) and not daemon_is_running(settings):
        retrain(settings, store)
    return read_live(settings)


def daemon_is_running(settings: Settings) -> bool:
    """Whether a daemon on this machine uses the state folder."""
    with suppress(HamgateError), daemon_stopped(settings.state_dir):
        return False
    return True
