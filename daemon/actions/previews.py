"""Decide last week's mail again by two policies, to see what a change to the rules would have done.

Each message is read from its kept copy, with the score and the findings that it had on arrival. Where no
copy is kept, the sender, subject, size and client in the history stand in for it.
"""

import time
from collections import defaultdict
from typing import NamedTuple

from hamgate.daemon.actions.thresholds import WEEK, Shift, in_order
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.decision import Action
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.installation import Installation
from hamgate.daemon.policy.case import Case
from hamgate.daemon.policy.decide import Policy, with_log_odds
from hamgate.daemon.policy.rules import NO_RULING, REASON_PREFIX, RuleSet
from hamgate.daemon.store.history import Event
from hamgate.features import Mail, parse

MAX_EVENTS = 20_000


class Preview(NamedTuple):
    """What a change would have done to the mail that was tried."""

    shifts: list[Shift]
    messages: int
    """How many messages were tried."""
    without_text: int
    """How many of them had no copy, so that conditions on their text, links and files could not hold."""
    truncated: bool
    """Whether the week had more than MAX_EVENTS rows, so that only the newest were tried."""


def compare_policies(installation: Installation, old: Policy, new: Policy, name: str) -> Preview:
    """The two policies differ only in the rule of this name, so only mail that it applies to is decided."""
    store = installation.store
    versions = [RuleSet([rule]) for rule in {*old.rules, *new.rules} if rule.name.lower() == name.lower()]
    events = store.comparing.recent(time.time() - WEEK, MAX_EVENTS + 1)
    by_message: dict[str, list[Event]] = defaultdict(list)
    for event in events[:MAX_EVENTS]:
        by_message[event.id].append(event)
    moved: dict[tuple[Action, Action], list[Event]] = defaultdict(list)
    without_text = 0
    for message, raw in store.comparing.texts(list(by_message)):
        without_text += raw is None
        mail = _mail(installation.settings, by_message[message][0], raw)
        for event in by_message[message]:
            case = _case(event, mail)
            names = [(event.recipient, old.owner(event.recipient))]
            if all(version.rulings(case, names) == [NO_RULING] for version in versions):
                continue
            before, after = (policy.decide(case, [event.recipient])[0].action for policy in (old, new))
            if before != after:
                moved[before, after].append(event)
    shifts = [Shift(*actions, len(found), found) for actions, found in moved.items()]
    return Preview(in_order(shifts), len(by_message), without_text, len(events) > MAX_EVENTS)


def _mail(settings: Settings, event: Event, raw: bytes | None) -> Mail:
    if raw is None:
        name = event.from_name.replace("\\", "").replace('"', "")
        raw = f'From: "{name}" <{event.from_address}>\nSubject: {event.subject}\n\n'.encode()
    return parse(raw, settings.context(event.sender, event.findings))


def _case(event: Event, mail: Mail) -> Case:
    """The stored score includes what that day's rules added, which is taken out again here."""
    undone = tuple((name, -weight) for name, weight in event.reasons if name.startswith(REASON_PREFIX))
    probability = event.probability
    if undone and probability is not None:
        probability = with_log_odds(probability, undone)
    envelope = Envelope(event.sender, client=event.client, outgoing=event.findings.outgoing)
    return Case(envelope, mail, b"", probability, size=event.size)
