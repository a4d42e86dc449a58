"""Read this node's live model from its file. `sync` writes that file."""

from hamgate.daemon.config.settings import Settings
from hamgate.models import Model


def read_live(settings: Settings) -> Model | None:
    """None if there is no file yet, or it is for other features. Raises ModelError if it is damaged."""
    if not settings.live_model_file.exists():
        return None
    model = Model.load(settings.live_model_file)
    return model if model.features == settings.scoring.features else None


def version_of(model: Model) -> str:
    """REFIT.LABEL: the refit's id (0 is the starter) and the id of the last label learned."""
    return f"{model.meta.get('refit', 0)}.{model.meta.get('last_label', 0)}"
