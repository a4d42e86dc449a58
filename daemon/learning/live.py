"""Read this node's live model."""

import logging

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.files import check_access
from hamgate.models import Model, ModelError

log = logging.getLogger(__name__)


def read_live(settings: Settings) -> Model | None:
    """None if there is no file yet, or it is for other features. Raises ModelError if it is damaged."""
    if not settings.live_model_file.exists():
        return None
    model = Model.load(settings.live_model_file)
    return model if model.features == settings.scoring.features else None


def load_live(settings: Settings) -> Model:
    """The live model: from its file, else rebuilt from the store, else the starter."""
    check_access(settings.state_dir)
    try:
        model = read_live(settings)
    except ModelError:
        model = None
    if model is None and (settings.database or settings.sqlite_file.exists()):
        from hamgate.daemon.learning.sync import sync_model  # slow to import, and seldom needed
        from hamgate.daemon.store import Store

        sync_model(settings, Store(settings))
        model = read_live(settings)
    return model or Model.starter(settings.scoring.features)


def version_of(model: Model) -> str:
    """REFIT.LABEL: the refit's id (0 is the starter) and the id of the last label learned."""
    return f"{model.meta.get('refit', 0)}.{model.meta.get('last_label', 0)}"
