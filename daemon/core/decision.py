"""What was decided for one recipient of a message, and why. These are values; `wording` makes the words."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

SITE = "*"
"""The scope that covers everyone. The other scopes are a domain and an address."""
Action = Literal["deliver", "tag", "quarantine", "reject"]
ACTIONS: tuple[Action, ...] = ("deliver", "tag", "quarantine", "reject")
"""The actions, from the mildest to the strictest."""
Reasons = tuple[tuple[str, float], ...]
"""The names of the reasons for a score, with their log odds, strongest first."""


class Bands(NamedTuple):
    """The thresholds in force: the probability at which each action starts, or None if it is off."""

    tag: float | None
    quarantine: float | None
    reject: float | None

    def action(self, probability: float) -> Action:
        if self.reject is not None and probability >= self.reject:
            return "reject"
        if self.quarantine is not None and probability >= self.quarantine:
            return "quarantine"
        return "tag" if self.tag is not None and probability >= self.tag else "deliver"

    @property
    def lowest(self) -> float:
        """The probability from which a message counts as spam."""
        return next((value for value in self if value is not None), 1.0)

    def overridden(self, own: Mapping[str, float | None]) -> "Bands":
        """Replace some thresholds, and move the inherited ones as far as is needed to keep them in order."""
        values = [own.get(name, value) for name, value in zip(self._fields, self, strict=True)]
        given = [(self._fields.index(name), value) for name, value in own.items() if value is not None]
        for index, name in enumerate(self._fields):
            for place, bound in given:
                if name not in own and (value := values[index]) is not None:
                    values[index] = max(value, bound) if place < index else min(value, bound)
        return Bands(*values)


class Cause(NamedTuple):
    """What decided an action. It is stored by position, so a new field goes at the end, with a default."""

    kind: Literal["thresholds", "allow", "block", "rule", "virus", "label", "other_recipient"] = "thresholds"
    scope: str = SITE
    """Whose thresholds, list or label it was."""
    entry: str = ""
    """The list entry, the rule's name, the virus's name or the label's id."""
    ignored_scope: str = ""
    ignored_entry: str = ""
    """The allow entry or, with no scope, the rule that would have delivered an authenticated message."""
    softened: Literal["", "nobody_to_tell", "after_queue"] = ""
    """Why a milder action was taken than the one that the cause asks for."""


class Decision(NamedTuple):
    """The action for one recipient, with all that is needed to explain it later."""

    recipient: str
    owner: str
    """The person or shared address whose policy and quarantine the recipient has."""
    action: Action
    cause: Cause
    bands: Bands
    probability: float | None
    """This is None if scoring failed."""
    reasons: Reasons = ()
    model: str = ""
