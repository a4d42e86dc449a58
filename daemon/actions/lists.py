"""Read and change the allow and block lists.

A scope is an address, a domain, or "*" for the site. Changes are stored, and override the config's entries;
those can be removed only in the config. Before `set_entry`, a front end puts any `question` to its user.
"""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from typing import Literal, NamedTuple

from hamgate.daemon.actions import messages, people
from hamgate.daemon.config.people import checked_scope
from hamgate.daemon.config.senders import VIA, sender_entry
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import address_or_domain
from hamgate.daemon.core.addresses import domain_of, plain, with_parents
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.sync import sync_rules
from hamgate.features import Findings, parse
from hamgate.features.domains import is_public_suffix
from hamgate.features.known import is_free_mail

Kind = Literal["allow", "block"]
_QUESTIONS = {
    "suffix": "That covers every sender whose address ends in .{}.",
    "free_mail": "That covers everyone who has an address at {}, where anyone can have one.",
    "own_domain": "That covers your own people, at {}.",
    "foreign_scope": "{} is not at one of `domains`, so it may never get mail here.",
}


class Entry(NamedTuple):
    """One entry in force, and where it comes from."""

    pattern: str
    kind: str
    stored: bool
    in_config: str | None
    """What the config says of the same pattern. That applies again if the stored entry is removed."""


class Question(NamedTuple):
    """Why an entry is probably a mistake."""

    kind: Literal["suffix", "free_mail", "own_domain", "foreign_scope"]
    name: str

    def __str__(self) -> str:
        return _QUESTIONS[self.kind].format(self.name)


class Change(NamedTuple):
    """What an edit did."""

    scope: str
    pattern: str
    previous: str | None
    """What was stored before. Setting the pattern to this undoes the edit."""
    now: str | None
    """What is in force. After a removal, that is what the config says."""
    effective: bool = True
    """False if nothing authenticated the allowed message, so that its like will still be filtered."""


def scope_of(installation: Installation, name: str) -> str:
    """The scope that a typed name stands for. A bare name is refused, unless it has entries to remove."""
    if "." not in name and _stored(installation, name):
        return name
    try:
        return (
            SITE
            if name.strip() == SITE
            else installation.policy.scope(checked_scope(address_or_domain(name)))
        )
    except ValueError as error:
        raise HamgateError(str(error)) from None


def _pattern(sender: str, kind: Kind | None) -> str:
    try:
        pattern = sender_entry(sender)
    except ValueError as error:
        raise HamgateError(f"{one_line(sender, 80)}: {error}") from None
    return pattern.partition(VIA)[0] if kind == "block" else pattern


def _stored(installation: Installation, scope: str) -> dict[str, str]:
    stored: dict[str, str] = installation.policy.stored.get("lists", {}).get(scope, {})
    return stored


def entries(installation: Installation, scope: str) -> list[Entry]:
    """A scope's own entries, in alphabetical order."""
    scope, policy = scope_of(installation, scope), installation.policy
    stored, configured = _stored(installation, scope), policy.configured.get(scope, {})
    return [
        Entry(pattern, kind, pattern in stored, configured.get(pattern))
        for pattern, kind in sorted(policy.entries(scope).items())
    ]


def scopes(installation: Installation) -> dict[str, int]:
    """How many entries each scope has, for those that have any."""
    return {scope: len(own) for scope, own in sorted(installation.policy.lists.entries.items()) if own}


def question(installation: Installation, scope: str, sender: str, kind: Kind | None) -> Question | None:
    """What to ask before this entry is made, if anything. Bad input raises, as in `set_entry`."""
    if kind is None:
        return None
    scope, pattern, domains = (
        scope_of(installation, scope),
        _pattern(sender, kind),
        installation.settings.domains,
    )
    is_foreign = domains and scope != SITE and domain_of(scope) not in domains
    return question_about(pattern, domains) or (Question("foreign_scope", scope) if is_foreign else None)


def question_about(entry: str, domains: Sequence[str]) -> Question | None:
    """Whether an entry covers far more senders than people expect. `domains` are the site's own."""
    if "@" in entry:
        return None
    if "." not in entry or is_public_suffix(entry):
        return Question("suffix", entry)
    if is_free_mail(entry):
        return Question("free_mail", entry)
    own = next((domain for domain in domains if entry in with_parents(domain)), None)
    return Question("own_domain", own) if own else None


def set_entry(installation: Installation, scope: str, sender: str, kind: Kind | None) -> Change:
    """Allow, block or (with None) unlist an address or a domain."""
    scope = scope_of(installation, scope)
    stored, rules = _stored(installation, scope), installation.store.rules
    # An entry that an earlier release took, and that would be refused today, can still be removed.
    pattern = sender if kind is None and sender in stored else _pattern(sender, kind)
    previous = rules.set_entry(scope, pattern, kind)
    if kind != "allow":  # An entry that allows the address by way of a service would still prevail.
        for longer in [one for one in stored if one.startswith(pattern + VIA)]:
            removed = rules.set_entry(scope, longer, None)
            pattern, previous = (longer, removed) if not (kind or previous) else (pattern, previous)
    sync_rules(installation.settings, installation.store)
    return Change(scope, pattern, previous, installation.policy.entries(scope).get(pattern))


def list_sender_of(
    installation: Installation, name: str, kind: Kind | None, owner: str | None = None
) -> Change:
    """List a message's sender for the person or their shared address, or for an admin the whole site.

    If only the sender's mailing service authenticated the message, the allow entry names that service.
    """
    message = messages.find(installation, name, owner=owner)
    seen = message.summary
    if not seen.sender:
        raise HamgateError("that is a bounce, which has no sender to put on a list")
    if "@" not in (sender := seen.from_address or seen.sender):
        raise HamgateError("that message has no sender's address to put on a list")
    scope = owner or SITE
    if owner and owner != seen.owner:
        is_shared = people.owners_of(installation, [seen.owner], people.RECENT_SECONDS)[seen.owner].shared
        scope = seen.owner if is_shared else owner
    if kind != "allow":
        return set_entry(installation, scope, sender, kind)
    findings = _authentication(installation, message)
    if not findings.aligned and findings.domains and seen.from_address:
        return set_entry(installation, scope, f"{plain(sender)}{VIA}{findings.domains[0]}", kind)
    return set_entry(installation, scope, sender, kind)._replace(effective=bool(findings.aligned))


def _authentication(installation: Installation, message: messages.Message) -> Findings:
    """Mail whose client was unknown has not had its signatures checked, so a held one is checked now."""
    findings = message.summary.findings
    if findings.aligned is not None or findings.domains or not message.held or message.raw is None:
        return findings
    return asyncio.run(_with_signatures(installation.settings, findings, message.raw))


async def _with_signatures(settings: Settings, findings: Findings, raw: bytes) -> Findings:
    from hamgate.daemon.checks.network import Network  # The DNS client is slow to import.

    with closing(Network(settings, lambda kind, text: None)) as network:
        return await network.check_signatures(findings, raw, parse(raw))
