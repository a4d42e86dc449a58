"""The commands for admins. Their answers are in English, like the rest of an admin's tools.

A change to the whole site's policy is first shown on last week's mail, and is made only after a `yes`.
"""

from collections.abc import Sequence

from hamgate.daemon.actions import campaigns, models, rules, thresholds
from hamgate.daemon.actions.status import status as site_status
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context
from hamgate.daemon.bot.preferences import describe_bands
from hamgate.daemon.bot.reply import inert
from hamgate.daemon.config.values import probability
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.language import Language
from hamgate.daemon.core.text import counted

EXAMPLES, MOST_CAMPAIGNS, MOST_COPIES = 5, 3, 30
_DONE = {"deliver": "delivered", "tag": "tagged", "quarantine": "held", "reject": "refused"}


def status(context: Context, _: Command) -> None:
    context.say("\n".join(site_status(context.installation).lines()))


def retrain(context: Context, _: Command) -> None:
    if context.speaker.waits:
        version = models.retrain(context.installation)
        context.say(f"Model {version.id} was {version.status}: {version.reason}")
    else:
        models.request_retraining(context.installation)
        context.say("Retraining will begin shortly. `status` shows which model is live.")
    context.undo_steps.append(["note", "To go back to the model before, say `rollback`."])


def rollback(context: Context, _: Command) -> None:
    old, new = models.rollback(context.installation)
    context.undo_steps.append(["note", "A rollback cannot be undone; `retrain` makes a new model."])
    context.say(f"Rolled back model {old.id}. {f'Model {new.id}' if new else 'The starter model'} is live.")


def _show_shifts(context: Context, change: str, shifts: Sequence[thresholds.Shift]) -> None:
    """Examples are other people's mail, so they are shown only in a conversation about the whole site."""
    context.say(f"In the last week, {change} would have changed {counted(sum(s.messages for s in shifts))}.")
    for shift in shifts:
        text = f"{shift.messages:,} {_DONE[shift.after]} instead of {_DONE[shift.before]}"
        examples = [] if context.owner else shift.events[:EXAMPLES]
        context.show(f"{text}, such as:" if examples else f"{text}.", examples)


def _ask(context: Context, command: Command) -> None:
    context.ask(command)
    context.say("Nothing has changed yet. Say `yes` to go ahead.")


def _threshold_changes(command: Command) -> dict[str, float | None]:
    action, value = command.words
    try:
        return {action: probability(value)}
    except ValueError as error:
        raise HamgateError(str(error)) from None


def _site_thresholds(context: Context) -> str:
    return describe_bands(context.installation.policy.site_bands, Language())


def preview_threshold(context: Context, command: Command) -> None:
    if not command.words:
        context.say(f"{_site_thresholds(context)} To try another, say `threshold 0.8`.")
        return
    shifts = thresholds.preview(context.installation, _threshold_changes(command), limit=EXAMPLES)
    _show_shifts(context, "the {} threshold at {}".format(*command.words), shifts)
    _ask(context, Command("set threshold", command.words))


def set_threshold(context: Context, command: Command) -> None:
    installation = context.installation
    context.undo_steps.append(
        ["site thresholds", thresholds.set_site(installation, _threshold_changes(command))]
    )
    others = (
        " This is in one node's config file; edit the others too." if installation.settings.database else ""
    )
    context.say(f"Done. {_site_thresholds(context)}{others}")


def list_rules(context: Context, _: Command) -> None:
    lines = [
        f"{' '.join(one.rule.text.split())}\n    {counted(one.hits, 'hit')} in the last week"
        + ("" if one.stored else ", from the config file")
        for one in rules.listing(context.installation)
    ]
    example = '`rule {name: programs, if: {attachment: "*.iso"}, then: quarantine}`'
    context.say("\n".join(lines) or f"There are no rules. To try one, say {example}.")


def preview_rule(context: Context, command: Command) -> None:
    """Preview `rule YAML` or `remove rule NAME`."""
    [text] = command.words
    if is_new := command.verb == "rule":
        change, preview = f"the rule {rules.parse(text).name}", rules.preview(context.installation, text)
    else:
        change, preview = f"removing the rule {text}", rules.preview_removal(context.installation, text)
    _show_shifts(context, inert(change), preview.shifts)
    if preview.truncated or preview.without_text:
        context.say(
            f"That is from the newest {counted(preview.messages)}, of which {preview.without_text:,} "
            "no longer have their text."
        )
    _ask(context, Command("save rule" if is_new else "drop rule", command.words))


def save_rule(context: Context, command: Command) -> None:
    name = rules.parse(command.words[0]).name
    context.undo_steps.append(["rule", name, rules.save(context.installation, command.words[0])])
    context.say(f"The rule {inert(name)} is in force.")


def drop_rule(context: Context, command: Command) -> None:
    [name] = command.words
    context.undo_steps.append(["rule", name, rules.remove(context.installation, name)])
    context.say(f"The stored rule {inert(name)} is removed.")


def list_campaigns(context: Context, _: Command) -> None:
    found = [one for one in campaigns.recent(context.installation) if one.copies][:MOST_CAMPAIGNS]
    for one in found:
        text = (
            f"{len(one.reporters)} people reported “{inert(one.subject)}” as spam. "
            f"Others have {counted(len(one.copies))} like it in their inboxes"
        )
        whose = ", ".join(sorted({event.recipient for event in one.copies}))
        copies = [] if context.owner else one.copies[:MOST_COPIES]
        context.show(f"{text}:" if copies else f"{text}: {inert(whose, 2000)}.", copies)
    if found:
        context.ask(Command("confirm campaigns", tuple(str(one.label) for one in found)))
        context.say(
            "I cannot take mail out of a mailbox, so warn those people. Say `yes` to confirm it as spam."
        )
    else:
        context.say("No spam that several people reported has reached anyone else.")


def confirm_campaigns(context: Context, command: Command) -> None:
    context.learned(
        [new for label in command.words for new in campaigns.confirm(context.installation, int(label))]
    )
    context.say("It is now labelled as spam for the whole site.")
