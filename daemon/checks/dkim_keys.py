"""Tag lists (RFC 6376 section 3.2), and the public keys that DKIM and ARC signers publish with them.

A key is parsed once and then cached. One that is weak, or that would be slow to use, is refused.
"""

import binascii
import hashlib
from functools import lru_cache
from typing import Any, NamedTuple

MIN_RSA_BITS, _MAX_RSA_BITS, _MAX_EXPONENT = 1024, 8192, 1 << 32  # RFC 8301 sets the minimum.


def parse_tags(text: str) -> dict[str, str] | None:
    """None if the list is malformed or repeats a tag."""
    tags: dict[str, str] = {}
    for item in text.strip().removesuffix(";").split(";"):
        name, equals, value = item.partition("=")
        name = name.strip()
        if not (equals and name.isidentifier() and name[0] != "_") or name in tags:
            return None
        tags[name] = value.strip()
    return tags


def split_list(value: str) -> list[str]:
    """The items of a tag's value that colons separate, in lower case."""
    return "".join(value.split()).lower().split(":")


def from_base64(value: str) -> bytes:
    """Empty if the value is malformed."""
    try:
        return binascii.a2b_base64("".join(value.split()), strict_mode=True)
    except ValueError:
        return b""


def signing_arguments(algorithm: str, data: bytes) -> tuple[Any, ...]:
    """What `cryptography` takes to sign the data, or after the signature to verify it."""
    if algorithm == "ed25519":  # It signs the hash and not the data (RFC 8463 section 3).
        return (hashlib.sha256(data).digest(),)
    return data, *_rsa_scheme()


class PublicKey(NamedTuple):
    """A usable key from DNS."""

    algorithm: str
    """rsa or ed25519."""
    key: Any
    forbids_subdomains: bool

    def verifies(self, signature: bytes, data: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature

        try:
            self.key.verify(signature, *signing_arguments(self.algorithm, data))
        except InvalidSignature:
            return False
        return True


def key_name(selector: str, domain: str) -> str:
    return f"{selector}._domainkey.{domain}"


def first_key(records: tuple[str, ...]) -> PublicKey | None:
    return next(filter(None, map(_public_key, records[:3])), None)


@lru_cache(maxsize=1024)
def _public_key(record: str) -> PublicKey | None:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
    from cryptography.hazmat.primitives.serialization import load_der_public_key

    tags = parse_tags(record) or {}
    if (
        tags.get("v", "DKIM1") != "DKIM1"
        or "sha256" not in split_list(tags.get("h", "sha256"))
        or {"*", "email"}.isdisjoint(split_list(tags.get("s", "*")))
    ):
        return None
    algorithm, data = tags.get("k", "rsa").lower(), from_base64(tags.get("p", ""))
    strict = "s" in split_list(tags.get("t", ""))
    try:
        if algorithm == "ed25519":
            return PublicKey(algorithm, ed25519.Ed25519PublicKey.from_public_bytes(data), strict)
        key = load_der_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        return None
    if algorithm != "rsa" or not isinstance(key, rsa.RSAPublicKey):
        return None
    if not MIN_RSA_BITS <= key.key_size <= _MAX_RSA_BITS or key.public_numbers().e > _MAX_EXPONENT:
        return None
    return PublicKey(algorithm, key, strict)


@lru_cache(maxsize=1)
def _rsa_scheme() -> tuple[Any, Any]:
    from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
    from cryptography.hazmat.primitives.hashes import SHA256

    return PKCS1v15(), SHA256()
