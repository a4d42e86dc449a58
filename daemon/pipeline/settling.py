"""From the decisions for a message's recipients to its disposition. There is no I/O here.

This is the only place that knows what shadow mode, a scoring failure and the limits of each protocol
mean for a message. No recipient ever loses mail to another recipient's stricter policy.
"""

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core import stamp
from hamgate.daemon.core.decision import ACTIONS, Bands, Cause, Decision
from hamgate.daemon.core.disposition import Abilities, Delivery, Disposition, Outcome
from hamgate.daemon.pipeline.screened import Screened

_REJECTED = Outcome("rejected", "550 5.7.1 Refused as spam")


def settle(screened: Screened, settings: Settings, abilities: Abilities) -> Disposition:
    """Mail whose outcome is "held" has yet to be written. This may soften `screened.decisions`."""
    decisions = screened.decisions
    if settings.scoring.on_failure == "defer" and not settings.shadow and (failure := _failure(screened)):
        return Disposition([], {one.recipient: Outcome.local_fault(failure) for one in decisions})
    if screened.envelope.queued:
        decisions = [_without_bounce(decision) for decision in decisions]
    outcomes = _withheld(decisions, abilities) if abilities.can_hold and not settings.shadow else {}
    if abilities.one_copy and len(decisions) - len(outcomes) > 1:
        passed = [decision for decision in decisions if decision.recipient not in outcomes]
        mildest = min(passed, key=lambda decision: ACTIONS.index(decision.action))
        decisions = [one if one.recipient in outcomes else _like(one, mildest) for one in decisions]
    screened.decisions = decisions
    if outcomes and any(outcome.kind == "held" for outcome in outcomes.values()):
        screened.id = screened.content_key[:20]  # A retry then finds what an earlier attempt held.
    deliveries: dict[tuple[str, Bands, float | None] | None, Delivery] = {}
    for decision in decisions:
        if decision.recipient not in outcomes:
            key = None if abilities.one_copy else (decision.action, decision.bands, decision.probability)
            if key not in deliveries:
                deliveries[key] = _delivery(screened, decision, settings)
            deliveries[key].recipients.append(decision.recipient)
    return Disposition(list(deliveries.values()), outcomes)


def points_of(decision: Decision) -> float:
    """The score as SpamAssassin's clients expect it, with spam starting at 5.0."""
    return stamp.points(decision.probability, decision.bands.lowest, decision.action != "deliver")


def _failure(screened: Screened) -> str:
    if screened.failure:
        return "scoring failed"
    return "the virus scan failed" if screened.mail.findings.virus_scan == "failed" else ""


def _without_bounce(decision: Decision) -> Decision:
    if decision.action != "reject":
        return decision
    return decision._replace(action="quarantine", cause=decision.cause._replace(softened="after_queue"))


def _withheld(decisions: list[Decision], abilities: Abilities) -> dict[str, Outcome]:
    """One reply cannot refuse a message for only some recipients, so it is held for those instead."""
    withheld = [decision for decision in decisions if decision.action in ("quarantine", "reject")]
    can_reject = withheld and (not abilities.one_reply or all(one.action == "reject" for one in decisions))
    return {
        decision.recipient: _REJECTED if can_reject and decision.action == "reject" else Outcome("held")
        for decision in withheld
    }


def _like(decision: Decision, mildest: Decision) -> Decision:
    if decision.action == mildest.action:
        return decision
    return decision._replace(action=mildest.action, bands=mildest.bands, cause=Cause("other_recipient"))


def _delivery(screened: Screened, decision: Decision, settings: Settings) -> Delivery:
    """Outgoing mail gets only its signature: an edit would break that, and our verdict is nobody else's."""
    outgoing = screened.envelope.outgoing
    if outgoing and (decision.action == "deliver" or settings.shadow):
        return Delivery([], decision, 0.0, screened.fields, None, rename=False)
    trace = stamp.trace_header(decision.probability, screened.id, decision.model, decision.action)
    if settings.shadow:
        return Delivery([], decision, 0.0, trace, None, rename=False)
    points, tag = (
        points_of(decision),
        None if outgoing or decision.action == "deliver" else settings.subject_tag,
    )
    headers = screened.fields + stamp.verdict_headers(points) + trace
    return Delivery([], decision, points, headers, tag, not outgoing, screened.forged_results)
