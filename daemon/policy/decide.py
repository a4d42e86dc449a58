"""From a scored message to an action for each recipient. Nothing here waits or looks anything up.

The first of these that applies decides: a virus, the admin's rules, the lists, the thresholds. Outgoing mail
is subject to the first two only. Lists and thresholds are those of the mailbox, then of the one person who
reads it, then of its domain, then of the site. All but the thresholds apply even if scoring failed.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of, owner_of
from hamgate.daemon.core.decision import SITE, Action, Bands, Cause, Decision, Reasons
from hamgate.daemon.policy.case import Case, authors
from hamgate.daemon.policy.lists import Claimed, Lists
from hamgate.daemon.policy.rules import NO_RULING, Ruling, compiled, in_order
from hamgate.features import Findings

_NEARLY_CERTAIN, _MAX_EXPONENT = 1e-15, 500


def with_log_odds(probability: float, added: Reasons) -> float:
    """The probability after the log odds of these reasons are added to it."""
    probability = min(max(probability, _NEARLY_CERTAIN), 1 - _NEARLY_CERTAIN)
    factor = math.exp(min(-sum(weight for _, weight in added), _MAX_EXPONENT))
    return 1 / (1 + (1 - probability) / probability * factor)


class Policy:
    """The rules, lists and thresholds of the site, its domains and its people."""

    def __init__(self, settings: Settings, stored: Mapping[str, Any] | None = None) -> None:
        """`stored` is the store's `Rules.snapshot()`."""
        self.stored = stored = stored or {}
        self._aliases = settings.aliases
        self._readers: Mapping[str, str] = stored.get("readers", {})
        self._nobody_to_tell = bool(settings.next_hop and not settings.domains)
        self.rules = in_order(settings.rules, stored.get("rules", ()))
        self._rule_set = compiled(self.rules) if self.rules else None
        self._admin_rules = {rule.name for rule in self.rules if rule.admin_releases}
        self.site_bands = Bands(**dict(settings.thresholds))
        self.configured = {SITE: _entries(settings.allow, settings.block)}
        """The list entries in the config, by scope."""
        self._own: dict[str, dict[str, float | None]] = {}
        for name, own in settings.policy.items():
            scope = self.scope(name)
            self.configured.setdefault(scope, {}).update(_entries(own.allow, own.block))
            if given := own.thresholds.model_fields_set:
                self._own[scope] = {action: getattr(own.thresholds, action) for action in given}
        for scope, values in stored.get("thresholds", {}).items():
            self._own[scope] = {**self._own.get(scope, {}), **values}
        self.lists = Lists(self.configured, stored.get("lists", {}))
        self._bands: dict[tuple[str, ...], Bands] = {}

    def owner(self, recipient: str) -> str:
        """The mailbox that a recipient's mail is filed under. `actions.people` knows who reads it."""
        return owner_of(recipient, self._aliases)

    def reader(self, owner: str) -> str:
        """The one person who, by the mail server's maps, reads this mailbox; or else the mailbox itself."""
        if not (readers := self._readers):
            return owner
        return readers.get(owner) or readers.get(f"@{domain_of(owner)}", owner)

    def scope(self, name: str) -> str:
        """The scope that an address, a domain or "*" stands for."""
        if "@" in name:
            return self.owner(name)
        target = self._aliases.get(name.lower(), ("@",))[0]
        return name.lower() if "@" in target else target

    def entries(self, scope: str) -> dict[str, str]:
        """A scope's own patterns, each with "allow" or "block"."""
        return dict(self.lists.entries.get(scope, {}))

    def bands(self, owner: str) -> Bands:
        return self._thresholds(self._scopes(owner))[0]

    @property
    def own_thresholds(self) -> list[float]:
        """Every threshold that a person or a domain has set."""
        return [value for own in self._own.values() for value in own.values() if value is not None]

    @property
    def rejects(self) -> bool:
        """Whether any threshold or rule refuses mail."""
        thresholds = [self.site_bands.reject, *(own.get("reject") for own in self._own.values())]
        return any(one is not None for one in thresholds) or any(one.then == "reject" for one in self.rules)

    def needs_admin(self, cause: Cause) -> bool:
        """Whether only an admin may release mail that was held for this cause."""
        return cause.kind == "virus" or (cause.kind == "rule" and cause.entry in self._admin_rules)

    def _scopes(self, owner: str) -> tuple[str, ...]:
        """Narrowest first."""
        reader = self.reader(owner)
        return (owner, domain_of(owner), SITE) if reader == owner else (owner, reader, domain_of(owner), SITE)

    def _thresholds(self, scopes: tuple[str, ...]) -> tuple[Bands, str]:
        if not (own := self._own and tuple(scope for scope in reversed(scopes) if scope in self._own)):
            return self.site_bands, SITE
        if (bands := self._bands.get(own)) is None:
            bands = self.site_bands
            for scope in own:
                bands = bands.overridden(self._own[scope])
            self._bands[own] = bands
        return bands, own[-1]

    def decide(self, case: Case, recipients: Sequence[str]) -> list[Decision]:
        mail, rules = case.mail, self._rule_set
        owners = [self.owner(recipient) for recipient in recipients]
        names = zip(recipients, owners, strict=True)
        rulings = rules.rulings(case, names) if rules else [NO_RULING] * len(owners)
        claimed = self.lists.claimed(mail.from_address, [case.envelope.sender or "", *authors(mail)])
        return [self._decide(case, *each, claimed) for each in zip(recipients, owners, rulings, strict=True)]

    def _decide(
        self, case: Case, recipient: str, owner: str, ruling: Ruling, claimed: Claimed | None
    ) -> Decision:
        findings, outgoing, added = case.mail.findings, case.envelope.outgoing, ruling.log_odds
        match = case.personal(self.reader(owner)) if case.personal else None
        probability, reasons = (
            (match.probability, match.reasons) if match else (case.probability, case.reasons)
        )
        if added:
            reasons = tuple(sorted((*reasons, *added), key=lambda reason: -abs(reason[1])))
            probability = None if probability is None else with_log_odds(probability, added)
        if outgoing:  # Its score counts only once a rule for outgoing mail has raised it.
            counted = probability if any(weight > 0 for _, weight in added) else None
            action, cause, bands = self.without_rules("", None, findings, counted)
        else:
            action, cause, bands = self.without_rules(owner, claimed, findings, probability)
        if findings.virus:
            action, cause = "quarantine", Cause("virus", SITE, findings.virus)
        elif ruling.action and not (ruling.at_least and action in ("quarantine", "reject")):
            action, cause = ruling.action, Cause("rule", SITE, ruling.rule)
        elif match and not outgoing and cause.kind == "thresholds":
            cause = cause._replace(kind="label", scope=self.reader(owner), entry=str(match.label))
        if ruling.ignored and action != "deliver" and not findings.virus:
            cause = cause._replace(ignored_scope="", ignored_entry=ruling.ignored)
        action, cause = self.softened(action, cause)
        return Decision(recipient, owner, action, cause, bands, probability, reasons, case.model)

    def without_rules(
        self, owner: str, claimed: Claimed | None, findings: Findings, probability: float | None
    ) -> tuple[Action, Cause, Bands]:
        """What the lists and thresholds alone decide."""
        scopes = self._scopes(owner)
        bands, scope = self._thresholds(scopes)
        action: Action = "deliver" if probability is None else bands.action(probability)
        cause = Cause("thresholds", scope)
        if claimed:
            entry, ignored = self.lists.find(scopes, claimed, findings)
            if entry:
                action, cause = "quarantine" if entry.kind == "block" else "deliver", entry
            if ignored and action != "deliver":
                cause = cause._replace(ignored_scope=ignored.scope, ignored_entry=ignored.entry)
        return action, cause, bands

    def softened(self, action: Action, cause: Cause) -> tuple[Action, Cause]:
        """Tag mail that no digest would ever list, unless it is too dangerous to deliver."""
        if action == "quarantine" and self._nobody_to_tell and not self.needs_admin(cause):
            return "tag", cause._replace(softened="nobody_to_tell")
        return action, cause


def _entries(allow: Sequence[str], block: Sequence[str]) -> dict[str, str]:
    return dict.fromkeys(allow, "allow") | dict.fromkeys(block, "block")
