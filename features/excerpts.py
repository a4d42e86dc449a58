"""What is stored of a message so that it can be scored and learned from again.

An excerpt is a message of bounded size with the same features, fingerprint and score as the whole. It holds
no attachment: header fields record each one's type, the hosts of its links and the names in it, if it is a
zip file. The excerpt of an excerpt reads the same again.
"""

import base64
import binascii

from hamgate.features.content import encoded_parts
from hamgate.features.files import RECORD_FIELD, read_files, record
from hamgate.features.mime import MAX_PARTS, read_parts
from hamgate.features.part import MESSAGE_TYPES, Part

_SMALL = 32_000
_PART_FIELDS = ("content-type", "content-transfer-encoding", "content-disposition", "subject")


def excerpt(raw: bytes) -> bytes:
    """The message without its attachments, and with long text cut."""
    return excerpt_of(read_parts(raw))


def excerpt_of(parts: list[Part]) -> bytes:
    """The excerpt of a message whose parts are already read. A small one with only text is kept as it is."""
    raw = parts[0].raw
    only_text = not any(part.is_attachment or part.kind in MESSAGE_TYPES for part in parts)
    return raw if only_text and len(raw) <= _SMALL and len(parts) < MAX_PARTS else _rebuilt(parts, False)


def _rebuilt(parts: list[Part], nested: bool) -> bytes:
    files = iter(read_files([part for part in parts if part.is_attachment]))
    lines: list[bytes] = []
    for part in parts:
        records = list(map(record, next(files))) if part.is_attachment else []
        lines += map(str.encode, _header(part, records))
        if part.kind not in MESSAGE_TYPES:
            lines += [b"", part.body, *part.delimiters]
        elif part.children:
            lines.append(b"")
        else:
            lines += [b"", b"" if nested else _encoded_message(part), *part.delimiters]
    return b"\n".join(lines) + b"\n"


def _header(part: Part, records: list[str]) -> list[str]:
    if part.parent:
        kept = [f"{name.title()}: {part.fields[name][0]}" for name in _PART_FIELDS if name in part.fields]
        return [*kept, *records]
    lines = part.header.removesuffix("\n").split("\n") if part.header else []
    return [line for line in lines if line.partition(":")[0].rstrip().lower() != RECORD_FIELD] + records


def _encoded_message(part: Part) -> bytes:
    inner = _rebuilt(encoded_parts(part), True)
    if part.encoding.startswith("base64"):
        return base64.encodebytes(inner)
    # An encoded dash cannot be taken for the start of one of the outer message's delimiters.
    return binascii.b2a_qp(inner).replace(b"\n-", b"\n=2D") if part.is_encoded else inner
