"""What the bot says when it is unsure: the question that `yes` answers, "which one?", and the help."""

from collections.abc import Sequence

from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS, MAX_CHARACTERS, MAX_COMMANDS, Command
from hamgate.daemon.bot.context import Context
from hamgate.daemon.bot.reply import inert
from hamgate.daemon.bot.reports import MAX_ATTACHED
from hamgate.daemon.config.bot import at_domain
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.core.language import N_, Language
from hamgate.daemon.store.bot_conversations import Heading

MOST_NAMED = 10
HELP = N_(
    "Write in your own words, as in “release the one from the bank”, or use these commands.\n"
    "`list` shows held mail, and `find invoice` says what became of a message.\n"
    "`release 2 and 5` delivers those messages, and teaches the filter that they are good.\n"
    "`show 3` gives a safe preview, and `why 3` the reasons.\n"
    "`spam 4` and `good 4` teach the filter. `delete 4` only deletes.\n"
    "`allow 2` and `block example.com` take a message, an address or a domain. "
    "`unlist example.com` reverses them.\n"
    "`stricter` and `looser` adjust your filter, and `settings` shows how it stands.\n"
    "`pause`, `resume` and `digest at 17:00` decide when your digest comes.\n"
    "`Deutsch`, `français`, `español` and `English` choose the language.\n"
    "`undo` takes back your last change."
)
ADMIN_HELP = """\
`status` says how the site is doing. `retrain` refits the model, and `rollback` goes back to the one before.
`threshold 0.8`, `rule {name: ..., if: ..., then: ...}` and `remove rule NAME` show a preview, then ask.
`rules` lists the rules, and `campaigns` shows who has a copy of spam that others reported.
`as ann@example.com list` gives any command for that person."""
_COMMANDS = {
    "release": N_("release {number}"),
    "ham": N_("good {number}"),
    "spam": N_("spam {number}"),
    "delete": N_("delete {number}"),
    "undelete": N_("undelete {number}"),
    "allow": N_("allow {number}"),
    "block": N_("block {number}"),
    "unlist": N_("unlist {number}"),
    "why": N_("why {number}"),
    "show": N_("show {number}"),
    "undo": N_("undo"),
    "stricter": N_("stricter"),
    "looser": N_("looser"),
    "pause": N_("pause"),
    "resume": N_("resume"),
}


def as_typed(command: Command, _: Language) -> str:
    """The exact command, in the person's language."""
    text = (
        _(_COMMANDS[command.verb], number=", ".join(command.words)) if command.verb in _COMMANDS else command
    )
    return inert(f"as {command.person} {text}" if command.person else str(text), 2000)


def confirm(context: Context, commands: Sequence[Command]) -> None:
    """Ask one question about all the commands that need a `yes`, and name the messages that they touch."""
    _ = context.language
    quoted = ", ".join(f"`{as_typed(command, _)}`" for command in commands)
    about = [c for c in commands if c.verb in ABOUT_MESSAGES | ABOUT_SENDERS]
    numbers = list(dict.fromkeys(word for command in about for word in command.words))
    question = _("Do you want {commands}? Say `yes` or `no`.", commands=quoted)
    context.say("\n".join([question, *_headings(context, numbers)]))
    context.pending += [command._replace(ask=False) for command in commands]


def _headings(context: Context, numbers: Sequence[str]) -> list[str]:
    _, numbers = context.language, [number for number in numbers if number in context.numbered]
    headings = context.installation.store.bot.pages.headings(context.page) if context.page and numbers else []
    lines = [f"[{number}] {_title(headings[int(number) - 1], _)}" for number in numbers[:MOST_NAMED]]
    rest = len(numbers) - len(lines)
    return [*lines, _("… and {count} more.", count=rest)] if rest else lines


def _title(heading: Heading, _: Language) -> str:
    subject, sender = (
        inert(heading.subject) or _("(no subject)"),
        inert(heading.from_address) or _("(no sender)"),
    )
    return _("“{subject}” from {sender}", subject=subject, sender=sender)


def which(context: Context, command: Command) -> None:
    """The words are the verb, then the numbers of any messages that fit what was said."""
    _, (verb, *numbers) = context.language, command.words
    example = as_typed(Command(verb, (*numbers, "1")[:1]), _)
    question = _("Which message do you mean? Say it as in `{command}`.", command=example)
    context.say("\n".join([question, *_headings(context, numbers)]))


def unclear(context: Context, command: Command) -> None:
    _ = context.language
    context.say(_("I did not understand “{text}”, so I left it alone.", text=inert(command.words[0])))


def too_much(context: Context, _command: Command) -> None:
    _ = context.language
    text = _(
        "That is too much at once, so I did none of it. The limits are {commands} commands, "
        "{characters} characters and {attached} attached messages.",
        commands=MAX_COMMANDS,
        characters=MAX_CHARACTERS,
        attached=MAX_ATTACHED,
    )
    context.say(text)


def show_help(context: Context, _command: Command) -> None:
    _ = context.language
    context.say(f"{_(HELP)}\n{ADMIN_HELP}" if context.speaker.admin else _(HELP))
    if context.owner:
        bot, domain = context.installation.settings.bot, domain_of(context.owner)
        spam, ham = at_domain(bot.spam_address, domain), at_domain(bot.ham_address, domain)
        context.say(
            _(
                "Forward missed spam to {spam} and good mail to {ham}, best as attachments.",
                spam=spam,
                ham=ham,
            )
        )
