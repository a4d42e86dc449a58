"""The commands about policy: allow, block, unlist, stricter, looser and settings."""

from typing import Literal

from hamgate.daemon.actions import messages, rules
from hamgate.daemon.bot.commands import Command, is_sender
from hamgate.daemon.bot.reply import inert
from hamgate.daemon.bot.turn import Target, Turn
from hamgate.daemon.core.decision import SITE, Bands
from hamgate.daemon.core.errors import HamgateError

ODDS_STEP = 2.5
LIMITS = {"tag": (0.2, 0.999), "quarantine": (0.5, 0.9999)}
MOST_ENTRIES = 200
_KINDS: dict[str, Literal["allow", "block"]] = {"allow": "allow", "block": "block"}


def set_entry(turn: Turn, command: Command) -> None:
    scope, kind = turn.owner or SITE, _KINDS.get(command.verb)
    whom = "you" if turn.owner else "anyone here"

    def act(target: Target) -> str:
        sender, held = (target.id, False) if is_sender(target.id) else _sender_of(turn, target)
        previous = rules.set_entry(turn.installation, scope, sender, kind)
        if previous != kind:
            turn.steps.append(["entry", scope, sender, previous])
        sender = inert(sender, 320)
        if kind == "block":
            return f"Mail from {sender} to {whom} will be held."
        if kind == "allow":
            hint = f" Message {target.label} is still held: say `release {target.label}`." if held else ""
            return f"Mail from {sender} to {whom} will be delivered, if it proves who sent it.{hint}"
        if previous:
            return f"Took {sender} off the {previous} list."
        return f"{sender} is on no list that I can change."

    turn.each(command, act)


def _sender_of(turn: Turn, target: Target) -> tuple[str, bool]:
    """A message's sender, and whether the message is held."""
    message = messages.find(turn.installation, target.id, owner=turn.owner)
    seen = message.summary
    if not seen.sender:
        raise HamgateError("that is a bounce, which has no sender to put on a list")
    if "@" not in (sender := seen.from_address or seen.sender):
        raise HamgateError("that message has no sender's address to put on a list")
    return sender, bool(message.held)


def shift(turn: Turn, command: Command) -> None:
    """Move a person's thresholds by one step in the odds. `reject` is the admin's business."""
    if not (owner := turn.owner):
        raise HamgateError("for the whole site, name a value, as in `threshold 0.8`")
    factor = 1 / ODDS_STEP if command.verb == "stricter" else ODDS_STEP
    before = turn.installation.policy.bands(owner)._asdict()
    after = {name: _moved(before[name], factor, *LIMITS[name]) for name in LIMITS if before[name] is not None}
    if all(value == before[name] for name, value in after.items()):
        raise HamgateError(f"the filter cannot be made any {command.verb}")
    own = turn.installation.store.rules.snapshot()["thresholds"].get(owner, {})
    ceiling = own.get("reject") or 1.0
    values = {**own, **{name: min(value, ceiling) for name, value in after.items()}}
    turn.steps.append(["own thresholds", owner, rules.set_own_thresholds(turn.installation, owner, values)])
    turn.say(f"The filter is now {command.verb} for you. {describe(turn.installation.policy.bands(owner))}")


def _moved(probability: float, factor: float, low: float, high: float) -> float:
    moved = round(probability * factor / (probability * factor + 1 - probability), 4)
    return min(max(moved, min(low, probability)), max(high, probability))


def describe(bands: Bands) -> str:
    verbs = zip(("tagged", "held", "refused"), bands, strict=True)
    steps = [f"{verb} from {value * 100:.6g}%" for verb, value in verbs if value is not None]
    return f"By its chance of being spam, mail is {', '.join(steps) or 'always delivered'}."


def settings(turn: Turn, _: Command) -> None:
    scope, policy = turn.owner or SITE, turn.installation.policy
    entries = sorted(policy.entries(scope).items())
    lines = [describe(policy.bands(scope))]
    for kind, title in ("allow", "Allowed"), ("block", "Blocked"):
        names = [inert(pattern, 320) for pattern, listed in entries if listed == kind]
        rest = f" and {len(names) - MOST_ENTRIES} more" if len(names) > MOST_ENTRIES else ""
        lines.append(f"{title}: {', '.join(names[:MOST_ENTRIES]) or 'nobody'}{rest}.")
    turn.say("\n".join(lines))
