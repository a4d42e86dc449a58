"""The syntax of an SPF record (RFC 7208 section 12). A record is parsed once and then cached."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple

MACRO = re.compile(r"%(?:\{([slodiphv])(0*+[1-9]\d{0,2})?(r?)([.+,/_=-]*+)\}|[%_-])", re.I)

_MAX_MACROS = 20  # The RFC sets no limit, and each macro costs time.
_QUALIFIERS = {"": "pass", "+": "pass", "-": "fail", "~": "softfail", "?": "neutral"}
_MODIFIER = re.compile(r"([a-z][\w.-]*+)=(.*)", re.I)
_MECHANISM = re.compile(
    r"([+~?-]?)(all|include|a|mx|ptr|ip4|ip6|exists)(?::(.*?))??"
    r"(?:/(0|[1-9]\d{0,2}))?(?://(0|[1-9]\d{0,2}))?",
    re.I,
)
_TOP_LABEL = re.compile(r"(?!\d++$)[a-z\d](?:[a-z\d-]*[a-z\d])?", re.I)


class Mechanism(NamedTuple):
    """One term of a record, and the result that it gives if it matches."""

    name: str
    result: str
    domain: str = ""
    """It may hold macros. It is empty where the record's own domain is meant."""
    host_bits: tuple[int, int] = (0, 0)
    """How many low bits of an IPv4 and of an IPv6 address are ignored."""
    network: int = 0
    """For ip4 and ip6, the address without those bits."""


class Record(NamedTuple):
    """A valid SPF record."""

    mechanisms: tuple[Mechanism, ...]
    redirect: str


def is_record(text: str) -> bool:
    return text[:7].lower() in ("v=spf1", "v=spf1 ")


@lru_cache(maxsize=1024)
def parse(text: str) -> Record | None:
    """None if there is a syntax error anywhere in the record (section 4.6)."""
    if not (text.isascii() and text.isprintable()):
        return None
    mechanisms: list[Mechanism] = []
    modifiers: dict[str, str] = {}
    try:
        for term in text.split()[1:]:
            if not (modifier := _MODIFIER.fullmatch(term)):
                mechanisms.append(_mechanism(term))
            elif (name := modifier[1].lower()) not in ("redirect", "exp"):
                _without_macros(modifier[2])
            elif name in modifiers:
                return None
            else:
                modifiers[name] = _domain(modifier[2])
    except ValueError:
        return None
    return Record(tuple(mechanisms), modifiers.get("redirect", ""))


def _mechanism(term: str) -> Mechanism:
    if not (match := _MECHANISM.fullmatch(term)):
        raise ValueError(term)
    qualifier, name, argument, prefix, prefix6 = match.groups()
    name, result = name.lower(), _QUALIFIERS[qualifier]
    if name in ("a", "mx"):
        bits = _host_bits(prefix, 32), _host_bits(prefix6, 128)
        return Mechanism(name, result, "" if argument is None else _domain(argument), bits)
    if name in ("ip4", "ip6") and argument and not prefix6 and "%" not in argument:
        address = ipaddress.IPv4Address(argument) if name == "ip4" else ipaddress.IPv6Address(argument)
        ignored = _host_bits(prefix, address.max_prefixlen)
        return Mechanism(name, result, "", (ignored, ignored), int(address) >> ignored)
    if not prefix and not prefix6:
        if name in ("all", "ptr") and argument is None:
            return Mechanism(name, result)
        if name in ("include", "exists", "ptr") and argument:
            return Mechanism(name, result, _domain(argument))
    raise ValueError(term)


def _host_bits(prefix: str | None, size: int) -> int:
    if (bits := size - int(prefix or size)) < 0:
        raise ValueError(prefix)
    return bits


def _domain(text: str) -> str:
    """A domain must end in a macro or in a top-level label."""
    plain = _without_macros(text)
    if plain.count("\0") > _MAX_MACROS:
        raise ValueError(text)
    _, dot, last = plain.removesuffix(".").rpartition(".")
    if not plain.endswith("\0") and not (dot and _TOP_LABEL.fullmatch(last)):
        raise ValueError(text)
    return text


def _without_macros(text: str) -> str:
    plain = MACRO.sub("\0", text)
    if "%" in plain:
        raise ValueError(text)
    return plain
