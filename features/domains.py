"""The hosts that links lead to, and which organisation a host belongs to by the Public Suffix List."""

import re
from functools import cache, lru_cache
from itertools import chain
from urllib.parse import unquote

from publicsuffixlist import PSLFILE, PublicSuffixList

MAX_HOST = 120
"""Of a longer host name in a link, only the end is kept."""

_ADDRESS = re.compile(r"\[.*|[\d.]+|0x[\da-fx.]+")
_RULE = re.compile(r"\n([^/\s]\S*+)")
_AUTHORITY = re.compile(r"\nhttps?:[/\\]{2}([^/?#\\\s|]{1,300})", re.I)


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


def hosts_of(urls: list[str]) -> tuple[str, ...]:
    """The distinct hosts of the web addresses among these URLs, in lower case and in order."""
    authorities = dict.fromkeys(_AUTHORITY.findall("\n" + "\n".join(urls))) if urls else ()
    return tuple(dict.fromkeys(filter(None, map(_host, authorities))))


@lru_cache(maxsize=4096)
def _host(authority: str) -> str:
    host = "".join(unquote(authority.rpartition("@")[2]).lower().replace("|", "").split())
    return (host.partition("]")[0] + "]" if host[:1] == "[" else host.partition(":")[0].rstrip(".,;"))[
        -MAX_HOST:
    ]


def is_public_suffix(name: str) -> bool:
    """Whether domains are registered under this name, as under `com`, `co.uk` and `pages.dev`."""
    return any(not rules.isdisjoint([name, f"*.{name}", f"*.{name.partition('.')[2]}"]) for rules in _rules())


def has_private_suffix(host: str) -> bool:
    """Whether the host is under a domain whose owner hands out names to the public, such as `pages.dev`."""
    suffix = _suffixes(False).publicsuffix(host) or ""
    return "." in suffix and not _rules()[1].isdisjoint([suffix, f"*.{suffix.partition('.')[2]}"])


def is_address(host: str) -> bool:
    """Whether the host is an IP address, in any of the forms that browsers take."""
    return _ADDRESS.fullmatch(host) is not None


@cache
def _suffixes(punycode: bool) -> PublicSuffixList:
    """Encoding the list as punycode takes most of its loading time, so that waits until it is needed."""
    return PublicSuffixList(chain(*_rules()), accept_encoded_idn=punycode)


@cache
def _rules() -> tuple[frozenset[str], frozenset[str]]:
    """The suffixes of the registries, and those that private owners have added."""
    with open(PSLFILE, encoding="utf-8") as file:
        public, _, private = file.read().partition("// ===BEGIN PRIVATE DOMAINS===")
    return frozenset(_RULE.findall(public)), frozenset(_RULE.findall(private))
