"""SPF (RFC 7208): whether a domain allows a machine to send its mail.

The result is one of the RFC's seven words. Explanations (exp=) are never fetched, since nothing shows them.
"""

import re
from urllib.parse import quote

from hamgate.daemon.checks.client import Address, address_kind, confirmed_names, parse_address
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.resolver import Kind
from hamgate.daemon.checks.spf_record import MACRO, Mechanism, is_record, parse

# The limits of section 4.6.4.
_MAX_TERMS, _MAX_VOID, _MAX_HOSTS = 10, 2, 10
_ESCAPES = {"%%": "%", "%_": " ", "%-": "%20"}


class _Stop(Exception):
    """Ends the whole evaluation with temperror or permerror."""


def check(dns: Lookups, client: Address, local_part: str, domain: str, helo: str) -> str:
    """The result for a sender. For a bounce, the domain is the name given in HELO (section 2.4)."""
    if "." not in domain or domain.startswith("["):
        return "none"
    try:
        return _Evaluation(dns, client, local_part or "postmaster", domain, helo).check_host(domain)
    except _Stop as stop:
        return str(stop)


class _Evaluation:
    """The state that all the records of one check share."""

    def __init__(self, dns: Lookups, client: Address, local_part: str, domain: str, helo: str) -> None:
        self._dns, self._client, self._helo = dns, client, helo
        self._local_part, self._sender_domain = local_part, domain
        self._number, self._is_six = int(client), client.version == 6
        self._terms = self._void = 0

    def check_host(self, domain: str) -> str:
        texts = [text for text in self._get(domain, "TXT") if is_record(text)]
        if not texts:
            return "none"
        if len(texts) > 1 or not (record := parse(texts[0])):
            raise _Stop("permerror")
        network_name = "ip6" if self._is_six else "ip4"
        for mechanism in record.mechanisms:
            name = mechanism.name
            if name == network_name:
                if self._number >> mechanism.host_bits[0] == mechanism.network:
                    return mechanism.result
            elif name == "all" or (name not in ("ip4", "ip6") and self._matches(mechanism, domain)):
                return mechanism.result
        return self._check_other(self._target(record.redirect, domain)) if record.redirect else "neutral"

    def _check_other(self, domain: str) -> str:
        if (result := self.check_host(domain)) == "none":
            raise _Stop("permerror")
        return result

    def _matches(self, mechanism: Mechanism, domain: str) -> bool:
        target = self._target(mechanism.domain, domain)
        if mechanism.name == "include":
            return self._check_other(target) == "pass"
        if mechanism.name == "exists":
            return bool(self._get(target, "A"))
        if mechanism.name == "ptr":
            return any(f".{name}".endswith(f".{target}") for name in self._names())
        kind, bits = address_kind(self._client), mechanism.host_bits[self._is_six]
        if mechanism.name == "a":
            return self._holds_client(self._get(target, kind), bits)
        if len(hosts := self._get(target, "MX")) > _MAX_HOSTS:
            raise _Stop("permerror")
        answers = self._dns.get_all(hosts, kind)
        if any(self._holds_client(answer or (), bits) for answer in answers):
            return True
        if None in answers:
            raise _Stop("temperror")
        return False

    def _holds_client(self, addresses: tuple[str, ...], bits: int) -> bool:
        return any(int(parse_address(address) or 0) >> bits == self._number >> bits for address in addresses)

    def _names(self) -> list[str]:
        return confirmed_names(self._dns, self._client, _MAX_HOSTS) or []

    def _get(self, name: str, kind: Kind) -> tuple[str, ...]:
        if (answer := self._dns.get(name, kind)) is None:
            raise _Stop("temperror")
        self._void += not answer
        if self._void > _MAX_VOID:
            raise _Stop("permerror")
        return answer

    def _target(self, spec: str, domain: str) -> str:
        """Count a term that needs DNS, and return the name that it means."""
        self._terms += 1
        if self._terms > _MAX_TERMS:
            raise _Stop("permerror")
        name = MACRO.sub(lambda macro: self._expand(macro, domain), spec) if "%" in spec else spec or domain
        name = name.removesuffix(".")
        return (name[-254:].partition(".")[2] if len(name) > 253 else name).lower()

    def _expand(self, macro: re.Match[str], domain: str) -> str:
        letter, count, reverse, delimiters = macro.groups()
        if not letter:
            return _ESCAPES[macro[0]]
        value = self._value(letter.lower(), domain)[-320:]
        parts = re.split(f"[{re.escape(''.join(sorted(set(delimiters or '.'))))}]", value)
        text = ".".join((parts[::-1] if reverse else parts)[-int(count or 0) :])
        return quote(text, safe="", errors="replace") if letter.isupper() else text

    def _value(self, letter: str, domain: str) -> str:
        if letter == "p":
            names = self._names()
            within = [name for name in names if f".{name}".endswith(f".{domain}")]
            return min(within, key=len) if within else names[0] if names else "unknown"
        return {
            "s": f"{self._local_part}@{self._sender_domain}",
            "l": self._local_part,
            "o": self._sender_domain,
            "d": domain,
            "i": ".".join(f"{self._number:032x}") if self._is_six else str(self._client),
            "v": "ip6" if self._is_six else "in-addr",
            "h": self._helo,
        }[letter]
