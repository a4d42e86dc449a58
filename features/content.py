"""What a mail program shows of a message's parts: the text, the links and the list of attachments.

Of alternative versions only the one that is displayed counts, and the text of an attached file never does.
So neither can be used to dilute a spam, and no attachment has to be stored to score the message again.
"""

import re
from dataclasses import dataclass, field

from hamgate.features.decoding import decode_words, to_text, undo_transfer
from hamgate.features.files import File, read_files
from hamgate.features.headers import first
from hamgate.features.markup import MAX_LINKS, link_targets, read_html
from hamgate.features.mime import read_parts
from hamgate.features.part import MESSAGE_TYPES, Part

MAX_TEXT = 32_000
_MAX_ENCODED_PARTS = 16
_URL = re.compile(r"""://[^\s<>"')\]]{1,300}""")
_WWW = re.compile(r"www\.(?<![\w./@-]www\.)[\w.-]{3,250}")  # A leading literal makes the search fast.


@dataclass(slots=True)
class Content:
    """The readable parts of one message, taken together."""

    text: str = ""
    own_length: int = 0
    """How much of `text` is the sender's own. The text of attached messages follows it."""
    hidden: int = 0
    """How many characters of text are hidden by a style."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """Each target, with the text that is shown for it."""
    tags: list[str] = field(default_factory=list)
    """The names of the HTML tags, in order."""
    has_picture: bool = False
    files: list[File] = field(default_factory=list)

    @property
    def attachments(self) -> list[tuple[str, str]]:
        """The media type and file name of each attachment."""
        return [(file.declared, file.name) for file in self.files if not file.zipped]


def read_content(parts: list[Part], nested: bool = False) -> Content:
    """`nested` says that the parts are those of an encoded message, inside which no other is decoded."""
    content = Content()
    own: list[str] = []
    enclosed: list[str] = []
    unseen = _unseen_alternatives(parts) if len(parts) > 2 else ()
    if attachments := [part for part in parts if part.is_attachment]:
        content.files = [file for files in read_files(attachments) for file in files]
    for part in parts:
        texts = enclosed if part.parent and _is_enclosed(part) else own
        if part.parent and part.parent.kind.startswith("message/"):
            texts.append(decode_words(first(part.fields, "subject")))
        if part.children or part.is_attachment or id(part) in unseen:
            continue
        if part.kind not in MESSAGE_TYPES:
            texts.append(_show(part, content))
        elif not nested:
            inner = encoded_parts(part)
            attached = read_content(inner, True)
            enclosed += [decode_words(first(inner[0].fields, "subject")), attached.text]
            content.files += attached.files
    text = "\n".join(filter(None, own))
    content.own_length = min(len(text), MAX_TEXT)
    content.text = ("\n".join(filter(None, (text, *enclosed))) if enclosed else text)[:MAX_TEXT]
    del content.links[MAX_LINKS:]
    return content


def encoded_parts(message: Part) -> list[Part]:
    """The parts of an attached message that is in a transfer encoding, although RFC 2046 forbids that."""
    return read_parts(undo_transfer(message.body, message.encoding), limit=_MAX_ENCODED_PARTS)


def every_link(parts: list[Part], text: str) -> list[str]:
    """All the links, with bare `www.` names. `text` is the visible text. Scoring reads only the first few."""
    links, texts = [], [text]
    for part in parts:
        if part.kind == "text/html":
            links += link_targets(_source(part))
        elif part.body and (part.parent or len(text) == MAX_TEXT):
            texts.append(_source(part))
    written = "\n".join(texts).lower()
    return [
        *links,
        *("http" + url for url in _URL.findall(written)),
        *("http://" + name for name in _WWW.findall(written)),
    ]


def _source(part: Part) -> str:
    return to_text(undo_transfer(part.body, part.encoding), part.parameter("charset")).replace("\r", "")


def _show(part: Part, content: Content) -> str:
    text = _source(part)
    if part.kind == "text/html":
        text, hidden, links, tags, has_picture = read_html(text)
        content.has_picture |= has_picture
        content.hidden += hidden
        content.links += links
        content.tags += tags
        if links:
            return text
    content.links += [("http" + url, "") for url in _URL.findall(text, 0, MAX_TEXT)[:MAX_LINKS]]
    return text.strip()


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
        rank = 0 if not part.body else 2 if part.kind == "text/html" else 1
        version = part
        while version.parent and version.parent.kind != "multipart/alternative":
            version = version.parent
        if version.parent and rank:
            versions.append((part, version))
            if rank >= best.get(id(version.parent), (0,))[0]:
                best[id(version.parent)] = rank, version
    return {id(part) for part, version in versions if best[id(version.parent)][1] is not version}
