"""What the client's address and greeting say, as found on arrival. DNS lists carry their own weights."""

from collections.abc import Iterator

from hamgate.features.mail import Mail
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "CLIENT_NAMELESS": Signal(1.0, "The sending machine has no name in DNS"),
    "CLIENT_NAME_UNCONFIRMED": Signal(0.4, "The sending machine's name in DNS does not lead back to it"),
    "CLIENT_DYNAMIC": Signal(1.0, "The sending machine is named like a home connection"),
    "HELO_NOT_A_NAME": Signal(0.7, "The sending machine did not greet with a full host name"),
    "HELO_OURS": Signal(2.0, "The sending machine greeted with this site's own name"),
}

_REVERSE_DNS = {
    "none": "CLIENT_NAMELESS",
    "unconfirmed": "CLIENT_NAME_UNCONFIRMED",
    "dynamic": "CLIENT_DYNAMIC",
}
_HELO = {"address": "HELO_NOT_A_NAME", "unqualified": "HELO_NOT_A_NAME", "ours": "HELO_OURS"}


def find(mail: Mail) -> Iterator[str]:
    findings = mail.findings
    if findings.reverse_dns in _REVERSE_DNS:
        yield _REVERSE_DNS[findings.reverse_dns]
    if findings.helo in _HELO:
        yield _HELO[findings.helo]
