"""Score mail from your own program."""

import os
from dataclasses import dataclass
from pathlib import Path

from hamgate.daemon.config.loader import ConfigFile, parse_settings
from hamgate.daemon.core.decision import Action
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.pipeline.screener import Screener
from hamgate.models import Model, Reason

StrPath = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The probability that a message is spam, and the action that follows from it."""

    probability: float
    action: Action
    reasons: tuple[Reason, ...] = ()

    @property
    def is_spam(self) -> bool:
        return self.action != "deliver"


class Filter:
    """A model and the thresholds to judge by. It stores nothing, and threads may share it."""

    def __init__(self, screener: Screener) -> None:
        self._screener = screener

    def score(
        self, raw: bytes, *, sender: str | None = None, recipient: str = "", reasons: int = 0
    ) -> Verdict:
        """`sender` is the envelope sender, and `reasons` is how many reasons to list, strongest first."""
        if not isinstance(raw, bytes):
            raise TypeError(f"a message is given as bytes, not as {type(raw).__name__}")
        screened = self._screener.screen(Envelope(sender, [recipient]), raw)
        if screened.failure:
            raise screened.failure
        [decision] = screened.decisions
        assert decision.probability is not None
        why = self._screener.model.explain(screened.mail, reasons, decision.owner) if reasons else []
        return Verdict(decision.probability, decision.action, tuple(why))


def load(model: StrPath | None = None, *, config: StrPath | None = None) -> Filter:
    """The starter model at the default thresholds.

    With `config`, that site's live model, thresholds and lists as they are now. With `model`, the
    model in that file. Raises HamgateError for a bad config and ModelError for a bad model.
    """
    chosen = None if model is None else Model.load(Path(model))
    if config is not None:
        return Filter(Screener(ConfigFile(Path(config)).settings, chosen))
    return Filter(
        Screener(parse_settings(b"", Path("config.yaml")), chosen or Model.starter(), stored_rules=False)
    )
