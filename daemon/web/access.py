"""The admin's credential, and all that is derived from it. Light to import, for the command line.

It is generated at first use and kept in the store, so it is the same on every node. Renewing it ends
every session, sign-in link and metrics token.
"""

import hmac
import secrets

from hamgate.daemon.bot import tokens
from hamgate.daemon.site import Site

LINK_SECONDS = 600
SESSION_SECONDS = 12 * 3600
_RENEWED = "console:credential"


def credential(site: Site) -> str:
    return site.store.marks.texts(_RENEWED).get("") or site.store.marks.secret("console")


def renew(site: Site) -> None:
    site.store.marks.set_text(_RENEWED, secrets.token_urlsafe(32))


def derived(secret: str, purpose: str) -> str:
    return hmac.digest(secret.encode(), purpose.encode(), "sha256").hex()[:40]


def same(given: str, expected: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, expected)


def metrics_token(site: Site) -> str:
    """Opens /metrics and nothing else."""
    return derived(credential(site), "metrics")


def issue(site: Site, purpose: str, seconds: float) -> str:
    return tokens.issue(site, "admin", derived(credential(site), purpose), seconds)


def verify(site: Site, token: str, purpose: str) -> bool:
    return tokens.verify(site, token, derived(credential(site), purpose)) is not None


def sign_in_path(site: Site, seconds: float = LINK_SECONDS) -> str:
    return f"/sign-in/{issue(site, 'link', seconds)}"
