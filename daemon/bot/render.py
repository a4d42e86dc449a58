"""A reply as text and as HTML. Words from mail stay text in both."""

import html
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from hamgate.daemon.bot.reply import Item, Section
from hamgate.daemon.core.text import percent

if TYPE_CHECKING:
    from jinja2 import Template

MAX_CHAT = 15_000  # Mattermost takes 16,383 characters


def details(item: Item) -> str:
    when = time.strftime("%a %d %b %H:%M", time.localtime(item.at))
    score = percent(item.probability) + ("" if item.probability is None else " spam")
    people = f"{item.sender} to {item.recipient}" if item.recipient else item.sender
    return ", ".join(
        filter(None, [people, when, score, item.note, "" if item.state == "held" else item.state])
    )


def as_text(sections: Sequence[Section]) -> str:
    """A numbered line starts with a bracket, so that no subject ever stands first on a line."""
    blocks = []
    for section in sections:
        items = [f"[{item.number}] “{item.subject}”\n    {details(item)}" for item in section.items]
        blocks += [section.text, "\n".join(items)]
    return "\n\n".join(filter(None, blocks))


@cache
def _template() -> "Template":
    import jinja2  # slow to import, and only mail needs it

    source = Path(__file__).with_name("letter.html").read_text()
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)


def as_html(sections: Sequence[Section], mailto: Callable[[str], str], link: str | None) -> str:
    """`mailto` gives the link that drafts a reply with a command in it."""
    return _template().render(sections=sections, details=details, mailto=mailto, link=link)


def as_chat(service: str, text: str) -> str:
    """In a code block, where nothing is a mention or markup. Slack reads <...> even there."""
    if len(text) > MAX_CHAT:
        text = f"{text[:MAX_CHAT]}\n[cut short]"
    text = text.replace("`", "'")
    return f"```\n{html.escape(text, quote=False) if service == 'slack' else text}\n```"
