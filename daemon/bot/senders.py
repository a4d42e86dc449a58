"""The commands that edit the allow and block lists: allow, block and unlist."""

import re

from hamgate.daemon.actions import lists
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context, Target
from hamgate.daemon.bot.reply import inert
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.language import N_

_KINDS: dict[str, lists.Kind] = {"allow": "allow", "block": "block"}
_MESSAGE_ID = re.compile("[0-9a-f]{16}|[0-9a-f]{20}")
_WARNINGS = {
    "suffix": N_("That covers every sender whose address ends in .{name}."),
    "free_mail": N_("That covers everyone with an address at {name}, where anyone can have one."),
    "own_domain": N_("That covers your own colleagues, at {name}."),
    "foreign_scope": N_("{name} is not at one of this site's domains."),
}


def set_entry(context: Context, command: Command) -> None:
    """An entry that covers far more than people expect is made only after a `yes`."""
    _, installation = context.language, context.installation
    scope, kind = context.owner or SITE, _KINDS.get(command.verb)

    def act(target: Target) -> str:
        if _MESSAGE_ID.fullmatch(target.id):
            change = lists.list_sender_of(installation, target.id, kind, context.owner)
            is_held = kind == "allow" and bool(context.message(target).held)
            hint = _("Message {number} is still held: say `release {number}`.", number=target.label)
            return f"{_describe(context, change, kind)} {hint if is_held else ''}".strip()
        if question := lists.question(installation, scope, target.id, kind):
            context.ask(Command("confirmed entry", (command.verb, target.id)))
            warning = _(_WARNINGS[question.kind], name=inert(question.name))
            return warning + " " + _("Say `yes` if you are sure.")
        return _describe(context, lists.set_entry(installation, scope, target.id, kind), kind)

    context.each(command, act)


def set_confirmed_entry(context: Context, command: Command) -> None:
    kind, sender = _KINDS[command.words[0]], command.words[1]
    context.say(
        _describe(context, lists.set_entry(context.installation, context.owner or SITE, sender, kind), kind)
    )


def _describe(context: Context, change: lists.Change, kind: lists.Kind | None) -> str:
    """Say what an edit did, and note how to undo it."""
    _ = context.language
    if change.previous != kind:
        context.undo_steps.append(["entry", change.scope, change.pattern, change.previous])
    whom = _("anyone here") if change.scope == SITE else inert(change.scope)
    fields = {"sender": inert(change.pattern, 320), "whom": whom}
    if kind == "block":
        return _("Mail from {sender} to {whom} will be held.", **fields)
    if kind == "allow" and not change.effective:
        return _(
            "{sender} is now allowed for {whom}. But that message could not prove who sent it, "
            "so mail like it will still be filtered.",
            **fields,
        )
    if kind == "allow":
        return _("Mail from {sender} to {whom} will be delivered, if it proves who sent it.", **fields)
    if change.now:
        return _("{sender} is listed in the site's settings, which only an admin can edit.", **fields)
    if change.previous:
        return _("{sender} is no longer listed for {whom}.", **fields)
    return _("{sender} is on no list for {whom}.", **fields)
