"""The words in which admins are shown a decision. Nothing parses them."""

from hamgate.daemon.core.decision import SITE, Cause

_SOFTENED = {
    "nobody_to_tell": "tagged instead of held, since `domains` is empty and no digest would list it",
    "after_queue": "held instead of rejected, since a refusal after the queue becomes a bounce",
}


def describe_cause(cause: Cause) -> str:
    """One line, which is empty if the site's thresholds decided alone."""
    return "; ".join(filter(None, [_decider(cause), _ignored(cause), _SOFTENED.get(cause.softened)]))


def _ignored(cause: Cause) -> str:
    if not cause.ignored_entry:
        return ""
    if not cause.ignored_scope:
        return f"rule {cause.ignored_entry} did not deliver it: the sender is not authenticated"
    allow = _entry("allow", cause.ignored_entry, cause.ignored_scope)
    return f"{allow} was ignored: the sender is not authenticated"


def _entry(kind: str, entry: str, scope: str) -> str:
    return f"{kind} {entry} ({'site' if scope == SITE else scope})"


def _decider(cause: Cause) -> str:
    match cause.kind:
        case "thresholds":
            return "" if cause.scope == SITE else f"thresholds of {cause.scope}"
        case "allow" | "block":
            return _entry(cause.kind, cause.entry, cause.scope)
        case "label":
            return f"label {cause.entry} of {cause.scope}"
        case "other_recipient":
            return "the policy of another recipient"
        case "rule" | "virus":
            return f"{cause.kind} {cause.entry}"
