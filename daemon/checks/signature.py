"""What the signature fields of DKIM and ARC have in common: their tags, and how one is verified."""

import re

from hamgate.daemon.checks.canonical import Canonical, signed_bytes
from hamgate.daemon.checks.dkim_keys import PublicKey, from_base64, key_name, parse_tags, split_list

_MAX_FIELD = 16 << 10
_ALGORITHMS = {"rsa-sha256": "rsa", "ed25519-sha256": "ed25519"}  # RFC 8301 forbids rsa-sha1.
_NAME = re.compile(r"[a-z\d_][a-z\d_.-]{0,252}")
_NUMBER = re.compile(r"[0-9]{1,18}")
_SIGNATURE_VALUE = re.compile(rb"([:;]\s*+b\s*+=)[^;]*+")
_FORMS = {"simple": False, "relaxed": True}


class Signature:
    """One DKIM-Signature, ARC-Message-Signature or ARC-Seal field."""

    def __init__(self, field: bytes, default_form: str = "simple") -> None:
        self.field = field
        text = field.partition(b":")[2].decode("latin-1")
        self.tags = tags = (len(field) <= _MAX_FIELD and parse_tags(text)) or {}
        self.domain, self.selector = _name(tags.get("d", "")), _name(tags.get("s", ""))
        """Both are empty unless they are valid, so they are safe to put in a header."""
        self.key_name = key_name(self.selector, self.domain)
        self.names = split_list(tags.get("h", ""))
        """The names of the signed fields."""
        header_form, _, body_form = tags.get("c", default_form).lower().partition("/")
        self._relaxed_header, self.relaxed_body = _FORMS.get(header_form), _FORMS.get(body_form or "simple")
        self.is_well_formed = bool(
            self.domain
            and self.selector
            and tags.get("b")
            and tags.get("a", "").lower() in _ALGORITHMS
            and None not in (self._relaxed_header, self.relaxed_body)
            and all(_NUMBER.fullmatch(tags[name]) for name in "txl" if name in tags)
        )

    def covers_whole_body(self, message: Canonical) -> bool:
        """Anyone can add text below a part that l= has limited (RFC 6376 section 8.2)."""
        return "l" not in self.tags or int(self.tags["l"]) == message.body_hash(bool(self.relaxed_body))[1]

    def verifies_message(self, key: PublicKey, message: Canonical) -> bool:
        if from_base64(self.tags.get("bh", "")) != message.body_hash(bool(self.relaxed_body))[0]:
            return False
        return self.verifies_fields(key, message.select([name.encode() for name in self.names]))

    def verifies_fields(self, key: PublicKey, fields: list[bytes]) -> bool:
        unsigned = _SIGNATURE_VALUE.sub(rb"\1", self.field, count=1)
        data = signed_bytes([*fields, unsigned], bool(self._relaxed_header))
        is_right_kind = key.algorithm == _ALGORITHMS[self.tags["a"].lower()]
        return is_right_kind and key.verifies(from_base64(self.tags["b"]), data)


def _name(text: str) -> str:
    text = text.lower().removesuffix(".")
    return text if _NAME.fullmatch(text) else ""
