"""Mail that someone forwards as spam or as good mail. Nothing in it is ever read as a command."""

import re

from hamgate.daemon.actions import labels, messages, people
from hamgate.daemon.bot.body import Body
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context, Declined
from hamgate.daemon.bot.reply import title_of
from hamgate.daemon.core.language import N_
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.store.history import Event
from hamgate.features import Mail, excerpt

MAX_ATTACHED, MAX_CHOICES = 500, 10
_HEAD_CHARACTERS, _MOST_ADDRESSES, _MOST_CANDIDATES = 3000, 5, 200
_HOW = N_("Please forward it as an attachment: your mail program calls that “Forward as attachment”.")
_ADDRESS = re.compile(r"(?<![\w.+='-])[\w.+='-]++@[\w.-]++")
_PREFIXES = r"(?>\[?[^\W\d]{1,12} ?[:：] ?|\[[^\]]*+\] ?)*+"
"""What mail programs and filters put before a subject in any language, such as "Fwd: " and "[SPAM] "."""


def read_report(kind: str, mail: Mail, body: Body) -> Command:
    """`kind` is "spam" or "ham". For an inline forward, the words are what may identify the original."""
    if len(body.attached) > MAX_ATTACHED:
        return Command("too much")
    if body.attached:
        return Command("report", (kind,), tuple(map(excerpt, body.attached)))
    named = " ".join(map(mail.header, ("References", "In-Reply-To", "X-Forwarded-Message-Id")))
    message_id = "".join(re.findall(r"<[^<>\s]++>", named)[-1:])
    return Command("forwarded", (kind, message_id, _folded(mail.text[:_HEAD_CHARACTERS]), mail.own_subject))


def report(context: Context, command: Command) -> None:
    _, [kind], owner = context.language, command.words, context.owner or ""
    lessons = [Lesson(raw, kind == "spam", owner=owner) for raw in command.attached]
    taught = context.installation.learn(lessons, owner, sync=False)
    context.learned(taught.ids)
    text = _.ngettext(
        "Thank you. The filter has learned from {count} message.",
        "Thank you. The filter has learned from {count} messages.",
        taught.new,
    )
    if rest := taught.read - taught.new:
        text += " " + _("I passed over {count} that it already knew, or that I wrote myself.", count=rest)
    context.say(text)


def forwarded(context: Context, command: Command) -> None:
    """An inline forward has lost its headers, so the filter learns from its own copy of the original."""
    _, (kind, *clues) = context.language, command.words
    found, is_certain = _originals(context, *clues)
    if not found:
        raise Declined(_("I could not tell which message that was.") + " " + _(_HOW))
    if not is_certain:
        example = _("spam {number}", number=1) if kind == "spam" else _("good {number}", number=1)
        context.show(
            _("Which message do you mean? Say it as in `{command}`.", command=example), found[:MAX_CHOICES]
        )
        return
    title = title_of(found[0], _)
    if messages.find(context.installation, found[0].id, owner=context.owner).raw is None:
        raise Declined(_("I no longer have the original of {title}.", title=title) + " " + _(_HOW))
    spam = kind == "spam"
    context.learned(labels.label(context.installation, found[0].id, spam, owner=context.owner, sync=False))
    if spam:
        context.say(_("Thank you. The filter now knows that {title} is spam.", title=title))
    else:
        context.say(_("Thank you. The filter now knows that {title} is good mail.", title=title))


def _originals(context: Context, message_id: str, text: str, subject: str) -> tuple[list[Event], bool]:
    """The messages that may have been forwarded, and whether there is no doubt.

    Labels such as "From:" differ by program and language, so they are not read. The original is the
    message in the person's history whose author and subject the forward repeats.
    """
    people.catch_up(context.installation)
    addresses = [address.rstrip(".") for address in _ADDRESS.findall(text)]
    searches = [{"text": message_id}, {"subject": _bare(subject)}]
    searches += [{"sender": one} for one in list(dict.fromkeys(addresses))[:_MOST_ADDRESSES]]
    history, candidates = context.installation.store.history, dict[str, Event]()
    for fields in searches:
        if any(fields.values()):
            events = history.search(
                owner=context.owner, since=None, limit=_MOST_CANDIDATES, offset=0, **fields
            )
            candidates |= {event.id: event for event in events if event.outcome != "deferred"}
    by_address = [e for e in candidates.values() if e.from_address and _names(text, e.from_address)]
    by_author = by_address or [e for e in candidates.values() if e.from_name and _names(text, e.from_name)]
    # Some programs name the thread's previous message instead of this one, so the author must agree.
    named = [e for e in (by_author if addresses else candidates.values()) if e.message_id == message_id != ""]
    titled = [e for e in candidates.values() if _bare(e.subject) == _bare(subject) != ""]
    quoted = [e for e in by_author if _bare(e.subject) and _names(text, _bare(e.subject))]
    if found := named or [event for event in titled if event in by_author]:
        return found, len(found) == 1
    return quoted or titled, len(quoted) == 1 and bool(by_address)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _bare(subject: str) -> str:
    text = _folded(subject)
    return re.sub(f"^{_PREFIXES}", "", text).strip("[] ") or text


def _names(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w.+-]){re.escape(_folded(name))}", text) is not None
