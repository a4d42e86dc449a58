"""Undo transfer encodings, charsets and encoded words. Damaged input gives what can be read, never an error.

Charset labels mean what the WHATWG Encoding Standard says, as in mail programs. A message cannot name any
other Python codec: some of those raise, are slow, or would show the filter other text than the reader sees.
"""

import binascii
import codecs
import re
from functools import lru_cache
from itertools import groupby

import webencodings

_NOT_BASE64 = bytes(c for c in range(256) if not (bytes([c]).isalnum() or c in b"+/"))
_ENCODED_WORD = re.compile(r"=\?([^?\s*]*+)[^?\s]*+\?([BbQq])\?([^?]*+)\?=")
_ADJACENT_WORDS = re.compile(r"(?>=\?[^?\s]*+\?[BbQq]\?[^?]*+\?=(?:\s++(?==\?))?)++")

MAIL_CHARSETS = {
    **{name: name for name in "utf-7 iso-2022-kr hz-gb-2312 latin-1 cp437 cp850 cp932 cp949 cp950".split()},
    "unicode-1-1-utf-7": "utf-7",
    "cp936": "gb18030",
    "gbk": "gb18030",  # The standard decodes GBK as GB18030, and webencodings does not.
    # Python's own codec for ISO-2022-JP-2 raises RuntimeError on some escape sequences.
    **dict.fromkeys(["iso-2022-jp", "iso-2022-jp-1", "iso-2022-jp-2"], "iso2022_jp_ext"),
}
"""The Python codec for each charset that mail uses and the standard lacks."""


def to_text(data: bytes, charset: str) -> str:
    """Decode text. A missing or unknown charset is read as UTF-8."""
    text: str
    text, encoding = webencodings.decode(data, _encoding(charset[:40]))
    # UTF-7 alone can yield lone surrogates, which no later step could encode.
    return text.encode(errors="replace").decode() if encoding.name == "utf-7" else text


def undo_transfer(body: bytes, encoding: str) -> bytes:
    """Decode a body. `encoding` is its Content-Transfer-Encoding, in lower case."""
    if encoding.startswith("base64"):
        # A mailing list may append a plain footer, which starts with a rule of dashes or underscores.
        return _base64(body.partition(b"\n--")[0].partition(b"\n__")[0])
    if encoding.startswith("quoted-printable"):
        return binascii.a2b_qp(body)
    return body


def base64_ending(text: bytes) -> bytes:
    """Decode the end of a base64 body, which was cut at an arbitrary place."""
    data = text.translate(None, _NOT_BASE64)
    return _base64(data[(len(data) + text[-80:].count(b"=")) % 4 :])


def decode_words(value: str) -> str:
    """A header value with its RFC 2047 encoded words decoded."""
    return _ADJACENT_WORDS.sub(_adjacent_words, value) if "=?" in value else value


@lru_cache(maxsize=256)
def _encoding(label: str) -> webencodings.Encoding:
    label = label.strip().lower()
    standard = webencodings.lookup(label) or webencodings.lookup(label.replace("_", "-")) or webencodings.UTF8
    if codec := MAIL_CHARSETS.get(label) or MAIL_CHARSETS.get(standard.name):
        return webencodings.Encoding(codec, codecs.lookup(codec))
    # Browsers show nothing of a text in the "replacement" encoding, which would hide it from the filter.
    return webencodings.UTF8 if standard.name == "replacement" else standard


def _adjacent_words(match: re.Match[str]) -> str:
    """Words in one charset are decoded together, because senders split characters between them."""
    runs = groupby(_ENCODED_WORD.findall(match[0]), key=lambda word: word[0].lower())
    return "".join(to_text(b"".join(_word(*word[1:]) for word in run), charset) for charset, run in runs)


def _word(encoding: str, text: str) -> bytes:
    return _base64(text.encode()) if encoding in "Bb" else binascii.a2b_qp(text.encode(), header=True)


def _base64(data: bytes) -> bytes:
    """RFC 2045 section 6.8: foreign characters are skipped, and padding ends the data."""
    data = data.partition(b"=")[0].translate(None, _NOT_BASE64)
    return binascii.a2b_base64((data[:-1] if len(data) % 4 == 1 else data) + b"==")
