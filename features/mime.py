"""Find the MIME parts of a message, in one pass and without recursion.

Nothing here raises. Attachments are stepped over, not copied, so text that follows a large one is still
found, and memory is bounded at any size. Limits count bytes without their carriage returns, so a message
reads the same from SMTP as from a file. General MIME libraries refuse or truncate just the malformed mail
that a filter most needs to read, and cannot give an attached message byte for byte.
"""

import re
from os.path import commonprefix

from hamgate.features.headers import block_end, first, parameter, split_fields, unfold, without_comments
from hamgate.features.part import MESSAGE_TYPES, Part, is_attachment

MAX_PARTS = 1000
"""No more parts are read. A message that has so many gives the signal TOO_MANY_PARTS."""
_MAX_PLAIN = 96_000
_MAX_HTML = 512_000
_MAX_BODIES = 768_000
_MAX_HEADERS = 3_000_000
_MAX_FALSE_DELIMITERS = 50_000
_MAX_BOUNDARY = 250

_MEDIA_TYPE = re.compile(r"([\w.+-]++)\s*+/\s*+([\w.+-]++)")


def read_parts(raw: bytes, *, open_messages: bool = True, limit: int = MAX_PARTS) -> list[Part]:
    """The message itself, then its parts in the order in which they appear, up to `limit` in all.

    Without `open_messages`, an attached message is one part, however malformed it is.
    """
    return _Reader(raw).read(open_messages, limit)


def read_header(raw: bytes, start: int = 0, limit: int = _MAX_HEADERS) -> tuple[str, int]:
    """The unfolded header at `start`, and where its body begins."""
    if raw.startswith(b"\xef\xbb\xbf", start):
        start += 3
    end = block_end(raw, start, limit)
    blank = 1 if raw.startswith(b"\n", end) else 2 if raw.startswith(b"\r\n", end) else 0
    return unfold(raw[start:end]), end + blank


class _Reader:
    """The state of one walk through a message, with what is left of each limit."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.open: list[tuple[bytes, Part]] = []  # The delimiter of each unfinished multipart.
        self.bodies_left = _MAX_BODIES
        self.headers_left = _MAX_HEADERS
        self.false_delimiters_left = _MAX_FALSE_DELIMITERS

    def read(self, open_messages: bool, limit: int) -> list[Part]:
        parts: list[Part] = []
        parent, position = None, 0
        while True:
            part, position = self._start_part(position, parent)
            parts.append(part)
            more = len(parts) < limit and self.headers_left > 0
            if more and open_messages and part.kind in MESSAGE_TYPES and not part.is_encoded:
                parent = part
            else:
                parent, position = self._finish_part(part, position)
            if parent is None or not more:
                if parent is not None:
                    part.delimiters.pop()
                return parts
            parent.children += 1

    def _start_part(self, start: int, parent: Part | None) -> tuple[Part, int]:
        header, position = read_header(self.raw, start, self.headers_left)
        self.headers_left -= position - start
        fields = split_fields(header)
        content_type = first(fields, "content-type")
        if media_type := _MEDIA_TYPE.match(without_comments(content_type)):
            kind = f"{media_type[1]}/{media_type[2]}".lower()
        else:  # RFC 2046 section 5.1.5
            kind = "message/rfc822" if parent and parent.kind == "multipart/digest" else "text/plain"
        encoding = without_comments(first(fields, "content-transfer-encoding")).lower()
        part = Part(self.raw, position, position, header, fields, kind, encoding, parent)
        part.is_attachment = is_attachment(part)
        if kind.startswith("multipart/"):
            # Some senders leave a boundary with parentheses unquoted, so it is looked for both ways.
            for boundary in dict.fromkeys([parameter(content_type, "boundary"), part.parameter("boundary")]):
                if boundary.strip():
                    self.open.append((b"--" + boundary.rstrip().encode(), part))
        return part, position

    def _finish_part(self, part: Part, start: int) -> tuple[Part | None, int]:
        """Take the body. Returns the parent of the next part, if there is one, and where that part starts."""
        end, position, line = self._next_delimiter(start)
        # The line break before a delimiter belongs to the delimiter (RFC 2046 section 5.1.1).
        part.end = max(start, end - 1 - self.raw.endswith(b"\r\n", 0, end)) if line else end
        if not part.is_attachment:
            limit = min(_MAX_HTML if part.kind == "text/html" else _MAX_PLAIN, self.bodies_left)
            body = self.raw[start : min(end, start + 2 * limit + 2)].replace(b"\r", b"")
            if len(body) > limit:
                cut = body.rfind(b"\n--", max(limit - 256, 0), limit)  # Half a line could be a delimiter.
                body = body[: cut if cut >= 0 else limit]
            part.body = body.rstrip()
            self.bodies_left -= len(part.body)
        while line:
            part.delimiters.append(line)
            while line not in (self.open[-1][0], self.open[-1][0] + b"--"):
                self.open.pop()
            if line == self.open[-1][0]:
                return self.open[-1][1], position
            self.open.pop()
            _, position, line = self._next_delimiter(position)
        return None, position

    def _next_delimiter(self, start: int) -> tuple[int, int, bytes]:
        """Where the next delimiter line of any open multipart begins and ends, and the line, or b""."""
        raw = self.raw
        if not self.open:
            return len(raw), len(raw), b""
        delimiters = [delimiter for delimiter, _ in self.open]
        shared = delimiters[0] if len(delimiters) == 1 else commonprefix(delimiters)  # noqa: RUF071
        prefix = b"\n" + (shared or b"")
        known = {*delimiters, *(delimiter + b"--" for delimiter in delimiters)}
        # Base64 has no dash, and a search for one byte is many times faster than a search for several.
        position = raw.find(b"-", start)
        while position > 0 and (begin := raw.find(prefix, position - 1) + 1):
            line, newline, _ = raw[begin : begin + _MAX_BOUNDARY].partition(b"\n")
            position = begin + len(line) + len(newline)
            if (line := line.rstrip()) in known:
                return begin, position, line
            self.false_delimiters_left -= 1
            if self.false_delimiters_left <= 0:
                return begin, position, b""
        return len(raw), len(raw), b""
