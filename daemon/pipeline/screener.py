"""Parse, score and decide with this node's live model and policy. Nothing here uses the database.

A message that cannot be parsed or scored still gets decisions, from the lists and rules alone.
"""

import json
import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.files import Stamp, stamp_of
from hamgate.daemon.core.stamp import header_end
from hamgate.daemon.learning.live import read_live, version_of
from hamgate.daemon.learning.loading import load_live
from hamgate.daemon.pipeline.deadline import Overdue
from hamgate.daemon.pipeline.ids import new_id
from hamgate.daemon.pipeline.screened import Screened
from hamgate.daemon.policy.case import Case
from hamgate.daemon.policy.decide import Policy
from hamgate.features import Context, Mail, parse
from hamgate.models import Model, ModelError

log = logging.getLogger(__name__)


class Screener:
    """The live model and the policy, kept in step with their files by `refresh`."""

    def __init__(self, settings: Settings, model: Model | None = None, *, stored_rules: bool = True) -> None:
        self.deadline: AbstractContextManager[None] = nullcontext()
        """Parsing and scoring run inside this."""
        self._model_stamp: Stamp = None
        self._rules_stamp: Stamp = None
        self._use_model(model or load_live(settings))
        self._use_settings(settings, _stored_rules(settings) if stored_rules else None)

    def _use_model(self, model: Model) -> None:
        self.model, self.version = model, version_of(model)

    def _use_settings(self, settings: Settings, stored: dict[str, Any] | None) -> None:
        self.settings, self.policy, self._context = settings, Policy(settings, stored), settings.context()

    def refresh(self, settings: Settings) -> None:
        """Take up new settings, and a model or lists that have changed on disk."""
        changed = settings is not self.settings
        if (seen := stamp_of(settings.rules_file)) != self._rules_stamp or changed:
            self._rules_stamp = seen
            self._use_settings(settings, _stored_rules(settings))
        if (seen := stamp_of(settings.live_model_file)) != self._model_stamp or changed:
            self._model_stamp = seen
            try:
                self._use_model(read_live(settings) or self.model)
            except ModelError as error:
                log.error("keeping the model in use: %s", error)

    def screen(self, envelope: Envelope, raw: bytes) -> Screened:
        """Do all the steps, without looking anything up."""
        screened = self.parse(envelope, raw)
        self.score(screened)
        self.decide(screened, envelope.recipients)
        return screened

    def parse(self, envelope: Envelope, raw: bytes) -> Screened:
        name, context = new_id(), Context(envelope.sender, *self._context[1:])
        try:
            with self.deadline:
                return Screened(name, envelope, raw, parse(raw, context))
        except (Exception, Overdue) as failure:
            log.exception("could not parse %s", name)
            return Screened(name, envelope, raw, self._header_alone(raw, context), failure)

    def _header_alone(self, raw: bytes, context: Context) -> Mail:
        with suppress(Exception, Overdue), self.deadline:
            return parse(raw[: header_end(raw)], context)
        return parse(b"", context)

    def score(self, screened: Screened) -> None:
        if screened.failure:
            return
        try:
            with self.deadline:
                screened.score = self.model.score(screened.mail)
        except (Exception, Overdue) as failure:
            log.exception("could not score %s", screened.id)
            screened.failure = failure

    def decide(self, screened: Screened, recipients: Sequence[str]) -> None:
        score = screened.score
        probability, reasons = (score.probability, score.reasons) if score else (None, ())
        personal = partial(self.model.personal, score) if score else None
        case = Case(
            screened.envelope,
            screened.mail,
            screened.raw,
            probability,
            reasons,
            self.version,
            personal=personal,
        )
        screened.decisions = self.policy.decide(case, recipients)


def _stored_rules(settings: Settings) -> dict[str, Any]:
    """Read this node's copy of the lists and thresholds that people have stored."""
    try:
        rules: dict[str, Any] = json.loads(settings.rules_file.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        log.error("%s is damaged; the daemon writes it anew from the store", settings.rules_file)
        return {}
    return rules
