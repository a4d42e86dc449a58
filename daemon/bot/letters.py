"""The mail channel: read one letter, establish who wrote it, and queue the answer.

An answer goes only to the own mailbox of the person whom From names, never to Reply-To or the envelope
sender. So a forger learns nothing, and the person hears of it. Outsiders and robots get no answer at all.
"""

import hashlib
import re
from dataclasses import dataclass

from hamgate.daemon.actions import quarantine
from hamgate.daemon.actions.preferences import language_of
from hamgate.daemon.bot import compose, recipients
from hamgate.daemon.bot.authority import Author, author_of, is_automatic
from hamgate.daemon.bot.body import read_body
from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS, MAX_COMMANDS, UNPROVEN, Command, pack
from hamgate.daemon.bot.context import Speaker
from hamgate.daemon.bot.conversation import answer, situation_of
from hamgate.daemon.bot.questions import HELP, as_typed
from hamgate.daemon.bot.quoting import between_quotes, own_words
from hamgate.daemon.bot.reply import Reply, Section
from hamgate.daemon.bot.reports import read_report
from hamgate.daemon.bot.understanding.references import Situation
from hamgate.daemon.bot.understanding.requests import understand
from hamgate.daemon.config.bot import at_domain
from hamgate.daemon.core.addresses import domain_of, plain
from hamgate.daemon.core.language import Language
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot_conversations import Page
from hamgate.daemon.store.inbox import Letter
from hamgate.features import Mail, parse

HOUR, DAY = 3600, 86400
ANSWERS_PER_HOUR = 30
HINTS_PER_HOUR = 4
"""Answers to mail without a request, which may come from a robot. The last one announces the pause."""
UNPROVEN_PER_HOUR, UNPROVEN_PER_DAY, UNPROVEN_PER_HOUR_IN_ALL = 3, 10, 300
MAX_PENDING_BYTES = 4 << 20
_NOT_REQUESTS = ("yes", "no", "help", "unclear", "which", "too much")


@dataclass
class Request:
    """A letter from someone here, as it was understood."""

    installation: Installation
    mail: Mail
    person: str
    page: Page | None
    commands: list[Command]
    language: Language

    def count(self, kind: str, seconds: float = HOUR) -> int:
        return self.installation.store.bot.limits.count(kind, self.person, seconds)


def handle(installation: Installation, letter: Letter) -> str:
    """Return what was done, for the log."""
    mail = parse(letter.raw, installation.settings.context(letter.sender))
    if is_automatic(letter, mail):
        return "ignored: it is automatic"
    kind = _report_kind(installation, letter)
    reference = None if kind else compose.reference_in(mail)
    if not (author := author_of(installation, letter, mail, reference)):
        return "ignored: it is not from a person at one of our domains"
    person, page = author.person, _page_answered(installation, author, reference)
    commands = (
        [read_report(kind, mail, read_body(letter.raw))]
        if kind
        else _commands(installation, letter, mail, page)
    )
    request = Request(installation, mail, person, page, commands, language_of(installation, person))
    if request.count("answer") >= ANSWERS_PER_HOUR:
        return "ignored: too many in an hour"
    if not author.is_proven:
        return _ask_to_confirm(request, has_others_token=author.has_others_token)
    admin = person in recipients.admins(installation)
    site_wide = admin and page is not None and page.site_wide
    return _obey(request, Speaker(person, None if site_wide else person, admin, waits=False))


def _report_kind(installation: Installation, letter: Letter) -> str | None:
    bot, recipient = installation.settings.bot, plain(letter.recipient)
    names = {bot.spam_address: "spam", bot.ham_address: "ham"}
    return {at_domain(name, domain_of(recipient)): kind for name, kind in names.items()}.get(recipient)


def _page_answered(
    installation: Installation, author: Author, reference: compose.Reference | None
) -> Page | None:
    """A question is answered only by a reply to it, since a forger may have caused a later one."""
    pages = installation.store.bot.pages
    if reference:
        return pages.get(author.person, reference.page)
    latest = pages.latest(author.person)
    return latest and latest._replace(pending=None, focus="")


def _commands(installation: Installation, letter: Letter, mail: Mail, page: Page | None) -> list[Command]:
    """The subject counts only on a fresh message, since that of a reply or a forward is someone else's."""
    situation, body = situation_of(installation, page), read_body(letter.raw)
    commands = understand(own_words(body), situation) or [
        command._replace(ask=True)
        for number, line in between_quotes(body)[:MAX_COMMANDS]
        for command in understand(line[:200], Situation(situation.listed, focus=[number]))
        if command.verb in ABOUT_MESSAGES | ABOUT_SENDERS
    ]
    is_reply = "in-reply-to" in mail.fields or "references" in mail.fields or compose.reference_in(mail)
    if commands or is_reply or re.match(r"\W*\w+ ?:", mail.subject):
        return commands
    return understand(mail.subject, situation)


def _obey(request: Request, speaker: Speaker) -> str:
    installation, mail, limits = request.installation, request.mail, request.installation.store.bot.limits
    identity = repr((request.person, mail.message_id, mail.header("Date"), mail.header("To"), mail.text))
    once = f"letter:{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:32]}"
    if mail.message_id and limits.claimed(once):
        return "ignored: it was already answered"
    is_hint = all(command.verb == "unclear" for command in request.commands)
    if is_hint and request.count("hint") >= HINTS_PER_HOUR:
        return "ignored: too many without a request"
    reply, shown = answer(installation, speaker, request.commands, request.page)
    for kind in ["answer", "hint"] if is_hint else ["answer"]:
        limits.add(kind, request.person)
    _, sections = reply.language, list(reply.sections)
    if request.count("answer") >= ANSWERS_PER_HOUR:
        sections.append(
            Section(_("That is as many messages as I answer in an hour. Please wait before you send more."))
        )
    elif is_hint and request.count("hint") >= HINTS_PER_HOUR:
        pause = _("For an hour I will pause, and answer only messages that I understand. These always work:")
        sections += [Section(pause), Section(_(HELP))]
    subject = compose.answer_subject(mail, _)
    compose.queue_mail(
        installation, request.person, subject, reply._replace(sections=sections), answering=mail
    )
    quarantine.mark_shown(installation, shown)
    limits.claim(once)
    return f"answered {', '.join(command.verb for command in request.commands) or 'with a hint'}"


def _ask_to_confirm(request: Request, *, has_others_token: bool) -> str:
    """Change nothing, and tell the person whom the letter names."""
    _, installation, store = request.language, request.installation, request.installation.store.bot
    if _has_asked_enough(request):
        return "ignored: it is unproven, and its owner has been asked enough"
    store.limits.add("unasked", request.person)
    text, pending = _question(request, has_others_token)
    if _has_asked_enough(request):
        text += "\n\n" + _("For a while I will ignore such messages. A reply to mail from me always works.")
    about = request.page or Page.new(request.person)
    page = Page.new(request.person, about.ids, site_wide=about.site_wide)._replace(pending=pending)
    store.pages.add([page])
    subject = _("Was this you?") if pending else _("Your mail filter")
    compose.queue_mail(
        installation, request.person, subject, Reply([Section(text)], _, page.id), answering=request.mail
    )
    return "unproven: wrote to the mailbox's owner"


def _has_asked_enough(request: Request) -> bool:
    return (
        request.count("unasked") >= UNPROVEN_PER_HOUR
        or request.count("unasked", DAY) >= UNPROVEN_PER_DAY
        or request.installation.store.bot.limits.count("unasked", None, HOUR) >= UNPROVEN_PER_HOUR_IN_ALL
    )


def _question(request: Request, has_others_token: bool) -> tuple[str, str | None]:
    """The text for the person, and the commands that their `yes` would confirm."""
    _ = request.language
    if has_others_token:
        return _(
            "A message in your name answered mail that I sent to another address, so I have done nothing. "
            "Reply from the address that it was sent to, or ask your admin to make that an alias of yours."
        ), None
    unsure = _("A message came in your name, but I cannot be sure that you sent it, so I have done nothing.")
    if not (wanted := [command for command in request.commands if command.verb not in _NOT_REQUESTS]):
        return unsure + " " + _("Reply to this message with your request.") + "\n\n" + _(HELP), None
    if len(pending := pack([UNPROVEN, *wanted]) or "") > MAX_PENDING_BYTES:
        return unsure + " " + _("It is too large to keep. Forward fewer messages at a time."), None
    asked = "\n".join(f"    “{_summary(command, _)}”" for command in wanted)
    question = _("If that was you, reply `yes`. If not, ignore this message.")
    return unsure + " " + _("It asked for:") + f"\n{asked}\n\n{question}", pending


def _summary(command: Command, _: Language) -> str:
    """Leave out the free text with which a forger could write to the person in our name."""
    if command.verb in ("report", "forwarded"):
        count = len(command.attached) or 1
        if command.words[0] == "spam":
            return _.ngettext("learn {count} message as spam", "learn {count} messages as spam", count)
        return _.ngettext("learn {count} message as good", "learn {count} messages as good", count)
    return f"{command.verb} …" if command.verb in ("find", "rule", "remove rule") else as_typed(command, _)
