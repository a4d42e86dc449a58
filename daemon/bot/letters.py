"""The mail channel: read one letter, establish who wrote it, and queue the answer.

An answer goes only to the mailbox that owns the From address, never to Reply-To or the envelope sender.
So a forger learns nothing, and the owner hears of it. Outsiders and robots get no answer at all.
"""

import hashlib
import re
from dataclasses import dataclass

from hamgate.daemon.bot import compose
from hamgate.daemon.bot.authority import is_authenticated, is_automatic
from hamgate.daemon.bot.commands import Command, parse_commands
from hamgate.daemon.bot.conversation import ADMIN_VERBS, HELP, answer, pack
from hamgate.daemon.bot.parts import read_body
from hamgate.daemon.bot.quoting import own_words
from hamgate.daemon.bot.reply import Reply, Section, inert
from hamgate.daemon.bot.reports import read_report
from hamgate.daemon.bot.turn import Speaker
from hamgate.daemon.config.bot import at_domain
from hamgate.daemon.core.addresses import domain_of, plain
from hamgate.daemon.core.text import counted
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot import Page
from hamgate.daemon.store.inbox import Letter
from hamgate.features import Mail, parse

HOUR, DAY = 3600, 86400
ANSWERS_AN_HOUR = 30
UNASKED_AN_HOUR, UNASKED_A_DAY, UNASKED_AN_HOUR_IN_ALL = 3, 10, 300
MAX_PENDING_BYTES = 4 << 20
_NOT_REQUESTS = ("yes", "no", "help", "unclear", "too much")


@dataclass
class Request:
    installation: Installation
    mail: Mail
    owner: str
    commands: list[Command]


def handle(installation: Installation, letter: Letter) -> str:
    """Returns what was done, for the log."""
    mail = parse(letter.raw, installation.settings.context(letter.sender))
    if is_automatic(letter, mail):
        return "ignored: it is automatic"
    if not compose.is_mailable(installation, owner := installation.policy.owner(mail.from_address)):
        return "ignored: it is not from one of our domains"
    if installation.store.bot.turns.count("answer", owner, HOUR) >= ANSWERS_AN_HOUR:
        return "ignored: too many in an hour"
    if kind := _report_kind(installation, letter):
        request = Request(installation, mail, owner, [read_report(kind, mail, read_body(letter.raw))])
        reference = None
    else:
        request = Request(installation, mail, owner, _commands(letter, mail))
        reference = compose.reference_in(mail)
    holder = reference.holder(installation) if reference else None
    if holder not in (None, owner):
        return _tell_unasked(request, _NOT_YOURS)
    pages = installation.store.bot.pages
    page = pages.get(owner, reference.page) if reference else pages.latest(owner)
    if holder:
        admin = owner in compose.admins(installation)
        site_wide = admin and page is not None and page.site_wide
        return _obey(request, Speaker(owner, None if site_wide else owner, admin, waits=False), page)
    # An authenticated sender is known only by their domain, which is not enough to act on the whole site.
    grand = any(command.verb in ADMIN_VERBS for command in request.commands) or (page and page.site_wide)
    if not (grand and owner in compose.admins(installation)) and is_authenticated(installation, letter, mail):
        return _obey(request, Speaker(owner, owner), page and page._replace(pending=None))
    return _ask_to_confirm(request, page)


def _report_kind(installation: Installation, letter: Letter) -> str | None:
    bot, recipient = installation.settings.bot, plain(letter.recipient)
    names = {bot.spam_address: "spam", bot.ham_address: "ham"}
    return next(
        (kind for name, kind in names.items() if at_domain(name, domain_of(recipient)) == recipient), None
    )


def _commands(letter: Letter, mail: Mail) -> list[Command]:
    """The subject counts only on a fresh message, since that of a reply or a forward is someone else's."""
    commands = parse_commands(own_words(read_body(letter.raw)))
    inherited = (
        "in-reply-to" in mail.fields or "references" in mail.fields or re.match(r"\W*\w+ ?:", mail.subject)
    )
    return commands or ([] if inherited else parse_commands(mail.subject))


def _obey(request: Request, speaker: Speaker, page: Page | None) -> str:
    installation, mail, turns = request.installation, request.mail, request.installation.store.bot.turns
    identity = repr((request.owner, mail.message_id, mail.header("Date"), request.commands))
    once = f"letter:{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
    if mail.message_id and turns.taken(once):
        return "ignored: it was already answered"
    if not request.commands and not _may_write_unasked(request):  # it may be a robot that does not say so
        return "ignored: too many without a command"
    reply, shown = answer(installation, speaker, request.commands, page)
    turns.add("answer", request.owner)
    if turns.count("answer", request.owner, HOUR) >= ANSWERS_AN_HOUR:
        reply = reply._replace(sections=[*reply.sections, Section(_PAUSE)])
    _queue(request, compose.answer_subject(mail), reply)
    installation.store.quarantine.mark_shown(shown)
    turns.take(once)
    return f"answered {', '.join(command.verb for command in request.commands) or 'with a hint'}"


def _ask_to_confirm(request: Request, page: Page | None) -> str:
    wanted = [command for command in request.commands if command.verb not in _NOT_REQUESTS]
    if not wanted:
        return _tell_unasked(request, f"{_UNSURE} Reply to this message with a command.\n\n{HELP}", page)
    if len(pending := pack(wanted) or "") > MAX_PENDING_BYTES:
        return _tell_unasked(request, f"{_UNSURE} It is too large to keep. Forward fewer messages at a time.")
    asked = "\n".join(f"    “{_summary(command)}”" for command in wanted)
    text = f"{_UNSURE} It asked for:\n{asked}\n\nIf that was you, reply `yes`. If not, ignore this message."
    return _tell_unasked(request, text, page, pending)


def _summary(command: Command) -> str:
    """Without the free text that a forger could use to write to the owner in our name."""
    if command.verb in ("report", "forwarded"):
        return f"learn from {counted(len(command.attached) or 1, 'message')} forwarded as {command.words[0]}"
    return "find …" if command.verb == "find" else inert(str(command), 2000)


def _tell_unasked(request: Request, text: str, about: Page | None = None, pending: str | None = None) -> str:
    if not _may_write_unasked(request):
        return "ignored: it is unproven, and its owner has been asked enough"
    ids, site_wide = (about.ids, about.site_wide) if about else ([], False)
    page = Page.new(request.owner, ids, site_wide=site_wide, pending=pending)
    request.installation.store.bot.pages.add([page])
    _queue(request, "Was this you?" if pending else "Your mail filter", Reply([Section(text)], page.id))
    return "unproven: wrote to the mailbox's owner"


def _may_write_unasked(request: Request) -> bool:
    turns, owner = request.installation.store.bot.turns, request.owner
    limits = (owner, HOUR, UNASKED_AN_HOUR), (owner, DAY, UNASKED_A_DAY), (None, HOUR, UNASKED_AN_HOUR_IN_ALL)
    if any(turns.count("unasked", whom, seconds) >= most for whom, seconds, most in limits):
        return False
    turns.add("unasked", owner)
    return True


def _queue(request: Request, subject: str, reply: Reply) -> None:
    raw = compose.compose(request.installation, request.owner, subject, reply, answering=request.mail)
    request.installation.store.bot.unsent.add("mail", request.owner, raw)


_UNSURE = "A message came in your name, but I cannot be sure that you sent it, so I have done nothing."
_NOT_YOURS = (
    "A message in your name answered mail that I sent to another address, so I have done nothing. "
    "Reply from the address that it was sent to, or ask your admin to make that an alias of yours."
)
_PAUSE = "That is as many messages as I answer in an hour. Please wait before you send more."
