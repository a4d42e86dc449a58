"""The one conversation: commands in, a reply out. A channel decides who is speaking, and shows the reply.

Each reply is stored as a page, which remembers what its numbers stand for and what `yes` would do. A
command that cannot be carried out says why, and the rest go on. Only a failure of the store is raised.
"""

from collections.abc import Callable, Sequence

from hamgate.daemon.actions import quarantine
from hamgate.daemon.actions.preferences import language_of
from hamgate.daemon.bot import (
    admin,
    explaining,
    held_mail,
    preferences,
    questions,
    reports,
    search,
    senders,
    undo,
)
from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS, UNPROVEN, Command, pack, unpack
from hamgate.daemon.bot.context import Context, Declined, Speaker
from hamgate.daemon.bot.recipients import named_by_admin
from hamgate.daemon.bot.reply import Reply, inert
from hamgate.daemon.bot.understanding.references import Listed, Situation
from hamgate.daemon.bot.understanding.requests import understand
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot_conversations import Page
from hamgate.daemon.store.database import StoreError

Handlers = dict[str, Callable[[Context, Command], None]]


def converse(installation: Installation, speaker: Speaker, text: str) -> Reply:
    """Answer on a channel without threads, where numbers refer to the speaker's last list."""
    page = installation.store.bot.pages.latest(speaker.name, site_wide=speaker.owner is None)
    commands = understand(text.strip() or "help", situation_of(installation, page))
    reply, shown = answer(installation, speaker, commands, page)
    quarantine.mark_shown(installation, shown)
    return reply


def situation_of(installation: Installation, page: Page | None) -> Situation:
    if page is None:
        return Situation()
    listed = [
        Listed(one.subject, f"{one.from_name} {one.from_address}", one.state == "held")
        for one in installation.store.bot.pages.headings(page)
    ]
    return Situation(listed, focus=page.focus.split(), pending=unpack(page.pending), site_wide=page.site_wide)


def answer(
    installation: Installation, speaker: Speaker, commands: Sequence[Command], page: Page | None
) -> tuple[Reply, list[str]]:
    """Return the reply, and the held rows that count as shown once it is out."""
    context = Context(installation, speaker, page, language_of(installation, speaker.name))
    for command in commands:
        if not command.ask:
            _carry_out(context, command)
    if unsure := [c for c in commands if c.ask and _carry_out(context, c, _check_targets)]:
        questions.confirm(context, unsure)
    _ = context.language
    if not commands:
        context.say(_("I found no request in that, so nothing has changed. Say `help` to see what I can do."))
    if context.has_learned:
        installation.sync()
    new = _next_page(context, commands)
    installation.store.bot.pages.add([new])
    return Reply(context.sections, _, new.id), context.shown


def _next_page(context: Context, commands: Sequence[Command]) -> Page:
    page, speaker, pending = context.page, context.speaker, context.pending
    new = Page.new(
        speaker.name, context.listed or (page.ids if page else []), site_wide=speaker.owner is None
    )
    if context.listed:  # The numbers are about to change their meaning.
        pending = [_with_ids(context, command) for command in pending]
    if page and all(
        command.verb in ("unclear", "help") for command in commands
    ):  # The question still stands.
        return new._replace(pending=context.installation.store.bot.pages.take_pending(page), focus=page.focus)
    return new._replace(pending=pack(pending), focus="" if context.listed else " ".join(context.focus))


def _with_ids(context: Context, command: Command) -> Command:
    if command.verb not in ABOUT_MESSAGES | ABOUT_SENDERS:
        return command
    return command._replace(words=tuple(context.numbered.get(word, word) for word in command.words))


def _check_targets(context: Context, command: Command) -> None:
    if command.verb in ABOUT_MESSAGES | ABOUT_SENDERS:
        context.targets(command)


def _carry_out(
    context: Context, command: Command, handler: Callable[[Context, Command], None] | None = None
) -> bool:
    """Run the command's handler, or this one instead, and return whether it succeeded."""
    _, installation = context.language, context.installation
    try:
        if (command.person or command.verb in ADMIN_VERBS) and not context.speaker.admin:
            raise Declined(_("Only an admin can do that."))
        context.acting_for = command.person and named_by_admin(installation, command.person)
        (handler or (_HANDLERS | ADMIN_VERBS)[command.verb])(context, command)
    except StoreError:
        raise
    except HamgateError as error:
        problem = inert(str(error), 400).removesuffix(".")
        is_worded = isinstance(error, Declined)
        context.say(str(error) if is_worded else _("That did not work: {problem}.", problem=problem))
        return False
    finally:
        if context.undo_steps:
            installation.store.bot.undo_log.add(context.speaker.name, context.undo_steps)
        context.undo_steps, context.acting_for = [], ""
    return True


def _take_pending(context: Context) -> list[Command]:
    _ = context.language
    if not (packed := context.page and context.installation.store.bot.pages.take_pending(context.page)):
        raise Declined(_("Nothing is waiting to be confirmed."))
    return [command for command in unpack(packed) if command != UNPROVEN]


def _yes(context: Context, _command: Command) -> None:
    for command in _take_pending(context):
        _carry_out(context, command)


def _no(context: Context, _command: Command) -> None:
    _ = context.language
    _take_pending(context)
    context.say(_("Cancelled. Nothing has changed."))


_HANDLERS: Handlers = {
    "list": search.list_held,
    "find": search.find,
    "why": explaining.why,
    "show": explaining.show,
    "release": held_mail.release,
    "spam": held_mail.label,
    "ham": held_mail.label,
    "delete": held_mail.delete,
    "undelete": held_mail.undelete,
    "allow": senders.set_entry,
    "block": senders.set_entry,
    "unlist": senders.set_entry,
    "confirmed entry": senders.set_confirmed_entry,
    "stricter": preferences.shift_thresholds,
    "looser": preferences.shift_thresholds,
    "settings": preferences.settings,
    "language": preferences.set_language,
    "pause": preferences.pause,
    "resume": preferences.resume,
    "schedule": preferences.schedule,
    "report": reports.report,
    "forwarded": reports.forwarded,
    "undo": undo.undo,
    "yes": _yes,
    "no": _no,
    "help": questions.show_help,
    "which": questions.which,
    "unclear": questions.unclear,
    "too much": questions.too_much,
}
ADMIN_VERBS: Handlers = {
    "status": admin.status,
    "retrain": admin.retrain,
    "rollback": admin.rollback,
    "threshold": admin.preview_threshold,
    "set threshold": admin.set_threshold,
    "rules": admin.list_rules,
    "rule": admin.preview_rule,
    "remove rule": admin.preview_rule,
    "save rule": admin.save_rule,
    "drop rule": admin.drop_rule,
    "campaigns": admin.list_campaigns,
    "confirm campaigns": admin.confirm_campaigns,
}
