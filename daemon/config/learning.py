"""The `learning` group of config.yaml."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from hamgate.daemon.config.values import Section


class LearningSettings(Section):
    """How much of the mail that nobody reported is kept to learn from."""

    traffic_messages: Annotated[int, Field(ge=0, le=50_000)] = 5000
    """The size of the rolling sample of incoming mail, which is kept as hashed features and presumed
    good unless it is flagged or reported. Imported inboxes may add as many again. 0 keeps none."""
    traffic_days: PositiveFloat = 30
    """A message leaves that sample after this long, or after retention.history_days if that is shorter."""
