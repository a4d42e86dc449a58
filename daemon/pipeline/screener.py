"""Judge messages with this node's live model and policy, without the database."""

import json
import logging
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hamgate.daemon.checks.dkim import signed_by_author
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core import stamp
from hamgate.daemon.core.files import Stamp, stamp_of
from hamgate.daemon.learning.live import load_live, read_live, version_of
from hamgate.daemon.policy.decide import Decision, Policy
from hamgate.features import Mail, parse
from hamgate.models import Model, ModelError

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Screened:
    """One message, and what is to be done with it for each recipient."""

    id: str
    raw: bytes
    sender: str | None
    mail: Mail | None
    """None if parsing failed."""
    probability: float | None
    """None if scoring failed."""
    model: str
    decisions: list[Decision]

    @property
    def author(self) -> str:
        return self.mail.from_address if self.mail else ""

    @property
    def wants_proof(self) -> bool:
        """Whether an action hangs on a DKIM check, since no trusted server has given its word."""
        if not any(decision.wants_proof for decision in self.decisions):
            return False
        return self.mail is not None and self.mail.authenticated is None

    def points(self, decision: Decision) -> float:
        return stamp.points(self.probability, decision.spam_from, decision.action != "deliver")

    def headers(self, decision: Decision, *, shadow: bool) -> str:
        trace = stamp.trace_header(self.probability, self.id, self.model, decision.action)
        return trace if shadow else stamp.verdict_headers(self.points(decision)) + trace

    def stamped(self, decision: Decision, settings: Settings) -> stamp.Pieces:
        tag = None if settings.shadow or decision.action == "deliver" else settings.subject_tag
        headers = self.headers(decision, shadow=settings.shadow)
        return stamp.stamp(self.raw, headers, tag, rename=not settings.shadow)


class Screener:
    def __init__(self, settings: Settings, model: Model | None = None, *, stored_rules: bool = True) -> None:
        self.settings = settings
        self._model_stamp: Stamp = None
        self._rules_stamp: Stamp = None
        self._use(model or load_live(settings))
        self.policy = Policy(settings, _stored_rules(settings) if stored_rules else None)

    def _use(self, model: Model) -> None:
        self.model, self.version = model, version_of(model)

    def refresh(self, settings: Settings) -> None:
        """Take up new settings, and a model or lists that have changed on disk."""
        changed, self.settings = settings is not self.settings, settings
        if (seen := stamp_of(settings.rules_file)) != self._rules_stamp or changed:
            self._rules_stamp, self.policy = seen, Policy(settings, _stored_rules(settings))
        if (seen := stamp_of(settings.live_model_file)) != self._model_stamp or changed:
            self._model_stamp = seen
            try:
                self._use(read_live(settings) or self.model)
            except ModelError as error:
                log.error("keeping the model in use: %s", error)

    def screen(self, raw: bytes, sender: str | None = None, recipients: Sequence[str] = ("",)) -> Screened:
        """The recipient "" meets the site's policy. Follow with `prove` if the result `wants_proof`."""
        mail = parse(raw, self.settings.context(sender))
        return self._decided(raw, sender, recipients, mail, self.model.probability(mail))

    def unscored(self, raw: bytes, sender: str | None, recipients: Sequence[str]) -> Screened:
        return self._decided(raw, sender, recipients, None, None)

    def _decided(
        self, raw: bytes, sender: str | None, to: Sequence[str], mail: Mail | None, probability: float | None
    ) -> Screened:
        name = f"{int(time.time()):08x}{random.getrandbits(48):012x}"  # in order, which spares the indexes
        screened = Screened(name, raw, sender, mail, probability, self.version, [])
        self._decide(screened, to, authenticated=False)
        if mail and self.policy.has_lists and mail.authenticated:
            self._decide(screened, to, authenticated=True)
        return screened

    def _decide(self, screened: Screened, recipients: Sequence[str], *, authenticated: bool) -> None:
        facts = screened.probability, screened.author, screened.sender or "", authenticated
        screened.decisions = [self.policy.decide(recipient, *facts) for recipient in recipients]

    def prove(self, screened: Screened) -> None:
        """Check DKIM, which blocks, and honour the allow entries if it passes."""
        if signed_by_author(screened.raw, screened.author, self.settings.resolver):
            self._decide(
                screened, [decision.recipient for decision in screened.decisions], authenticated=True
            )

    def judge(self, raw: bytes, sender: str | None = None, recipients: Sequence[str] = ("",)) -> Screened:
        """`screen` and `prove` together, for callers that may block."""
        screened = self.screen(raw, sender, recipients)
        if screened.wants_proof:
            self.prove(screened)
        return screened


def _stored_rules(settings: Settings) -> dict[str, Any]:
    """The copy of the stored lists and thresholds that `learning.sync` keeps on this node."""
    try:
        rules: dict[str, Any] = json.loads(settings.rules_file.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        log.error("%s is damaged; the daemon writes it anew from the store", settings.rules_file)
        return {}
    return rules
