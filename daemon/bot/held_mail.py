"""The commands that change held mail or teach the filter: release, spam, good, delete and undelete."""

from hamgate.daemon.actions import NotFound, labels, quarantine
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context, Target
from hamgate.daemon.bot.fates import fate_of
from hamgate.daemon.bot.reply import inert, state_of, title_of
from hamgate.daemon.core.language import N_


def release(context: Context, command: Command) -> None:
    context.each(command, lambda target: _release(context, target))


def _release(context: Context, target: Target) -> str:
    _ = context.language
    try:
        released = quarantine.release(context.installation, target.id, owner=context.owner, sync=False)
    except NotFound:
        return _not_held(context, target)
    context.learned(released.labels)
    context.undo_steps.append(["note", N_("Released mail cannot be called back.")])
    title, to = title_of(released.entry, _), inert(released.to)
    done = _("Released {number}, {title}, to {address}.", number=target.label, title=title, address=to)
    return done + " " + _("The filter has learned that it is good mail.") if released.labels else done


def _not_held(context: Context, target: Target) -> str:
    row = context.message(target).summary
    return fate_of(target.label, state_of(row), row.at, context.language)


def label(context: Context, command: Command) -> None:
    """Carry out `spam` or `ham`. Good mail that is still held is released too."""
    _, spam = context.language, command.verb == "spam"

    def act(target: Target) -> str:
        message = context.message(target)
        if not spam and any(target.id in (row.id, row.message) for row in message.held):
            return _release(context, target)
        if message.raw is None:
            return _("The text of message {number} is no longer kept.", number=target.label)
        context.learned(labels.label(context.installation, target.id, spam, owner=context.owner, sync=False))
        fields = {"number": target.label, "title": title_of(message.summary, _)}
        if spam:
            return _("The filter now knows that {number}, {title}, is spam.", **fields)
        return _("The filter now knows that {number}, {title}, is good mail.", **fields)

    context.each(command, act)


def delete(context: Context, command: Command) -> None:
    _ = context.language

    def act(target: Target) -> str:
        try:
            [entry] = quarantine.delete(context.installation, [target.id], owner=context.owner)
        except NotFound:
            return _not_held(context, target)
        context.undo_steps.append(["deleted", entry.id, context.owner])
        return _("Deleted {number}, {title}.", number=target.label, title=title_of(entry, _))

    context.each(command, act)
    if context.undo_steps:
        context.say(_("Say `undo` if that was a mistake."))


def undelete(context: Context, command: Command) -> None:
    _ = context.language

    def act(target: Target) -> str:
        if quarantine.find(context.installation, target.id, owner=context.owner).state != "deleted":
            return _not_held(context, target)
        [entry] = quarantine.undelete(context.installation, [target.id], owner=context.owner)
        context.undo_steps.append(["note", N_("The mail that you brought back is still held.")])
        return _("{title} is held again.", title=title_of(entry, _))

    context.each(command, act)
