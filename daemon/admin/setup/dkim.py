"""Make or take over a DKIM key, and give the DNS record that publishes it.

A key that exists is never replaced. The daemon signs with a new one within a second.
"""

import base64
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from hamgate.daemon.checks.signing import KEY_FILE, KeyFile, PrivateKey, find_keys, key_folder, read_key
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import ascii_domain
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import make_folder, make_state_dir, write_whole

_RSA_BITS = 2048
_MAX_STRING = 255


class Record(NamedTuple):
    """The TXT record for one key."""

    domain: str
    selector: str
    name: str
    value: str
    key_file: str
    created: bool

    @property
    def zone_line(self) -> str:
        """The record as a zone file has it, in strings short enough for DNS."""
        strings = (
            self.value[start : start + _MAX_STRING] for start in range(0, len(self.value), _MAX_STRING)
        )
        return f"{self.name}. IN TXT " + " ".join(f'"{string}"' for string in strings)


def set_up(
    settings: Settings,
    domain: str,
    selector: str | None,
    *,
    use_ed25519: bool = False,
    source: Path | None = None,
) -> list[Record]:
    """The records for a domain's keys, after storing a new key if there is none that fits."""
    domain, folder = ascii_domain(domain.strip().lstrip("@")), key_folder(settings)
    if source and not selector:
        raise HamgateError("give the --selector under which that key is already published")
    existing = find_keys(folder).get(domain, [])
    if selector or use_ed25519 or not existing:
        selector = (selector or ("hamgate-ed25519" if use_ed25519 else "hamgate")).lower()
        existing = [file for file in existing if file.selector.lower() == selector]
    if existing:
        records = [record_of(file) for file in existing]
        if source and records[0].value != _value(read_key(source)):
            raise HamgateError(
                f"{existing[0].path} holds another key; remove it or choose another --selector"
            )
        return records
    parts = KEY_FILE.fullmatch(name := f"{domain}.{selector}.key")
    if not parts or parts[1] != domain:
        raise HamgateError(
            "expected a domain such as example.com, and a selector of letters, digits and hyphens"
        )
    key = read_key(source).key if source else _new_key(use_ed25519)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    make_state_dir(settings.state_dir)
    make_folder(folder)
    write_whole(folder / name, pem)
    return [record_of(KeyFile(domain, parts[2], folder / name, None))._replace(created=True)]


def record_of(file: KeyFile) -> Record:
    return Record(
        file.domain, file.selector, file.dns_name, _value(read_key(file.path)), str(file.path), False
    )


def _new_key(use_ed25519: bool) -> ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey:
    return ed25519.Ed25519PrivateKey.generate() if use_ed25519 else rsa.generate_private_key(65537, _RSA_BITS)


def _value(private: PrivateKey) -> str:
    public = private.key.public_key()
    if private.algorithm == "ed25519":
        data = public.public_bytes_raw()
    else:
        data = public.public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
    return f"v=DKIM1; k={private.algorithm}; p={base64.b64encode(data).decode()}"
