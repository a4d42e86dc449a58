"""The allow and block lists of every scope, and the entry that decides for a message.

Within a scope the closest entry wins, and a stored one overrides the same one in the config. A block entry
matches From or the envelope sender. An allow entry matches only From, and only with proof: either From's
own domain is authenticated, or the entry names the service that did authenticate the message.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hamgate.daemon.config.senders import VIA
from hamgate.daemon.core.addresses import patterns_for, with_parents
from hamgate.daemon.core.decision import Cause
from hamgate.features import Findings


class Claimed(NamedTuple):
    """The entries that would match who a message says it is from, closest first."""

    author: Sequence[str]
    others: Sequence[str]
    """Those for the envelope sender, and for the authors if there are several. They can only block."""


class Lists:
    """Entries by scope. Each maps a pattern to "allow" or "block"."""

    def __init__(self, *sources: Mapping[str, Mapping[str, str]]) -> None:
        """A later source overrides an earlier one."""
        self.entries: dict[str, dict[str, str]] = {}
        self._services: dict[str, dict[str, list[str]]] = {}
        for source in sources:
            for scope, entries in source.items():
                self.entries.setdefault(scope, {}).update(entries)
        for scope, entries in self.entries.items():
            for author, _, service in (pattern.partition(VIA) for pattern in entries if VIA in pattern):
                self._services.setdefault(scope, {}).setdefault(author, []).append(service)
        self._patterns = set[str]().union(*self.entries.values(), *self._services.values())

    def claimed(self, author: str, others: Iterable[str]) -> Claimed | None:
        """What to look for in each recipient's lists, or None if no list at all names these senders."""
        if not self._patterns:
            return None
        named = patterns_for(author)
        rest = [pattern for name in others if name != author for pattern in patterns_for(name)]
        return (
            None
            if self._patterns.isdisjoint(named) and self._patterns.isdisjoint(rest)
            else Claimed(named, rest)
        )

    def find(
        self, scopes: Sequence[str], claimed: Claimed, findings: Findings
    ) -> tuple[Cause | None, Cause | None]:
        """The entry that decides, and the first allow entry that was passed over for want of proof."""
        ignored = None
        for scope in scopes:
            if not (entries := self.entries.get(scope)):
                continue
            services = self._services.get(scope, {})
            for pattern in claimed.author:
                for service in services.get(pattern, ()):
                    cause = Cause("allow", scope, f"{pattern}{VIA}{service}")
                    if findings.aligned or any(service in with_parents(one) for one in findings.domains):
                        return cause, None
                    ignored = ignored or cause
                if (kind := entries.get(pattern)) == "block":
                    return Cause("block", scope, pattern), ignored
                if kind and findings.aligned:
                    return Cause("allow", scope, pattern), None
                if kind:
                    ignored = ignored or Cause("allow", scope, pattern)
            for pattern in claimed.others:
                if entries.get(pattern) == "block":
                    return Cause("block", scope, pattern), ignored
        return None, ignored
