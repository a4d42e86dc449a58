"""Which organisation a host name belongs to, by the Public Suffix List."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PSLFILE, PublicSuffixList

_ADDRESS = re.compile(r"\[.*|[\d.]+|0x[\da-fx.]+")


@lru_cache(maxsize=4096)
def _organisation(host: str) -> str:
    if host.count(".") < 2 or is_address(host):
        return host
    return _suffixes("xn--" in host).privatesuffix(host) or host


def organisational_domain(host: str) -> str:
    """`example.co.uk` for `Mail.Example.co.uk`. An IP address or a bare suffix is returned as it is."""
    return _organisation(host[-255:].lower().strip("."))


def organisation_of(address: str) -> str:
    """The organisational domain of a mail address."""
    return organisational_domain(address.rpartition("@")[2])


def is_address(host: str) -> bool:
    return _ADDRESS.fullmatch(host) is not None


@cache
def _suffixes(punycode: bool) -> PublicSuffixList:
    """Encoding the list as punycode takes most of its loading time, so that waits until it is needed."""
    with open(PSLFILE, encoding="utf-8") as file:
        rules = [line for line in file.read().split("\n") if line and line[0] != "/"]
    return PublicSuffixList(rules, accept_encoded_idn=punycode)
