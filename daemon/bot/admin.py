"""The commands for admins: status, retrain, rollback and threshold."""

from hamgate.daemon.actions import models, rules
from hamgate.daemon.actions.status import status as site_status
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.preferences import describe
from hamgate.daemon.bot.turn import Turn
from hamgate.daemon.config.values import probability
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import counted
from hamgate.daemon.learning.sync import want_retraining

EXAMPLES = 5
_DONE = {"deliver": "delivered", "tag": "tagged", "quarantine": "held", "reject": "refused"}


def status(turn: Turn, _: Command) -> None:
    turn.say("\n".join(site_status(turn.installation).lines()))


def retrain(turn: Turn, _: Command) -> None:
    if turn.speaker.waits:
        version = models.retrain(turn.installation)
        turn.say(f"Model {version.id} was {version.status}: {version.reason}")
    else:
        want_retraining(turn.installation.store)
        turn.say("Retraining has begun. `status` shows which model is live.")
    turn.steps.append(["note", "To go back to the model before, say `rollback`."])


def rollback(turn: Turn, _: Command) -> None:
    old, new = models.rollback(turn.installation)
    turn.steps.append(["note", "A rollback cannot be undone; `retrain` makes a new model."])
    turn.say(f"Rolled back model {old.id}. {f'Model {new.id}' if new else 'The starter model'} is live.")


def _changes(command: Command) -> dict[str, float | None]:
    action, value = command.words
    try:
        return {action: probability(value)}
    except ValueError as error:
        raise HamgateError(str(error)) from None


def preview_threshold(turn: Turn, command: Command) -> None:
    if not command.words:
        return turn.say(
            f"{describe(turn.installation.policy.site_bands)} To try another, say `threshold 0.8`."
        )
    action, value = command.words
    shifts = rules.preview_thresholds(turn.installation, _changes(command), examples=EXAMPLES)
    total = counted(sum(shift.messages for shift in shifts), "message")
    turn.say(f"In the last week, the {action} threshold at {value} would have changed {total}.")
    for shift in shifts:
        text = f"{shift.messages:,} {_DONE[shift.after]} instead of {_DONE[shift.before]}"
        examples = [] if turn.owner else [(event, event.outcome) for event in shift.newest]
        turn.show(f"{text}, such as:" if examples else f"{text}.", examples)
    turn.pending.append(Command("set threshold", command.words))
    return turn.say("Nothing has changed yet. Say `yes` to set it.")


def set_threshold(turn: Turn, command: Command) -> None:
    turn.steps.append(["site thresholds", rules.set_site_thresholds(turn.installation, _changes(command))])
    others = (
        " This is in one node's config file; edit the others too."
        if turn.installation.settings.database
        else ""
    )
    turn.say(f"Done. {describe(turn.installation.policy.site_bands)}{others}")
