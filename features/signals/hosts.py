"""Sort hosts into kinds, by the public lists and by what can be told from a name alone."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from hamgate.features.domains import is_address, organisational_domain
from hamgate.features.known import (
    is_free_mail,
    is_popular,
    is_rented,
    is_shared,
    is_shortener,
    is_well_known,
)

Kind = Literal["private", "address", "shortener", "rented", "shared", "known", "cheap", "random", "unknown"]

_CHEAP_ENDINGS = frozenset(
    """autos beauty bid boats bond buzz cam cf cfd click club cyou fun ga gq hair icu lat loan lol makeup
    ml mom monster online pics pw quest rest sbs site skin space stream tk top website win work xyz
    biz.id my.id web.id""".split()
)
# The lists have these as shorteners or rented names, but each leads only to one service or its customers.
_ONE_SERVICE = (".amzn.to", ".awstrack.me", ".lnkd.in", ".myshopify.com", ".wp.me", ".youtu.be")
_PRIVATE = re.compile(r"(?:10|127|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]++|[^.\d\[][^.]*+|[^\[]++\[.*+")
# Several letters that spell one sound in Polish, Hungarian, German, Dutch or English.
_ONE_SOUND = re.compile(r"szcz|t?sch|[cdrs]z|[cz]s|[cpst]h|ck|ij|ght|pf|tz|ng")
# Letter pairs that English, other European languages and pinyin seldom have inside a word.
_ODD_PAIR = re.compile(
    r"(?=q[^uia\W]|[bcdfghjkmpvwxz][qx]|[bcfghjkpvwx][jz]|j[bcfghlmprtvwy]|v[bcfghkmnptw]|x[bdfgkmnrvw]"
    r"|z[cdfgkmnprsv]|[fgkp][cv]|[fhkw][gpf](?<!ff)|[a-z]\d++[a-z]++\d)"
)
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{5}")


class Host(NamedTuple):
    """A host in a link or an address."""

    domain: str
    """Its organisational domain."""
    kind: Kind


@lru_cache(maxsize=8192)
def read_host(host: str) -> Host:
    domain = organisational_domain(host)
    return Host(domain, _kind(host, domain))


def looks_random(name: str) -> bool:
    """Whether a label looks like letters drawn at random. Short ones are often initials, so they never do."""
    return len(name) > 6 and not name.startswith("xn--") and oddities(name) > 1


def oddities(name: str) -> int:
    """How many runs of letters a label has that could hardly be spoken."""
    sounds = _ONE_SOUND.sub("L", name)
    return len(_ODD_PAIR.findall(sounds)) + bool(_CONSONANTS.search(sounds.lower()))


def _kind(host: str, domain: str) -> Kind:
    if _PRIVATE.fullmatch(host):
        return "private"
    if is_address(host):
        return "address"
    if f".{host}".endswith(_ONE_SERVICE):
        return "shared"
    if is_shortener(host):
        return "shortener"
    if is_rented(host):
        return "rented"
    if is_shared(host) or (is_free_mail(domain) and is_popular(domain)):
        return "shared"
    if is_well_known(domain):
        return "known"
    if looks_random(domain.partition(".")[0]):
        return "random"
    return "cheap" if domain.partition(".")[2] in _CHEAP_ENDINGS else "unknown"
