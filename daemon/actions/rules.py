"""Change allow and block lists and thresholds, and see beforehand what a threshold would do.

A scope is an address, a domain, or "*" for the site.
"""

import time
from collections.abc import Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

from pydantic import ValidationError

from hamgate.daemon.config.edit import write_thresholds
from hamgate.daemon.config.settings import OwnThresholds
from hamgate.daemon.config.values import sender_pattern
from hamgate.daemon.core.decision import SITE, Action, Bands
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.sync import sync_rules
from hamgate.daemon.store.history import Event

WEEK = 7 * 86400
Changes = Mapping[str, float | None]


class Shift(NamedTuple):
    """Messages that would get another action."""

    before: Action
    after: Action
    messages: int
    newest: list[Event]


def _pattern(text: str) -> str:
    try:
        return sender_pattern(text)
    except ValueError as error:
        raise HamgateError(str(error)) from None


def scope_of(installation: Installation, name: str) -> str:
    return SITE if name == SITE else installation.policy.scope(_pattern(name))


def set_entry(
    installation: Installation, scope: str, sender: str, kind: Literal["allow", "block"] | None
) -> str | None:
    """Allow, block or (with None) unlist an address or a domain. Returns what was stored before."""
    previous = installation.store.rules.set_entry(scope_of(installation, scope), _pattern(sender), kind)
    sync_rules(installation.settings, installation.store)
    return previous


def _checked(values: Changes) -> None:
    try:
        OwnThresholds.model_validate(dict(values))
    except ValidationError as error:
        raise HamgateError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def set_own_thresholds(installation: Installation, scope: str, values: Changes) -> dict[str, float | None]:
    """Replace a person's or a domain's thresholds; with none, they inherit. Returns the ones before."""
    _checked(values)
    if (scope := scope_of(installation, scope)) == SITE:
        raise HamgateError("the site's thresholds are in the config file")
    previous = installation.store.rules.set_thresholds(scope, values)
    sync_rules(installation.settings, installation.store)
    return previous


def _site_bands(installation: Installation, changes: Changes) -> Bands:
    values = {**dict(installation.settings.thresholds), **changes}
    _checked(values)
    return Bands(**values)


def preview_thresholds(installation: Installation, changes: Changes, *, examples: int = 20) -> list[Shift]:
    """What other site thresholds would have changed in the last week."""
    old, new = _site_bands(installation, {}), _site_bands(installation, changes)
    edges = sorted({0.0, 2.0, *(value for value in (*old, *new) if value is not None)})
    since = time.time() - WEEK
    shifts = (
        Shift(
            old.action(low), new.action(low), *installation.store.history.between(low, high, since, examples)
        )
        for low, high in pairwise(edges)
        if old.action(low) != new.action(low)
    )
    return [shift for shift in shifts if shift.messages]


def set_site_thresholds(installation: Installation, changes: Changes) -> dict[str, float | None]:
    """Edit this node's config file, which the daemon takes up. Returns the values before."""
    _site_bands(installation, changes)
    previous = {name: getattr(installation.settings.thresholds, name) for name in changes}
    write_thresholds(installation.config.path, changes)
    installation.config.reload()
    return previous
