"""Where the links lead, and whether they say so."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hamgate.features.domains import is_address, organisational_domain
from hamgate.features.mail import Mail
from hamgate.features.signals.hosts import is_cheap, is_free_mail, looks_random, names
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "LINK_TO_AUTHOR": Signal(-1.0, "A link leads to the sender's own domain"),
    "LINK_TEXT_ELSEWHERE": Signal(0.3, "The text of a link names another host than its target"),
    "LINK_TO_ADDRESS": Signal(1.5, "A link leads to a bare IP address, or hides its host behind an @"),
    "LINK_SHORTENED": Signal(0.5, "A link goes through a public shortener"),
    "LINK_FREE_HOSTING": Signal(1.0, "A link leads to storage or pages that anyone can rent"),
    "LINK_RANDOM": Signal(0.5, "The domain of a link looks like random letters"),
    "LINK_CHEAP_DOMAIN": Signal(1.0, "The domain of a link has an ending that spammers favour"),
    "LINKS_ALL_ANONYMOUS": Signal(1.5, "Every link hides who is behind it"),
    "LINKS_MANY": Signal(-0.5, "It has many different links, as newsletters and receipts do"),
}

_SHORTENERS = names(
    """bit.ly buff.ly clck.ru cutt.ly goo.gl is.gd ow.ly rb.gy rebrand.ly s.id shorturl.at t.co t.ly
    tiny.cc tinyurl.com"""
)
_FREE_HOSTING = tuple(
    f".{name}"
    for name in names(
        """000webhostapp.com appspot.com azurewebsites.net backblazeb2.com blogspot.com core.windows.net
        digitaloceanspaces.com dweb.link firebaseapp.com firebasestorage.googleapis.com glitch.me ipfs.io
        linodeobjects.com netlify.app page.link pages.dev r2.dev s3.amazonaws.com script.google.com
        sites.google.com storage.googleapis.com vercel.app web.app weebly.com wixsite.com workers.dev"""
    )
)
_ANONYMOUS = {"LINK_TO_ADDRESS", "LINK_SHORTENED", "LINK_FREE_HOSTING", "LINK_CHEAP_DOMAIN"}
_PRIVATE = re.compile(r"(?:10|127|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.")
_AUTHORITY = re.compile(r"https?://([^/?#\\]{1,120})", re.I)
_SHOWN_HOST = re.compile(r"(?:https?://|(?=www\.))([\w.-]++)", re.I)


def find(mail: Mail) -> Iterator[str]:
    if not mail.content.links:
        return
    hosts, found = set(), set()
    for target, text in mail.content.links:
        if authority := _AUTHORITY.match(target):
            hosts.add(host := _host(authority[1]))
            shown = _SHOWN_HOST.match(text) if "." in text else None
            if shown and organisational_domain(shown[1]) != host[0] != mail.from_domain:
                found.add("LINK_TEXT_ELSEWHERE")
    for domain, finding in hosts:
        if domain == mail.from_domain and not finding and not is_free_mail(domain):
            found.add("LINK_TO_AUTHOR")
        elif finding:
            found.add(finding)
    if hosts and all(finding in _ANONYMOUS for _, finding in hosts):
        found.add("LINKS_ALL_ANONYMOUS")
    if len({t for t, _ in mail.content.links}) > 7:
        found.add("LINKS_MANY")
    yield from sorted(found)


@lru_cache(maxsize=4096)
def _host(authority: str) -> tuple[str, str]:
    """The organisational domain, and the signal that the host gives, or ""."""
    user, _, host = authority.lower().rpartition("@")
    host = host.partition(":")[0].rstrip(".,;")
    domain = organisational_domain(host)
    if user or (is_address(host) and not _PRIVATE.match(host)):
        return domain, "LINK_TO_ADDRESS"
    if domain in _SHORTENERS:
        return domain, "LINK_SHORTENED"
    if f".{host}".endswith(_FREE_HOSTING):
        return domain, "LINK_FREE_HOSTING"
    if is_cheap(domain):
        return domain, "LINK_CHEAP_DOMAIN"
    return domain, "LINK_RANDOM" if looks_random(domain) else ""
