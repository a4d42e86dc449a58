"""Show a reply as text, as HTML or in chat. Words from mail stay text in all three."""

import html
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from hamgate.daemon.bot.reply import Item, Reply
from hamgate.daemon.core.language import N_, Language

if TYPE_CHECKING:
    from jinja2 import Template

MAX_CHAT = 15_000  # Mattermost takes 16,383 characters.
_STATES = {
    "delivered": N_("delivered"),
    "passed": N_("delivered"),
    "released": N_("released"),
    "tagged": N_("marked as spam"),
    "flagged": N_("marked as spam"),
    "rejected": N_("refused"),
    "refused": N_("refused"),
    "deferred": N_("delayed"),
    "deleted": N_("deleted"),
    "expired": N_("expired"),
}


def details(item: Item, _: Language) -> str:
    """The line under a subject: who sent it, to whom, when, and what became of it."""
    sender = f"{item.name} <{item.sender}>" if item.name and item.name != item.sender else item.sender
    recipient = item.recipient and _("to {address}", address=item.recipient)
    if item.shared:
        recipient = _("to {address} (shared)", address=item.recipient)
    state = _(_STATES[item.state]) if item.state in _STATES else ""
    return " · ".join(filter(None, [sender, recipient, _.moment(item.at), state]))


def note(item: Item, _: Language) -> str:
    return item.note + " " + _("Only an admin can release it.") if item.needs_admin else item.note


def buttons(item: Item, _: Language) -> list[tuple[str, str]]:
    """The label of each button beside a message, with the command that it drafts."""
    if item.state == "held":
        release = (_("Release"), _("release {number}", number=item.number))
        allow = (_("Allow"), _("allow {number}", number=item.number))
        block = (_("Block"), _("block {number}", number=item.number))
        return [block] if item.needs_admin else [release, allow, block]
    if item.state in ("delivered", "passed", "tagged", "flagged"):
        return [
            (_("Good"), _("good {number}", number=item.number)),
            (_("Spam"), _("spam {number}", number=item.number)),
            (_("Allow"), _("allow {number}", number=item.number)),
            (_("Block"), _("block {number}", number=item.number)),
        ]
    return []


def as_text(reply: Reply) -> str:
    """A numbered line starts with a bracket, so that no subject ever stands first on a line."""
    _, blocks = reply.language, []
    for section in reply.sections:
        lines = [
            [f"[{item.number}] “{item.subject}”", details(item, _), note(item, _)] for item in section.items
        ]
        blocks += [section.text, "\n".join("\n    ".join(filter(None, item)) for item in lines)]
    return "\n\n".join(filter(None, blocks))


@cache
def _template() -> "Template":
    import jinja2  # It is slow to import, and only mail needs it.

    source = Path(__file__).with_name("letter.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source, {"details": details, "note": note, "buttons": buttons})


def as_html(reply: Reply, opening: str, mailto: Callable[[str], str], link: str | None) -> str:
    """`mailto` gives the link that drafts a reply with a command in it, and `link` is the person's page."""
    _ = reply.language
    label = _("Your held mail on the web")
    return _template().render(
        sections=reply.sections, _=_, opening=opening, mailto=mailto, link=link, label=label
    )


def as_chat(service: str, text: str) -> str:
    """Put text in a code block, where nothing is a mention or markup. Slack reads <...> even there."""
    if len(text) > MAX_CHAT:
        text = f"{text[:MAX_CHAT]}\n[cut short]"
    text = text.replace("`", "'")
    return f"```\n{html.escape(text, quote=False) if service == 'slack' else text}\n```"
