"""The machine that handed a message to the site: its address, its name in DNS and its greeting."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.resolver import Kind
from hamgate.features.domains import is_address

Address = IPv4Address | IPv6Address

_MAX_NAMES = 3
# Python's is_private would also take in the ranges for documentation.
_PRIVATE = tuple(
    map(
        ip_network,
        "127.0.0.1 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 169.254.0.0/16 ::1 fc00::/7 fe80::/10".split(),
    )
)
_DYNAMIC = re.compile(
    r"(?<![a-z])(?:dyn(?:amic|ip)?|dhcp|[ax]?dsl|pool|ppp(?:oe)?|cable|dial(?:up|in)?|broadband)(?![a-z])"
)
_SERVER = re.compile(r"mail|smtp|mx|mta|static|relay|out")
_NUMBER = re.compile(r"\d{1,3}")


@lru_cache(maxsize=4096)
def parse_address(text: str) -> Address | None:
    """None if the text is no IP address. An IPv4 address in IPv6 form becomes plain IPv4."""
    try:
        address = ip_address(text.lower().strip("[]").removeprefix("ipv6:").partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_within(address: Address | None, networks: Iterable[IPv4Network | IPv6Network]) -> bool:
    return address is not None and any(address in network for network in networks)


@lru_cache(maxsize=4096)
def is_private(address: Address) -> bool:
    return is_within(address, _PRIVATE)


def address_kind(address: Address) -> Kind:
    return "AAAA" if address.version == 6 else "A"


@lru_cache(maxsize=4096)
def reversed_address(address: Address) -> str:
    """The octets or nibbles in reverse order, as DNS lists want them (RFC 5782 section 2)."""
    return address.reverse_pointer.rsplit(".", 2)[0]


def confirmed_names(dns: Lookups, client: Address, limit: int) -> list[str] | None:
    """The client's names that lead back to its address, or None if a failure leaves that open."""
    if (names := dns.get(_pointer(client), "PTR")) is None:
        return None
    answers = dns.get_all(names[:limit], address_kind(client))
    confirmed = [
        name for name, found in zip(names, answers, strict=False) if client in map(parse_address, found or ())
    ]
    return None if not confirmed and None in answers else confirmed


def check_name(dns: Lookups, client: Address, verified_name: str) -> str:
    """The value for `Findings.reverse_dns`. A name that the mail server has verified needs no look-up."""
    names = (
        [verified_name.lower()] if "." in verified_name.strip(".") and not is_address(verified_name) else None
    )
    if (names := names or confirmed_names(dns, client, _MAX_NAMES)) is None:
        return ""
    if not names:
        return "unconfirmed" if dns.get(_pointer(client), "PTR") else "none"
    return "dynamic" if _looks_dynamic(names[0], client) else "pass"


def check_helo(helo: str, own_names: frozenset[str]) -> str:
    """The value for `Findings.helo`."""
    if not (helo := helo.lower().rstrip(".")):
        return ""
    if is_address(helo):
        return "address"
    return "unqualified" if "." not in helo else "ours" if helo in own_names else "pass"


def _pointer(client: Address) -> str:
    return reversed_address(client) + (".ip6.arpa" if client.version == 6 else ".in-addr.arpa")


@lru_cache(maxsize=4096)
def _looks_dynamic(name: str, client: Address) -> bool:
    """Bulk senders number their servers too, so a number alone is not enough."""
    host = name.rsplit(".", 2)[0]
    if not (numbers := set(map(int, _NUMBER.findall(host)))) or _SERVER.search(host):
        return False
    return bool(_DYNAMIC.search(host)) or numbers >= set(client.packed)
