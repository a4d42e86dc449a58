"""The command `undo`: take back the speaker's last command that changed something, on any channel.

A command leaves a list of steps. Each is a list that starts with its kind, and is stored as JSON.
"""

from typing import Any

from hamgate.daemon.actions import labels, lists, preferences, quarantine, rules, thresholds
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context, Declined
from hamgate.daemon.bot.reply import inert, title_of
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.store.bot_preferences import Preferences
from hamgate.daemon.store.database import StoreError


def undo(context: Context, _command: Command) -> None:
    _, installation, log = context.language, context.installation, context.installation.store.bot.undo_log
    if not (steps := log.take_last(context.speaker.name)):
        raise Declined(_("There is nothing to undo."))
    try:
        lines = [_reverse(context, step) for step in reversed(steps) if step[0] != "labels"]
    except HamgateError:
        log.add(context.speaker.name, steps)
        raise
    given = [label for step in steps if step[0] == "labels" for label in step[1]]
    if given and (count := labels.undo(installation, given)):
        lines.insert(
            0,
            _.ngettext(
                "The filter has forgotten what it learned from {count} message.",
                "The filter has forgotten what it learned from {count} messages.",
                count,
            ),
        )
    context.say("\n".join(dict.fromkeys(lines)) or _("Your last command had changed nothing."))


def _reverse(context: Context, step: list[Any]) -> str:
    _, installation = context.language, context.installation
    if (step[0] in ("site thresholds", "rule") or step[1] == SITE) and not context.speaker.admin:
        raise Declined(_("Only an admin can do that."))
    match step:
        case ["deleted", name, owner]:
            return _undelete(context, name, owner)
        case ["entry", scope, sender, previous]:
            lists.set_entry(installation, scope, sender, previous)
            return _("The entry for {sender} is as it was before.", sender=inert(sender, 320))
        case ["own thresholds", scope, previous]:
            thresholds.set_own(installation, scope, previous)
        case ["site thresholds", previous]:
            thresholds.set_site(installation, previous)
        case ["preferences", person, previous]:
            preferences.restore(installation, person, Preferences(*previous))
            context.language = _ = preferences.language_of(installation, context.speaker.name)
        case ["rule", name, None]:
            rules.remove(installation, name)
        case ["rule", _name, previous]:
            rules.save(installation, previous)
        case ["note", text]:
            return _(text)
    return _("The setting is as it was before.")


def _undelete(context: Context, name: str, owner: str | None) -> str:
    _ = context.language
    try:
        [entry] = quarantine.undelete(context.installation, [name], owner=owner)
    except StoreError:
        raise
    except HamgateError:
        return _("A message that you deleted has expired, or was already brought back.")
    return _("{title} is held again.", title=title_of(entry, _))
