"""Signed, expiring proof that its holder reads one person's mailbox.

A token is good for one purpose, on every node of one site. It is safe in a URL and in a Message-ID.
"""

import base64
import hmac
import re
import time

from hamgate.daemon.installation import Installation

PATTERN = r"[A-Za-z0-9_-]{0,2000}\.[0-9a-f]{1,12}\.[0-9a-f]{32}"


def _signature(installation: Installation, claim: str, purpose: str) -> str:
    secret = installation.store.shared.secret("tokens").encode()
    return hmac.digest(secret, f"{claim} {purpose}".encode(), "sha256").hex()[:32]


def issue(installation: Installation, owner: str, purpose: str, seconds: float) -> str:
    name = base64.urlsafe_b64encode(owner.encode()).decode().rstrip("=")
    claim = f"{name}.{max(int(time.time() + seconds), 0):x}"
    return f"{claim}.{_signature(installation, claim, purpose)}"


def verify(installation: Installation, token: str, purpose: str, *, even_expired: bool = False) -> str | None:
    """Return the owner, or None for anything but an unexpired token for this purpose."""
    if not re.fullmatch(PATTERN, token):
        return None
    name, expiry, signature = token.split(".")
    genuine = hmac.compare_digest(signature, _signature(installation, f"{name}.{expiry}", purpose))
    if not genuine or (int(expiry, 16) <= time.time() and not even_expired):
        return None
    return base64.urlsafe_b64decode(name + "==").decode()
