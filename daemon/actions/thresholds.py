"""Change thresholds, and see beforehand which of last week's mail a change would have moved.

The site's thresholds are in the config file, and those that people and domains set are stored.
"""

import time
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from pydantic import ValidationError

from hamgate.daemon.actions.lists import scope_of
from hamgate.daemon.config.edit import write_thresholds
from hamgate.daemon.config.settings import OwnThresholds, Thresholds
from hamgate.daemon.core.decision import ACTIONS, SITE, Action, Cause
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.sync import sync_rules
from hamgate.daemon.policy.decide import Policy
from hamgate.daemon.store.comparing import Scored
from hamgate.daemon.store.history import Event

WEEK = 7 * 86400
Changes = Mapping[str, float | None]
_ABOVE_ALL = 2.0


class Shift(NamedTuple):
    """The messages that would get the action `after` instead of `before`, counted once for each recipient."""

    before: Action
    after: Action
    messages: int
    events: list[Event]
    """Those of them that were asked for, newest first."""


def in_order(shifts: list[Shift]) -> list[Shift]:
    return sorted(shifts, key=lambda shift: (ACTIONS.index(shift.before), ACTIONS.index(shift.after)))


def _checked(section: type[Thresholds], values: Changes) -> Thresholds:
    try:
        return section.model_validate(dict(values))
    except ValidationError as error:
        raise HamgateError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def own(installation: Installation, scope: str) -> dict[str, float | None]:
    """The thresholds that are stored for a person or a domain."""
    return dict(installation.policy.stored.get("thresholds", {}).get(scope_of(installation, scope), {}))


def set_own(installation: Installation, scope: str, values: Changes) -> dict[str, float | None]:
    """Replace a person's or a domain's thresholds; with none, they inherit. Returns the ones before."""
    _checked(OwnThresholds, values)
    if (scope := scope_of(installation, scope)) == SITE:
        raise HamgateError("the site's thresholds are in the config file")
    previous = installation.store.rules.set_thresholds(scope, values)
    sync_rules(installation.settings, installation.store)
    return previous


def set_site(installation: Installation, changes: Changes) -> dict[str, float | None]:
    """Edit this node's config file, which the daemon takes up. Returns the values before."""
    _checked(Thresholds, {**dict(installation.settings.thresholds), **changes})
    previous = write_thresholds(installation.config.path, changes)
    installation.config.reload()
    return previous


def preview(
    installation: Installation, changes: Changes, offset: int = 0, limit: int | None = None
) -> list[Shift]:
    """Decide last week's mail by today's policy, with and without the change to the site's thresholds.

    `offset` and `limit` choose the events of each shift.
    """
    settings, old, store = installation.settings, installation.policy, installation.store
    thresholds = _checked(Thresholds, {**dict(settings.thresholds), **changes})
    new = Policy(settings.model_copy(update={"thresholds": thresholds}), old.stored)
    moved: dict[tuple[Action, Action], list[int]] = defaultdict(list)
    bands = cache(lambda owner: (old.bands(owner), new.bands(owner)))
    taken = {action: old.softened(action, Cause())[0] for action in ACTIONS}
    for row in store.comparing.scored_between(*_range_affected(old, new), time.time() - WEEK):
        before, after = bands(row.owner)
        actions = taken[before.action(row.probability)], taken[after.action(row.probability)]
        if actions[0] != actions[1] and _thresholds_decide(old, row):
            moved[actions].append(row.row)
    return in_order(
        [
            Shift(*actions, len(rows), store.comparing.events(rows[offset:][:limit]))
            for actions, rows in moved.items()
        ]
    )


def _range_affected(old: Policy, new: Policy) -> tuple[float, float]:
    """Outside these probabilities nothing can change, since an inherited threshold moves only within them."""
    pairs = [pair for pair in zip(old.site_bands, new.site_bands, strict=True) if pair[0] != pair[1]]
    edges = [_ABOVE_ALL if value is None else value for pair in pairs for value in pair]
    if _ABOVE_ALL in edges:  # One that is switched on or off may be moved anywhere by a person's own.
        edges += old.own_thresholds
    return min(edges, default=0.0), max(edges, default=0.0)


def _thresholds_decide(policy: Policy, row: Scored) -> bool:
    """They do not for outgoing mail, or where one of today's list entries applies."""
    if row.findings.outgoing:
        return False
    claimed = policy.lists.claimed(row.from_address, [row.sender])
    return not claimed or policy.without_rules(row.owner, claimed, row.findings, None)[1].kind == "thresholds"
