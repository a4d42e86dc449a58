"""Make a corpus into well-run mail of today: signed by its authors' domains, with SPF and DMARC in DNS."""

import re
from collections.abc import Iterable
from pathlib import Path

from benchmarks.peers.processes import CLIENT_NETWORK
from hamgate.daemon.admin.setup.dkim import set_up
from hamgate.daemon.checks.signing import find_keys, signature_fields
from hamgate.daemon.config.settings import Settings
from hamgate.features import parse
from tests.support.unbound import txt

_DOMAIN = re.compile(r"(?:[a-z\d][a-z\d-]{0,50}\.){1,5}[a-z]{2,10}")
_FROM = re.compile(rb"(?im)^from:.*\n(?:[ \t].*\n)*")


class Senders:
    """One 2048-bit RSA key, which every domain publishes, and the DNS records of the mail signed so far."""

    def __init__(self, folder: Path) -> None:
        (record,) = set_up(Settings(state_dir=folder), "example.com", "mail")
        self.keys = folder / "dkim"
        """The folder of the site's own key, example.com.mail.key."""
        self.records: dict[str, str] = {"spf.mailer.example": txt("v=spf1 ip4:198.18.0.0/16 -all")}
        self._key_record = txt(record.value)

    def signed(self, messages: Iterable[bytes]) -> list[bytes]:
        """Leave out the few messages that have no single author at a valid domain."""
        (key,), signed = find_keys(self.keys)["example.com"], []
        for raw in messages:
            domain = parse(raw).from_address.rpartition("@")[2]
            keys = {domain: [key._replace(domain=domain, selector="bulk")]}
            if _DOMAIN.fullmatch(domain) and (field := signature_fields(raw, keys)):
                signed.append(field.encode() + raw)
                self.records |= {
                    domain: txt(f"v=spf1 ip4:{CLIENT_NETWORK}.0/24 include:spf.mailer.example -all"),
                    f"mx.{domain}": f"A {CLIENT_NETWORK}.2",
                    f"_dmarc.{domain}": txt("v=DMARC1; p=quarantine"),
                    f"bulk._domainkey.{domain}": self._key_record,
                }
        return signed


def as_outgoing(messages: Iterable[bytes]) -> list[bytes]:
    return [_FROM.sub(b"From: Ann <ann@example.com>\r\n", raw, count=1) for raw in messages]
