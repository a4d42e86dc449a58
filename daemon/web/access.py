"""The admin's credential, and the sessions, links and tokens derived from it. It is light to import.

It is generated at first use and kept in the store, so it is the same on every node. Renewing it ends
every session, sign-in link and metrics token.
"""

import hmac
import secrets

from hamgate.daemon.actions import tokens
from hamgate.daemon.installation import Installation

LINK_SECONDS = 600
SESSION_SECONDS = 12 * 3600
_RENEWED = "console:credential"


def credential(installation: Installation) -> str:
    return installation.store.shared.texts(_RENEWED).get("") or installation.store.shared.secret("console")


def renew(installation: Installation) -> None:
    installation.store.shared.set_text(_RENEWED, secrets.token_urlsafe(32))


def derived(secret: str, purpose: str) -> str:
    return hmac.digest(secret.encode(), purpose.encode(), "sha256").hex()[:40]


def same(given: str, expected: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, expected)


def metrics_token(installation: Installation) -> str:
    """This token opens /metrics and nothing else."""
    return derived(credential(installation), "metrics")


def issue(installation: Installation, purpose: str, seconds: float) -> str:
    return tokens.issue(installation, "admin", derived(credential(installation), purpose), seconds)


def verify(installation: Installation, token: str, purpose: str) -> bool:
    return tokens.verify(installation, token, derived(credential(installation), purpose)) is not None


def sign_in_path(installation: Installation, seconds: float = LINK_SECONDS) -> str:
    return f"/sign-in/{issue(installation, 'link', seconds)}"
