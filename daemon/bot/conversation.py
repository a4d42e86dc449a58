"""The one conversation: commands in, a reply out. A channel decides who is speaking, and shows the reply.

Each reply is stored as a page, which remembers what its numbers stand for and what `yes` would do. A
command that cannot be carried out says why, and the rest go on; only a failure of the store is raised.
"""

import base64
import json
from collections.abc import Callable, Sequence

from hamgate.daemon.bot import admin, handling, preferences, reports, undoing
from hamgate.daemon.bot.commands import MAX_CHARACTERS, MAX_COMMANDS, Command, parse_commands
from hamgate.daemon.bot.reply import Reply, inert
from hamgate.daemon.bot.turn import Speaker, Turn
from hamgate.daemon.config.bot import at_domain
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot import Page
from hamgate.daemon.store.database import StoreError

HELP = """\
`list` shows held mail, and `find invoice` looks through all recent mail.
`release 2 and 5` delivers those messages, and teaches the filter that they are good.
`why 3` gives the reasons for a verdict.
`spam 4` and `good 4` teach the filter. `delete 4` only deletes.
`allow 2` and `block example.com` take a message, an address or a domain. `unlist` reverses them.
`stricter` and `looser` move your thresholds, and `settings` shows them and your lists.
`undo` takes back your last change."""
ADMIN_HELP = """\
`status` says how the site is doing. `retrain` refits the model, and `rollback` goes back to the one before.
`threshold 0.8` or `threshold quarantine 0.95` shows what would have changed last week, then asks."""


def converse(installation: Installation, speaker: Speaker, text: str) -> Reply:
    """For channels without threads, where numbers refer to the last thing that the speaker was shown."""
    commands = parse_commands(text) if text.strip() else [Command("help")]
    page = installation.store.bot.pages.latest(speaker.name, site_wide=speaker.owner is None)
    reply, shown = answer(installation, speaker, commands, page)
    installation.store.quarantine.mark_shown(shown)
    return reply


def answer(
    installation: Installation, speaker: Speaker, commands: Sequence[Command], page: Page | None
) -> tuple[Reply, list[str]]:
    """Returns the reply, and the held rows that it lists."""
    turn = Turn(installation, speaker, page)
    for command in commands:
        _carry_out(turn, command)
    if not commands:
        turn.say("I found no command in that. Put yours first, as in `release 1`, or say `help`.")
    if turn.taught:
        installation.sync()
    ids = turn.listed or (page.ids if page else [])
    pending = pack(turn.pending)
    if page and all(command.verb in ("unclear", "help") for command in commands):  # the question still stands
        pending = installation.store.bot.pages.take_pending(page)
    new = Page.new(speaker.name, ids, site_wide=speaker.owner is None, pending=pending)
    installation.store.bot.pages.add([new])
    return Reply(turn.sections, new.id), turn.shown


def _carry_out(turn: Turn, command: Command) -> None:
    try:
        if command.verb in ADMIN_VERBS and not turn.speaker.admin:
            raise HamgateError(f"`{command.verb}` is for admins")
        (_HANDLERS | ADMIN_VERBS)[command.verb](turn, command)
    except StoreError:
        raise
    except HamgateError as error:
        text = str(error)
        turn.say(f"{text[:1].upper()}{text[1:].removesuffix('.')}.")
    if turn.steps:
        turn.installation.store.bot.deeds.add(turn.speaker.name, turn.steps)
        turn.steps = []


def pack(commands: Sequence[Command]) -> str | None:
    """As a page keeps them until they are confirmed."""
    plain = [[c.verb, c.words, [base64.b64encode(raw).decode() for raw in c.attached]] for c in commands]
    return json.dumps(plain) if plain else None


def _take_pending(turn: Turn) -> list[Command]:
    packed = turn.page and turn.installation.store.bot.pages.take_pending(turn.page)
    if not packed:
        raise HamgateError("nothing is waiting to be confirmed")
    plain = json.loads(packed)
    return [Command(verb, tuple(words), tuple(map(base64.b64decode, raws))) for verb, words, raws in plain]


def _yes(turn: Turn, _: Command) -> None:
    for command in _take_pending(turn):
        _carry_out(turn, command)


def _no(turn: Turn, _: Command) -> None:
    _take_pending(turn)
    turn.say("Cancelled. Nothing has changed.")


def _help(turn: Turn, _: Command) -> None:
    turn.say(f"{HELP}\n{ADMIN_HELP}" if turn.speaker.admin else HELP)
    if turn.owner:
        bot, domain = turn.installation.settings.bot, domain_of(turn.owner)
        spam, ham = at_domain(bot.spam_address, domain), at_domain(bot.ham_address, domain)
        turn.say(f"Forward missed spam to {spam} and good mail to {ham}, best as attachments.")


def _unclear(turn: Turn, command: Command) -> None:
    typed, *guess = command.words
    advice = f"Did you mean `{inert(guess[0])}`?" if guess else "Say `help` for the commands."
    turn.say(f"I did not understand “{inert(typed)}”, so I left it alone. {advice}")


def _too_much(turn: Turn, _: Command) -> None:
    turn.say(
        f"That is too much at once, so I did none of it. The limits are {MAX_COMMANDS} commands, "
        f"{MAX_CHARACTERS:,} characters and {reports.MAX_ATTACHED} attached messages."
    )


Handlers = dict[str, Callable[[Turn, Command], None]]
_HANDLERS: Handlers = {
    "list": handling.list_held,
    "find": handling.find,
    "why": handling.why,
    "release": handling.release,
    "spam": handling.label,
    "ham": handling.label,
    "delete": handling.delete,
    "allow": preferences.set_entry,
    "block": preferences.set_entry,
    "unlist": preferences.set_entry,
    "stricter": preferences.shift,
    "looser": preferences.shift,
    "settings": preferences.settings,
    "report": reports.report,
    "forwarded": reports.forwarded,
    "undo": undoing.undo,
    "yes": _yes,
    "no": _no,
    "help": _help,
    "unclear": _unclear,
    "too much": _too_much,
}
ADMIN_VERBS: Handlers = {
    "status": admin.status,
    "retrain": admin.retrain,
    "rollback": admin.rollback,
    "threshold": admin.preview_threshold,
    "set threshold": admin.set_threshold,
}
