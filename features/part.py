"""One MIME part: its header, where its body lies in the message, and whether it is text or a file."""

from dataclasses import dataclass, field

from hamgate.features.decoding import decode_words, undo_transfer
from hamgate.features.headers import Fields, first, parameter, without_comments

MESSAGE_TYPES = ("message/rfc822", "message/global")
_DATA_TYPES = frozenset(
    f"text/{name}" for name in "calendar csv directory tab-separated-values vcard x-vcard xml".split()
)


@dataclass(slots=True)
class Part:
    """A message or one of its parts, as `mime.read_parts` found it."""

    raw: bytes = field(repr=False)
    """The whole message. This part's body is `raw[start:end]`."""
    start: int
    end: int
    header: str
    """Unfolded, with one field on each line."""
    fields: Fields
    kind: str
    """The media type, in lower case."""
    encoding: str
    parent: "Part | None"
    body: bytes = b""
    """The text that is scored, still in its transfer encoding. It is empty for an attachment."""
    is_attachment: bool = False
    children: int = 0
    """How many parts are directly inside this one."""
    delimiters: list[bytes] = field(default_factory=list)
    """The boundary lines between this part's own body and the next part."""

    @property
    def is_encoded(self) -> bool:
        return self.encoding.startswith(("base64", "quoted-printable"))

    @property
    def name(self) -> str:
        """The decoded file name, or ""."""
        name = parameter(first(self.fields, "content-disposition"), "filename")
        return decode_words(name or parameter(first(self.fields, "content-type"), "name"))

    def parameter(self, name: str) -> str:
        """A parameter of Content-Type, or ""."""
        return parameter(without_comments(first(self.fields, "content-type")), name)

    def data(self, limit: int | None = None) -> bytes:
        """The body without its transfer encoding, byte for byte, or at most its first `limit` bytes."""
        end = self.end if limit is None else min(self.end, self.start + limit * 3 // 2)
        return undo_transfer(self.raw[self.start : end], self.encoding)[:limit]


def is_attachment(part: Part) -> bool:
    """Whether mail programs offer the part as a file, instead of showing it as the message's text."""
    if not part.kind.startswith("text/"):
        return not part.kind.startswith(("multipart/", "message/"))
    disposition = without_comments(first(part.fields, "content-disposition"))
    if part.kind in _DATA_TYPES or disposition[:10].lower() == "attachment":
        return True
    # Some programs attach text files as "inline". The first part is the message, even if it has a name.
    is_later = part.parent is not None and part.parent.kind == "multipart/mixed" and part.parent.children > 1
    return is_later and part.kind != "text/html" and bool(part.name)
