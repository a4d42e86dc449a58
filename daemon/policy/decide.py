"""From a probability and a sender to an action, for one recipient.

Precedence: lists come before thresholds. The recipient's scope comes before their domain's, and that
before the site's ("*"). Within a scope the closest entry wins, and one that its owner stored
overrides the same entry in the config. A block entry matches From or the envelope sender; an allow
entry matches only From, and only when that is authenticated.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of, owner_of, patterns_for

SITE = "*"
Action = Literal["deliver", "tag", "quarantine", "reject"]


class Bands(NamedTuple):
    """The probability at which each action starts; None is off."""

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
        """Where spam starts."""
        return next((value for value in self if value is not None), 1.0)

    def overridden(self, own: Mapping[str, float | None]) -> "Bands":
        """With some thresholds replaced, and the inherited ones moved as far as keeps them in order."""
        values = [own.get(name, value) for name, value in zip(self._fields, self, strict=True)]
        given = [(self._fields.index(name), value) for name, value in own.items() if value is not None]
        for index, name in enumerate(self._fields):
            for place, bound in given:
                if name not in own and (value := values[index]) is not None:
                    values[index] = max(value, bound) if place < index else min(value, bound)
        return Bands(*values)


class Decision(NamedTuple):
    recipient: str
    owner: str
    action: Action
    rule: str
    """The list entry or own thresholds that decided; empty for the site's thresholds."""
    spam_from: float
    """The recipient's lowest threshold, which headers show as 5.0 points."""
    wants_proof: bool = False
    """An allow entry would change the action if the sender were authenticated."""


class Policy:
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
        self.has_lists = bool(self._lists)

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
            return self.site_bands, ""
        if (bands := self._bands.get(scopes)) is None:
            bands = self.site_bands
            for scope in scopes:
                bands = bands.overridden(self._own[scope])
            self._bands[scopes] = bands
        return bands, f"thresholds of {scopes[-1]}"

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

    def decide(
        self, recipient: str, probability: float | None, author: str, sender: str, authenticated: bool
    ) -> Decision:
        """`author` is the From address and `sender` the envelope's. Unscored mail meets only the lists."""
        owner = self.owner(recipient)
        bands, rule = self._thresholds(owner)
        action: Action = "deliver" if probability is None else bands.action(probability)
        ignored = ""
        for kind, pattern, scope in self._matches(owner, author, sender) if self._lists else ():
            entry = f"{kind} {pattern} ({'site' if scope == SITE else scope})"
            if kind == "block":
                action, rule = "quarantine", entry
                break
            if authenticated:
                return Decision(recipient, owner, "deliver", entry, bands.lowest)
            ignored = ignored or f"{entry} was ignored: the sender is not authenticated"
        if ignored and action != "deliver":
            rule = f"{rule}; {ignored}" if rule else ignored
            return Decision(recipient, owner, action, rule, bands.lowest, True)
        return Decision(recipient, owner, action, rule, bands.lowest)
