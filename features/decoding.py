"""Transfer encodings, charsets and encoded words. Damaged input gives what can be read, never an error."""

import binascii
import re
from encodings.aliases import aliases

_NOT_BASE64 = bytes(c for c in range(256) if not (bytes([c]).isalnum() or c in b"+/"))
_ENCODED_WORD = re.compile(r"=\?([^?\s*]*+)[^?\s]*+\?([BbQq])\?([^?]*+)\?=(?:\s++(?==\?))?")

# Only charsets may be named: Python's other codecs (punycode, zlib) are slow or unsafe on a stranger's bytes.
_CODECS = {name.replace("_", ""): codec for alias, codec in aliases.items() for name in (alias, codec)}
_CODECS = {
    name: codec
    for name, codec in _CODECS.items()
    if not codec.endswith("_codec") and codec not in ("rot_13", "mbcs", "tactis")
}
_CODECS |= {
    "koi8u": "koi8_u",
    "windows874": "cp874",
    "iso88598i": "iso8859_8",
    "xsjis": "cp932",
    "xgbk": "gbk",
}
# Senders name a small charset and use its superset; mail readers follow the WHATWG Encoding Standard here.
_SUPERSETS = {
    "ascii": "utf_8",
    "latin_1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "big5": "cp950",
}
_CODECS = {name: _SUPERSETS.get(codec, codec) for name, codec in _CODECS.items()}


def to_text(data: bytes, charset: str) -> str:
    """An unknown charset is read as UTF-8."""
    codec = _CODECS.get(charset.lower().replace("-", "").replace("_", ""), "utf_8")
    text = data.decode(codec, "replace")
    # UTF-7 alone can yield lone surrogates, which no later step could encode.
    return text.encode(errors="replace").decode() if codec == "utf_7" else text


def undo_transfer(body: bytes, encoding: str) -> bytes:
    if encoding.startswith("base64"):
        # A mailing list may append a plain footer, which starts with a rule of dashes or underscores.
        return _base64(body.partition(b"\n--")[0].partition(b"\n__")[0])
    if encoding.startswith("quoted-printable"):
        return binascii.a2b_qp(body)
    return body


def decode_words(value: str) -> str:
    """A header value with its RFC 2047 encoded words decoded."""
    return _ENCODED_WORD.sub(_word, value) if "=?" in value else value


def _word(match: re.Match[str]) -> str:
    charset, encoding, text = match.groups()
    data = _base64(text.encode()) if encoding in "Bb" else binascii.a2b_qp(text.encode(), header=True)
    return to_text(data, charset)


def _base64(data: bytes) -> bytes:
    """RFC 2045 section 6.8: foreign characters are skipped, and padding ends the data."""
    data = data.partition(b"=")[0].translate(None, _NOT_BASE64)
    return binascii.a2b_base64((data[:-1] if len(data) % 4 == 1 else data) + b"==")
