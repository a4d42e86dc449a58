"""Where the links in the text and in attachments lead, and whether they say so.

One link gives one finding about its host. The links that a mailing list adds to every post are left out.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from hamgate.features.domains import hosts_of, organisational_domain
from hamgate.features.headers import first
from hamgate.features.known import is_free_mail, is_well_known
from hamgate.features.mail import Mail
from hamgate.features.names import brand_mentioned
from hamgate.features.signals.claims import is_from_us, is_ours, names_its_domain, reader_of
from hamgate.features.signals.hosts import Host, read_host
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "LINK_TO_AUTHOR": Signal(-1.0, "A link leads to the sender's own domain"),
    "LINKS_WELL_KNOWN": Signal(-1.0, "Every link leads to a well-known domain"),
    "LINKS_MANY": Signal(-0.8, "It has many different links, as newsletters and receipts do"),
    "LINKS_ELSEWHERE": Signal(0.2, "No link leads to the sender's domain or to a well-known one"),
    "LINKS_ALL_ANONYMOUS": Signal(1.2, "Every link hides who is behind it"),
    "BUTTONS_ELSEWHERE": Signal(1.1, "No button leads to the sender's domain or to a well-known one"),
    "BUTTONS_ALL_ANONYMOUS": Signal(3.0, "Every button hides who is behind it"),
    "LINKS_ALL_ONE": Signal(0.7, "Links with different texts all lead to the same page"),
    "LINK_TO_ADDRESS": Signal(1.5, "A link leads to a bare IP address, or hides its host behind an @"),
    "LINK_SHORTENED": Signal(0.3, "A link goes through a public shortener"),
    "LINK_FREE_HOSTING": Signal(0.7, "A link leads to storage or pages that anyone can rent"),
    "LINK_RANDOM": Signal(0.5, "The domain of a link looks like random letters"),
    "LINK_CHEAP_DOMAIN": Signal(1.0, "The domain of a link has an ending that spammers favour"),
    "LINK_TEXT_ELSEWHERE": Signal(0.3, "The text of a link names another host than its target"),
    "LINK_TEXT_DECEIVES": Signal(2.0, "A link shows a well-known site or this one, but leads somewhere else"),
    "LINK_POSES_AS_BRAND": Signal(1.5, "The address of a link has a brand's name, but is not the brand's"),
    "LINK_CARRIES_ADDRESS": Signal(1.0, "A link to a stranger's site carries the reader's address"),
}

_OF_KIND = {
    "address": "LINK_TO_ADDRESS",
    "shortener": "LINK_SHORTENED",
    "rented": "LINK_FREE_HOSTING",
    "cheap": "LINK_CHEAP_DOMAIN",
    "random": "LINK_RANDOM",
}
_REPUTABLE = ("known", "shared")
_SHOWN_HOST = re.compile(r"(?:https?://|(?=www\.))([\w.-]++)", re.I)
_USER = re.compile(r"://[^/?#\\\s@]*+@")
_REDIRECT = re.compile(r"[?&](?:q|u|url|adurl)=(http[^&\s]++)|/amp/s/(\S++)")
_LIST_HOST = re.compile(r"@([\w.-]++)")
_MANY = 8


def find(mail: Mail) -> Iterator[str]:
    if not mail.link_hosts:
        return
    targets = dict.fromkeys([target for target, _ in mail.content.links])
    joined = "\n".join(targets)
    hosts = _hosts(mail, joined)
    author = "" if is_free_mail(mail.from_domain) else mail.from_domain
    others = {name: host for name, host in hosts.items() if host.domain != author}
    strangers = {name: host for name, host in others.items() if host.kind not in _REPUTABLE}
    found = set(_kinds(mail, list(hosts.values()), list(others.values())))
    if len(targets) >= _MANY:
        found.add("LINKS_MANY")
    if "@" in joined and _USER.search(joined):
        found.add("LINK_TO_ADDRESS")
    if strangers:
        found.update(_deceptions(mail, strangers, joined))
    if len(targets) <= 2 and len({text for _, text in mail.content.links}) > len(targets) + 1:
        found.add("LINKS_ALL_ONE")
    yield from sorted(found)


def _hosts(mail: Mail, targets: str) -> dict[str, Host]:
    """Where the reader would end up. A well-known site's redirect lends its name to any target."""
    hosts = {name: read_host(name) for name in mail.link_hosts}
    may_redirect = len(hosts) <= 2 and ("=http" in targets or "/amp/" in targets)
    if may_redirect and all(host.kind in _REPUTABLE for host in hosts.values()):
        onward = [unquote(url) or f"https://{bare}" for url, bare in _REDIRECT.findall(targets)]
        hosts |= {name: read_host(name) for name in hosts_of(onward)}
    listed = _LIST_HOST.search(first(mail.fields, "list-post"))
    own = organisational_domain(listed[1]) if listed else ""
    added = (own, "google.com") if own == "googlegroups.com" else (own,)
    return {name: host for name, host in hosts.items() if host.kind != "private" and host.domain not in added}


def _kinds(mail: Mail, hosts: list[Host], others: list[Host]) -> Iterator[str]:
    """`others` are the hosts that are not the sender's own."""
    kinds = {host.kind for host in others}
    from_us = is_from_us(mail)
    if hosts and len(others) == len(hosts) and kinds <= _OF_KIND.keys() and not from_us:
        yield "BUTTONS_ALL_ANONYMOUS" if _has_buttons(mail) else "LINKS_ALL_ANONYMOUS"
        return
    excused = {"address"} if from_us else set()  # A site's own monitors and devices link to bare addresses.
    yield from (_OF_KIND[kind] for kind in (kinds - excused) & _OF_KIND.keys())
    every = {host.kind for host in hosts}
    if "known" in every and every.issubset(_REPUTABLE):
        yield "LINKS_WELL_KNOWN"
    if len(others) < len(hosts):
        if kinds.isdisjoint(("address", "rented")) or len(hosts) > 3:  # Phishing borrows a real link or two.
            yield "LINK_TO_AUTHOR"
    elif hosts and mail.from_domain and not from_us and kinds.isdisjoint(_REPUTABLE):
        if _has_buttons(mail) and not _is_small_firm(mail):
            yield "BUTTONS_ELSEWHERE"
        elif not is_free_mail(mail.from_domain):
            yield "LINKS_ELSEWHERE"


def _is_small_firm(mail: Mail) -> bool:
    """A firm that signs with its own little-known name may use another's site for payments or mailing."""
    return read_host(mail.from_domain).kind == "unknown" and names_its_domain(mail)


def _has_buttons(mail: Mail) -> bool:
    """Whether a link's target is out of sight, behind words or a picture. People paste theirs in the open."""
    links = mail.content.links if "a" in mail.content.tags or "area" in mail.content.tags else ()
    hidden = (target for target, text in links if not text or text.rstrip("/") not in target)
    return any(target[:4].lower() == "http" for target in hidden)


def _deceptions(mail: Mail, strangers: dict[str, Host], targets: str) -> Iterator[str]:
    """`strangers` are the hosts that are neither the sender's nor reputable."""
    if any(name.count(".") > 1 and brand_mentioned(name) for name in strangers):
        yield "LINK_POSES_AS_BRAND"
    reader = reader_of(mail)
    if reader and reader in targets and len(mail.link_hosts) == 1 and targets.count("\n") < 2:
        yield "LINK_CARRIES_ADDRESS"
    if "a" in mail.content.tags:
        yield from _shown_hosts(mail, strangers)


def _shown_hosts(mail: Mail, strangers: dict[str, Host]) -> Iterator[str]:
    shown = [(target, match[1]) for target, text in mail.content.links if (match := _SHOWN_HOST.match(text))]
    claims = {
        organisational_domain(claim)
        for target, claim in shown
        for name in hosts_of([target])
        if name in strangers and strangers[name].domain != organisational_domain(claim)
    }
    if any(is_ours(mail, claim) or is_well_known(claim) for claim in claims):
        yield "LINK_TEXT_DECEIVES"
    elif claims:
        yield "LINK_TEXT_ELSEWHERE"
