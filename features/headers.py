"""A block of header fields, and the addresses and parameters in their values.

As in Postfix, the block ends at the first line that is neither a field nor a continuation. A huge block
is trimmed so that padding cannot push out the fields that are scored; trimming twice changes nothing.
"""

import re
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from hamgate.features.decoding import decode_words, to_text

Fields = dict[str, list[str]]
"""Unfolded, undecoded values by lower-case name, topmost first."""

MAX_VALUE = 2000
_MAX_BLOCK = 160_000
_MAX_UNSCORED = 32_000

SENDER_FIELDS = frozenset(
    """from sender reply-to to cc subject date message-id in-reply-to references mime-version content-type
    content-transfer-encoding content-disposition content-language x-mailer user-agent x-mimeole organization
    x-priority x-msmail-priority importance precedence list-id list-unsubscribe list-unsubscribe-post
    list-post feedback-id auto-submitted thread-index disposition-notification-to errors-to
    dkim-signature""".split()
)
"""The only fields that are scored. Trace fields, mailbox fields and the marks of filters are not here."""

_BLOCK = re.compile(rb"(?>(?:(?!--)[!-9;-~]++[ \t]*+:|[ \t]|>?From )[^\n]*+\n?)*+")
_FOLD = re.compile(r"\n[ \t]++")
_KEPT = re.compile(rf"\n({'|'.join(sorted(SENDER_FIELDS))}|authentication-results)[ \t]*+:", re.I | re.A)
_PARAMETER = re.compile(r';\s*+([\w-]++)(\*\d*+\*?)?\s*+=\s*+(?:"((?>[^"\\]++|\\.?)*+)"?|([^;\s]*+))')
_QUOTED_PAIR = re.compile(r"\\(.)")
_COMMENT_TOKEN = re.compile(r'\\.?|[()"]|[^()"\\]++')
_SIMPLE_MAILBOX = re.compile(r'(?:"([^"\\]*+)"|([^"<>(),@\\]*+))\s*+<([^\s<>"(),@]++@[^\s<>"(),@]++)>')
_ADDRESS_TOKEN = re.compile(
    r'"(?>[^"\\]|\\.)*+"|\((?>[^()\\]|\\.|\([^()]*+\))*+\)|<[^<>]*+>|[^\s"(<,;:]++|[,;:]'
)


def block_end(raw: bytes, start: int, limit: int) -> int:
    """Where the header that begins at `start` ends. At most `limit` bytes are read."""
    match = _BLOCK.match(raw, start, start + limit)
    return match.end() if match else start


def unfold(block: bytes) -> str:
    """The block as text, with one field on each line."""
    text = _FOLD.sub(" ", block.replace(b"\r", b"").decode("utf-8", "replace"))
    return text if len(text) <= _MAX_BLOCK else _trim(text)


def split_fields(unfolded: str) -> Fields:
    fields: Fields = {}
    for line in unfolded.split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            value = value.strip() if len(value) <= MAX_VALUE else value.lstrip()[:MAX_VALUE].rstrip()
            if (name := name.rstrip().lower()) in fields:
                fields[name].append(value)
            else:
                fields[name] = [value]
    return fields


def first(fields: Fields, name: str) -> str:
    """The topmost value of a field, or ""."""
    return fields[name][0] if name in fields else ""


@lru_cache(maxsize=256)
def parameter(value: str, name: str) -> str:
    """A MIME parameter, with quoting and RFC 2231 continuations and charsets undone."""
    pieces: dict[int, tuple[str, bool]] = {}
    plain = ""
    for key, star, quoted, bare in _PARAMETER.findall(value):
        if key.lower() == name:
            text = _QUOTED_PAIR.sub(r"\1", quoted) if "\\" in quoted else quoted or bare
            if star:
                pieces.setdefault(int(star.strip("*")[-6:] or 0), (text, star.endswith("*")))
            else:
                plain = plain or text
    return _joined([pieces[number] for number in sorted(pieces)]) if pieces else plain


def without_comments(value: str) -> str:
    """A structured value without its comments, which may nest (RFC 5322 section 3.2.2)."""
    if "(" not in value:
        return value
    kept, depth, quoted = [], 0, False
    for token in _COMMENT_TOKEN.findall(value):
        if not quoted and (token == "(" or depth):
            depth += (token == "(") - (token == ")")
        else:
            quoted ^= token == '"'
            kept.append(token)
    return "".join(kept).strip()


def mailboxes(value: str) -> list[tuple[str, str]]:
    """The display name and lower-case address of each mailbox. An entry with no address is left out."""
    if simple := _SIMPLE_MAILBOX.fullmatch(value):
        return [(decode_words(simple[1] or simple[2] or "").strip(), simple[3].lower())]
    found: list[tuple[str, str]] = []
    words: list[str] = []
    angled: list[str] = []
    comment = ""
    for token in (*_ADDRESS_TOKEN.findall(value), ","):
        if token[0] == "<":
            angled.append(token[1:-1].strip())
        elif token[0] == "(":
            comment = token[1:-1]
        elif token not in ",;:":
            words.append(token)
        elif angled or any("@" in word and word[0] != '"' for word in words):
            addresses = angled or [word for word in words if "@" in word and word[0] != '"']
            name = " ".join(word.strip('"') for word in words) if angled else comment
            found += [(decode_words(name), a.lower()) for a in addresses if "@" in a[1:-1]]
            words, angled, comment = [], [], ""
        elif token == ":":  # What came before it names a group.
            words = []
    return found


def _joined(pieces: list[tuple[str, bool]]) -> str:
    """The text of a parameter's pieces. Each comes with whether it is percent-encoded."""
    charset, (start, encoded) = "", pieces[0]
    if encoded and start.count("'") >= 2:
        charset, _, start = start.split("'", 2)
    pieces = [(start, encoded), *pieces[1:]]
    return to_text(b"".join(unquote_to_bytes(x) if coded else x.encode() for x, coded in pieces), charset)


def _trim(text: str) -> str:
    """The first fields, and the first two of each later one that is scored."""
    head = text[: text.rfind("\n", 0, _MAX_UNSCORED) + 1]
    rest = "\n" + text[len(head) :] + "\n"
    seen: dict[str, int] = {}
    lines = []
    for match, _ in zip(_KEPT.finditer(rest), range(20_000), strict=False):
        name = match[1].lower()
        seen[name] = seen.get(name, 0) + 1
        if seen[name] <= (2 if name in ("from", "dkim-signature", "authentication-results") else 1):
            value = rest[match.end() : rest.index("\n", match.end())]
            lines.append(f"{match[1]}: {value.lstrip()[:MAX_VALUE]}\n")
    return head + "".join(lines)
