"""What a mail reader shows of a message's parts: text, links and the names of attachments.

Of alternative versions only the one that is displayed counts, and text files that are attached count only
when there is nothing else to read. So neither can be used to dilute a spam.
"""

import re
from dataclasses import dataclass, field

from hamgate.features.decoding import decode_words, to_text, undo_transfer
from hamgate.features.headers import first, parameter
from hamgate.features.markup import MAX_LINKS, read_html
from hamgate.features.mime import Part, read_parts

MAX_TEXT = 32_000
_URL = re.compile(r"""://[^\s<>"')\]]{1,300}""")


@dataclass(slots=True)
class Content:
    text: str = ""
    own_length: int = 0
    """How much of `text` is the sender's own. The text of attached messages follows it."""
    hidden: int = 0
    links: list[tuple[str, str]] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    attachments: list[tuple[str, str]] = field(default_factory=list)
    """The media type and file name of each."""


def read_content(parts: list[Part], nested: bool = False) -> Content:
    content = Content()
    own: list[str] = []
    enclosed: list[str] = []
    files: list[Part] = []
    unseen = _unseen_alternatives(parts) if len(parts) > 2 else ()
    for part in parts:
        texts = enclosed if part.parent and _is_enclosed(part) else own
        if part.parent and part.parent.kind.startswith("message/"):
            texts.append(decode_words(first(part.fields, "subject")))
        if part.has_children or id(part) in unseen:
            continue
        if part.kind in ("message/rfc822", "message/global"):  # In a transfer encoding, against RFC 2046.
            if not nested:
                inner = read_parts(undo_transfer(part.body, part.encoding))[:16]
                enclosed += [decode_words(first(inner[0].fields, "subject")), read_content(inner, True).text]
        elif _is_attachment(part):
            content.attachments.append((part.kind, _file_name(part)))
            files.append(part)
        else:
            texts.append(_show(part, content))
    if not any(own) and not any(enclosed) and "img" not in content.tags:
        own = [_show(part, content) for part in files if part.body]
    text = "\n".join(filter(None, own))
    content.own_length = min(len(text), MAX_TEXT)
    content.text = ("\n".join(filter(None, (text, *enclosed))) if enclosed else text)[:MAX_TEXT]
    del content.links[MAX_LINKS:]
    return content


def _show(part: Part, content: Content) -> str:
    charset = parameter(first(part.fields, "content-type"), "charset")
    text = to_text(undo_transfer(part.body, part.encoding), charset).replace("\r", "")
    if part.kind == "text/html":
        text, hidden, links, tags = read_html(text)
        content.hidden += hidden
        content.links += links
        content.tags += tags
        if links:
            return text
    content.links += [("http" + url, "") for url in _URL.findall(text, 0, MAX_TEXT)[:MAX_LINKS]]
    return text.strip()


def _is_attachment(part: Part) -> bool:
    if not part.kind.startswith(("text/", "multipart/", "message/")):
        return True
    return first(part.fields, "content-disposition")[:10].lower() == "attachment"


def _file_name(part: Part) -> str:
    name = parameter(first(part.fields, "content-disposition"), "filename")
    return decode_words(name or parameter(first(part.fields, "content-type"), "name"))


def _is_enclosed(part: Part) -> bool:
    while part.parent:
        part = part.parent
        if part.kind.startswith("message/"):
            return True
    return False


def _unseen_alternatives(parts: list[Part]) -> set[int]:
    """The ids of the text parts that lose to another version: the last with HTML wins, or else the last."""
    best: dict[int, tuple[int, Part]] = {}
    versions: list[tuple[Part, Part]] = []
    for part in parts:
        if part.kind not in ("text/plain", "text/html"):
            continue
        rank = 0 if not part.body or _is_attachment(part) else 2 if part.kind == "text/html" else 1
        version = part
        while version.parent and version.parent.kind != "multipart/alternative":
            version = version.parent
        if version.parent and rank:
            versions.append((part, version))
            if rank >= best.get(id(version.parent), (0,))[0]:
                best[id(version.parent)] = rank, version
    return {id(part) for part, version in versions if best[id(version.parent)][1] is not version}
