"""Sign the site's own mail with DKIM (RFC 6376), in relaxed form.

Keys are PEM files named DOMAIN.SELECTOR.key, in one folder. Every key of the domain in From signs, so a
new key can run beside an old one. A subdomain with no key of its own is signed with its parent's.
"""

import base64
import os
import re
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hamgate.daemon.checks.canonical import Canonical, signed_bytes
from hamgate.daemon.checks.dkim_keys import MIN_RSA_BITS, key_name, signing_arguments
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import ascii_domain, domain_of, with_parents
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import Stamp, stamp_of
from hamgate.features.headers import mailboxes, unfold

KEY_FILE = re.compile(r"([a-z\d_-]+(?:\.[a-z\d_-]+)+)\.([a-z\d_-]+)\.key", re.I | re.A)
# These are signed once more than they occur, so that no copy can be added later (section 5.4).
_SEALED = b"from to cc subject reply-to mime-version content-type content-transfer-encoding".split()
# The mail server may add Date and Message-ID after us.
_SIGNED = b"""date message-id sender in-reply-to references auto-submitted list-id list-post list-unsubscribe
    list-unsubscribe-post""".split()
_MAX_COPIES = 10


class KeyFile(NamedTuple):
    """A private key on disk."""

    domain: str
    selector: str
    path: Path
    stamp: Stamp

    @property
    def dns_name(self) -> str:
        return key_name(self.selector, self.domain)


class PrivateKey(NamedTuple):
    """A key that is fit to sign with."""

    algorithm: str
    key: Any


def key_folder(settings: Settings) -> Path:
    return settings.outgoing.dkim_keys or settings.state_dir / "dkim"


def find_keys(folder: Path) -> dict[str, list[KeyFile]]:
    """The keys of each domain. A folder that does not exist has none."""
    keys: dict[str, list[KeyFile]] = {}
    try:
        for name in sorted(os.listdir(folder)):
            if parts := KEY_FILE.fullmatch(name):
                file = KeyFile(parts[1].lower(), parts[2], folder / name, stamp_of(folder / name))
                keys.setdefault(file.domain, []).append(file)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise HamgateError(f"cannot read the DKIM keys in {folder}: {error.strerror}") from None
    return keys


def read_key(path: Path) -> PrivateKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        key = load_pem_private_key(path.read_bytes(), None)
    except OSError as error:
        raise HamgateError(f"cannot read the DKIM key {path}: {error.strerror}") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise HamgateError(f"{path} is not a private key in PEM form without a password") from None
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return PrivateKey("ed25519", key)
    if isinstance(key, rsa.RSAPrivateKey) and key.key_size >= MIN_RSA_BITS:
        return PrivateKey("rsa", key)
    raise HamgateError(f"{path} is neither an Ed25519 key nor an RSA key of at least {MIN_RSA_BITS} bits")


def signature_fields(raw: bytes, keys: dict[str, list[KeyFile]]) -> str:
    """The DKIM-Signature fields to put on top of a message, or "" if there is no key for its author."""
    if not keys:
        return ""
    message = Canonical(raw)
    authors = [
        address for field in message.fields.get(b"from", [])[:2]
        for _, address in mailboxes(unfold(field).partition(":")[2].strip()[:2000])
    ]  # fmt: skip
    if len(authors) != 1 or message.is_too_large:
        return ""
    domains = with_parents(ascii_domain(domain_of(authors[0])))
    files = next(filter(None, map(keys.get, domains)), [])
    return "".join(_signature_field(message, file) for file in files)


def signed(raw: bytes, settings: Settings) -> bytes:
    """A message of hamgate's own with its signatures on top. It raises HamgateError for an unusable key."""
    return signature_fields(raw, find_keys(key_folder(settings))).encode() + raw


@lru_cache(maxsize=1024)
def _loaded(path: Path, stamp: Stamp) -> PrivateKey:
    """The stamp is there so that a file that has changed is read again."""
    return read_key(path)


def _signature_field(message: Canonical, file: KeyFile) -> str:
    algorithm, key = _loaded(file.path, file.stamp)
    names = [name for name in _SEALED + _SIGNED for _ in message.fields.get(name, ())[:_MAX_COPIES]] + _SEALED
    listed = ":\r\n\t".join(b":".join(names[start : start + 5]).decode() for start in range(0, len(names), 5))
    field = (
        f"DKIM-Signature: v=1; a={algorithm}-sha256; c=relaxed/relaxed;\r\n"
        f"\td={file.domain}; s={file.selector}; t={int(time.time())};\r\n\th={listed};\r\n"
        f"\tbh={base64.b64encode(message.body_hash(True)[0]).decode()};\r\n\tb="
    )
    data = signed_bytes([*message.select(names), field.encode()], True)
    value = base64.b64encode(key.sign(*signing_arguments(algorithm, data))).decode()
    return field + "\r\n\t".join(value[start : start + 72] for start in range(0, len(value), 72)) + "\r\n"
