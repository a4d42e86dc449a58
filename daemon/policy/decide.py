"""From a probability and a sender to an action, for one recipient.

Precedence: lists come before thresholds. The recipient's scope comes before their domain's, and that
before the site's ("*"). Within a scope the closest entry wins, and one that its owner stored
overrides the same entry in the config. A block entry matches From or the envelope sender; an allow
entry matches only From, and only when that is authenticated.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of, owner_of, patterns_for
from hamgate.daemon.core.decision import SITE, Action, Bands, Cause, Decision, Reasons
from hamgate.daemon.core.envelope import Envelope
from hamgate.features import Mail


class Case(NamedTuple):
    """All that is known of a message when its actions are decided."""

    envelope: Envelope
    mail: Mail
    raw: bytes
    probability: float | None
    """This is None if scoring failed."""
    reasons: Reasons = ()
    model: str = ""


class Policy:
    """The lists and thresholds of the site, its domains and its people."""

    def __init__(self, settings: Settings, stored: Mapping[str, Any] | None = None) -> None:
        """`stored` is the store's `Rules.snapshot()`."""
        self._aliases = settings.aliases
        self._domains = frozenset(settings.domains)
        self.site_bands = Bands(**dict(settings.thresholds))
        self._lists: dict[str, dict[str, str]] = {}
        self._own: dict[str, dict[str, float | None]] = {}
        self._add(SITE, settings.allow, settings.block)
        for name, own in settings.policy.items():
            scope = self.scope(name)
            self._add(scope, own.allow, own.block)
            if given := own.thresholds.model_fields_set:
                self._own[scope] = {action: getattr(own.thresholds, action) for action in given}
        for scope, entries in (stored or {}).get("lists", {}).items():
            self._lists.setdefault(scope, {}).update(entries)
        for scope, values in (stored or {}).get("thresholds", {}).items():
            self._own[scope] = {**self._own.get(scope, {}), **values}
        self._bands: dict[tuple[str, ...], Bands] = {}
        self._nobody_to_tell = bool(settings.next_hop and not settings.domains)

    def _add(self, scope: str, allow: tuple[str, ...], block: tuple[str, ...]) -> None:
        if allow or block:
            entries = self._lists.setdefault(scope, {})
            entries.update(dict.fromkeys(allow, "allow") | dict.fromkeys(block, "block"))

    def owner(self, recipient: str) -> str:
        return owner_of(recipient, self._aliases)

    def scope(self, name: str) -> str:
        """The scope that an address, a domain or "*" stands for."""
        if "@" in name:
            return self.owner(name)
        target = self._aliases.get(name.lower(), "@")
        return name.lower() if "@" in target else target

    def is_ours(self, owner: str) -> bool:
        """Whether this is a person at one of the site's own domains."""
        return "@" in owner and domain_of(owner) in self._domains

    def entries(self, scope: str) -> dict[str, str]:
        """A scope's own patterns, each with "allow" or "block"."""
        return dict(self._lists.get(scope, {}))

    def bands(self, owner: str) -> Bands:
        return self._thresholds(owner)[0]

    def _thresholds(self, owner: str) -> tuple[Bands, str]:
        scopes = self._own and tuple(scope for scope in (domain_of(owner), owner) if scope in self._own)
        if not scopes:
            return self.site_bands, SITE
        if (bands := self._bands.get(scopes)) is None:
            bands = self.site_bands
            for scope in scopes:
                bands = bands.overridden(self._own[scope])
            self._bands[scopes] = bands
        return bands, scopes[-1]

    def _matches(self, owner: str, author: str, sender: str) -> Iterator[tuple[str, str, str]]:
        scopes = [scope for scope in (owner, domain_of(owner), SITE) if scope in self._lists]
        if not scopes:
            return
        authors = patterns_for(author)
        senders = [] if sender == author else patterns_for(sender)
        for scope in scopes:
            entries = self._lists[scope]
            for pattern in authors:
                if pattern in entries:
                    yield entries[pattern], pattern, scope
            for pattern in senders:
                if entries.get(pattern) == "block":
                    yield "block", pattern, scope

    def decide(self, case: Case, recipients: Sequence[str]) -> list[Decision]:
        return [self._decide(case, recipient) for recipient in recipients]

    def _decide(self, case: Case, recipient: str) -> Decision:
        owner = self.owner(recipient)
        bands, scope = self._thresholds(owner)
        action: Action = "deliver" if case.probability is None else bands.action(case.probability)
        cause = Cause("thresholds", scope)
        if self._lists:
            action, cause = self._after_lists(case, owner, action, cause)
        if action == "quarantine" and self._nobody_to_tell:
            action, cause = "tag", cause._replace(softened="nobody_to_tell")
        return Decision(recipient, owner, action, cause, bands, case.probability, case.reasons, case.model)

    def _after_lists(self, case: Case, owner: str, action: Action, cause: Cause) -> tuple[Action, Cause]:
        ignored: Cause | None = None
        for kind, pattern, scope in self._matches(owner, case.mail.from_address, case.envelope.sender or ""):
            if kind == "block":
                action, cause = "quarantine", Cause("block", scope, pattern)
                break
            if case.mail.authenticated:
                return "deliver", Cause("allow", scope, pattern)
            ignored = ignored or Cause("allow", scope, pattern)
        if ignored and action != "deliver":
            cause = cause._replace(ignored_scope=ignored.scope, ignored_entry=ignored.entry)
        return action, cause
