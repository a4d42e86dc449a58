"""The DNS lists that hamgate knows by name: their zones, and what each of their answers means.

Weights are log odds. An answer that is not named here counts for nothing.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hamgate.daemon.config.checks import DnsList
from hamgate.features.findings import Listing

_ANY = -1
_KEYED_ZONE = re.compile(r"^[^.]++\.(?=.*\.dq\.spamhaus\.net$)")


class Zone(NamedTuple):
    """One list, ready to be asked."""

    name: str
    """What is shown and logged. Unlike `zone`, it never holds an access key."""
    zone: str
    of: str
    meanings: Mapping[int, tuple[str, float]]
    """What the last number of an answer says, and its weight. `_ANY` stands for every number."""
    is_bitmask: bool = False
    """Whether the numbers are bits. The lowest bit then marks an error."""

    def is_error(self, answer: str) -> bool:
        """Lists answer within 127.0.0.0/8, never with 127.0.0.1, and mark errors with 127.255 or 255."""
        last = int(answer.rpartition(".")[2])
        if not answer.startswith("127.") or answer.startswith("127.255.") or answer == "127.0.0.1":
            return True
        return bool(last & 1) if self.is_bitmask else last == 255

    def listing(self, answer: str) -> Listing | None:
        last = int(answer.rpartition(".")[2])
        if self.is_bitmask:
            found = [meaning for bit, meaning in self.meanings.items() if last & bit]
        else:
            found = [meaning for code, meaning in self.meanings.items() if code in (last, _ANY)]
        if not found:
            return None
        what, weight = max(found, key=lambda meaning: meaning[1])
        subject = "The sending machine" if self.of == "client" else "A domain of the sender or of a link"
        return Listing(f"DNS_LIST:{self.name}", f"{subject} is listed by {self.name}{what}", weight)


_EXPLOITED, _HOME = (" as taken over", 4.0), (" as a home connection", 2.5)
_PHISHING, _MALWARE, _ABUSED = (" for phishing", 6.0), (" for malware", 6.0), (" as abused", 2.0)
_ZONES = (
    Zone("spamhaus-zen", "zen.spamhaus.org", "client", {
        2: (" as a source of spam", 4.0), 3: (" as a source of spam", 3.5),
        **dict.fromkeys(range(4, 8), _EXPLOITED), 9: (" as a hijacked network", 6.0), 10: _HOME, 11: _HOME,
    }),
    Zone("spamhaus-dbl", "dbl.spamhaus.org", "domain", {
        2: (" for spam", 4.5), 4: _PHISHING, 5: _MALWARE, 6: _MALWARE,
        **dict.fromkeys((102, 104, 105, 106), _ABUSED),
    }),
    Zone("surbl", "multi.surbl.org", "domain", {
        8: _PHISHING, 16: _MALWARE, 64: (" for spam", 3.5), 128: _ABUSED,
    }, is_bitmask=True),
    Zone("uribl", "multi.uribl.com", "domain", {
        2: (" for spam", 4.0), 4: (" for bulk mail", 0.7),
    }, is_bitmask=True),
    Zone("dnswl", "list.dnswl.org", "client", {
        1: (" with low trust", -0.3), 2: (" with medium trust", -1.0), 3: (" with high trust", -2.0),
    }),
    Zone("mailspike", "rep.mailspike.net", "client", {
        10: (" with the worst reputation", 2.5), 11: (" with a very bad reputation", 1.7),
        12: (" with a bad reputation", 1.0), 19: (" with a very good reputation", -0.3),
        20: (" with the best reputation", -0.7),
    }),
)  # fmt: skip
PRESET_ZONES = {zone.name: zone for zone in _ZONES}


def zone_of(entry: DnsList) -> Zone:
    if entry.zone:
        return Zone(_KEYED_ZONE.sub("", entry.zone), entry.zone, entry.of, {_ANY: ("", entry.weight)})
    preset = PRESET_ZONES[entry.preset or ""]
    if entry.key:  # Spamhaus's Data Query Service.
        return preset._replace(zone=f"{entry.key}.{preset.zone.partition('.')[0]}.dq.spamhaus.net")
    return preset
