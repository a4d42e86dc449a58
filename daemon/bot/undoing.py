"""`undo`: take back the speaker's last command that changed something, however it reached us."""

from typing import Any

from hamgate.daemon.actions import labels, rules
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.preferences import describe
from hamgate.daemon.bot.reply import inert
from hamgate.daemon.bot.turn import Turn
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import counted


def undo(turn: Turn, _: Command) -> None:
    installation = turn.installation
    if not (steps := installation.store.bot.deeds.take_last(turn.speaker.name)):
        return turn.say("There is nothing to undo.")
    try:
        lines = [_reverse(turn, step) for step in reversed(steps) if step[0] != "labels"]
    except HamgateError:
        installation.store.bot.deeds.add(turn.speaker.name, steps)
        raise
    taught = [name for step in steps if step[0] == "labels" for name in step[1]]
    if taught and (forgotten := labels.undo(installation, taught)):
        lines.insert(0, f"The filter has forgotten what it learned from {counted(forgotten, 'message')}.")
    return turn.say("\n".join(dict.fromkeys(lines)) or "Your last command had changed nothing.")


def _reverse(turn: Turn, step: list[Any]) -> str:
    installation = turn.installation
    if (step[0] == "site thresholds" or step[1] == SITE) and not turn.speaker.admin:
        raise HamgateError("your last change was to the whole site, and takes an admin's authority to undo")
    match step:
        case ["entry", scope, sender, previous]:
            rules.set_entry(installation, scope, sender, previous)
            where = f"back on the {previous} list" if previous else "off the list again"
            return f"{inert(sender, 320)} is {where}."
        case ["own thresholds", scope, previous]:
            rules.set_own_thresholds(installation, scope, previous)
            return f"Your thresholds are as they were. {describe(installation.policy.bands(scope))}"
        case ["site thresholds", previous]:
            rules.set_site_thresholds(installation, previous)
            return f"The thresholds are as they were. {describe(installation.policy.site_bands)}"
    return str(step[1])
