"""Split a letter into what its sender wrote and the messages attached to it, each byte for byte.

An attached message is never opened here, so however malformed it is, it is still found, and none of its
text can pass for the sender's. The work is linear in the letter's size.
"""

from dataclasses import dataclass, field

from hamgate.features.decoding import to_text
from hamgate.features.mime import read_parts
from hamgate.features.part import MESSAGE_TYPES

MAX_PARTS, MAX_TEXT = 2000, 500_000


@dataclass
class Body:
    """The content of a letter."""

    texts: dict[str, str] = field(default_factory=dict)
    """The first text/plain and the first text/html that are not attachments."""
    attached: list[bytes] = field(default_factory=list)


def read_body(raw: bytes) -> Body:
    body = Body()
    for part in read_parts(raw, open_messages=False, limit=MAX_PARTS):
        if part.kind in MESSAGE_TYPES or part.name.lower().endswith(".eml"):
            body.attached += filter(bytes.strip, [part.data()])
        elif part.kind in ("text/plain", "text/html") and not part.is_attachment and not part.name:
            text = to_text(part.data(MAX_TEXT), part.parameter("charset"))
            if part.parameter("format").lower() == "flowed":
                text = _unflowed(text, part.parameter("delsp").lower() == "yes")
            body.texts.setdefault(part.kind, text)
    return body


def _unflowed(text: str, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next. Quoted lines are left as they are."""
    pieces: list[str] = []
    for line in text.splitlines():
        flows = line.endswith(" ") and line != "-- " and not line.startswith(">")
        if line.startswith(">") or line == "-- ":
            pieces.append("\n" if pieces and not pieces[-1].endswith("\n") else "")
        pieces.append(f"{line}\n" if not flows else line[:-1] if delete_space else line)
    return "".join(pieces)
