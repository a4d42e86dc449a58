"""What can be told of a domain from its name alone."""

import re
from functools import lru_cache


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FREE_MAIL = names(
    """126 163 aol foxmail gmail gmx googlemail hotmail icloud laposte libero live mail mailbox me msn naver
    outlook proton protonmail qq rambler rediffmail seznam sina sohu tutanota web yahoo yandex yeah ymail"""
)
_CHEAP_ENDINGS = names(
    """autos beauty bid biz boats bond buzz cam cf cfd click club cyou fun ga gq icu lat loan lol ml mom
    monster online pics pw quest rest sbs site skin space stream tk top website win work xyz"""
)
# Letter pairs that English, other European languages and pinyin seldom have inside a word.
_ODD_PAIR = re.compile(
    r"(?=q[^uia\W]|[bcdfghjkmpvwxz][qx]|[bcfghjkpvwx][jz]|j[bcfghlmprtvwy]|v[bcfghkmnptw]|x[bdfgkmnrvw]"
    r"|z[cdfgkmnprsv]|[fgkp][cv]|[fhkw][gpf](?<!ff)|[a-z]\d++[a-z]++\d)"
)
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{5}")


def is_free_mail(domain: str) -> bool:
    """Whether anyone can have an address at this organisational domain."""
    return domain.partition(".")[0] in _FREE_MAIL


def is_cheap(domain: str) -> bool:
    return domain.rpartition(".")[2] in _CHEAP_ENDINGS


@lru_cache(maxsize=4096)
def looks_random(domain: str) -> bool:
    """Short names are often initials, so they never do."""
    name = domain.partition(".")[0]
    if len(name) < 7 or name.startswith("xn--"):
        return False
    return len(_ODD_PAIR.findall(name)) + bool(_CONSONANTS.search(name)) >= 2
