"""TELL: label a message, or take the label back. It blocks, so call it in a thread.

Labels are always the named user's and never the admin's, so their weight is capped. The client chooses the
name, so it must show the site's secret, unless `spamd.open_learning` is set. Beyond spamd's own headers,
Secret carries that, and Moved-To and Moved-From (folder names, percent-encoded) describe a move.
"""

import hmac
from urllib.parse import unquote

from hamgate.daemon.actions import labels
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.listeners.spamd.envelope import qualified, unwrap
from hamgate.daemon.listeners.spamd.replies import OK
from hamgate.daemon.listeners.spamd.request import Refusal, Request
from hamgate.daemon.sources.folders import FolderNames, move_label


def tell(installation: Installation, request: Request) -> bytes:
    """Return the answer, or raise a Refusal."""
    headers, settings, envelope = request.headers, installation.settings, unwrap(request.message)
    if not settings.spamd.open_learning:
        secret = installation.store.shared.secret("tell")
        if not hmac.compare_digest(headers.get("secret", "").encode(), secret.encode()):
            raise Refusal("TELL needs the secret from `hamgate setup`, or spamd.open_learning", "EX_NOPERM")
    setting, removing = ("local" in headers.get(name, "").lower() for name in ("set", "remove"))
    if setting and removing:
        raise Refusal("Set: local and Remove: local do not go together")
    if not envelope.raw.strip():
        raise Refusal("The message is empty", "EX_DATAERR")
    user = (
        one_line(installation.policy.owner(qualified(headers.get("user", ""), settings.domains))) or "spamd"
    )
    done = b""
    if removing:
        if labels.withdraw(installation, envelope.raw, user):
            done = b"DidRemove: local\r\n"
    elif setting and (spam := _label(installation, headers)) is not None:
        lesson = Lesson(envelope.raw, spam, sender=envelope.sender, owner=user)
        if labels.report(installation, lesson, may_be_bulk="moved-to" in headers):
            done = b"DidSet: local\r\n"
    return OK + done + b"\r\n\r\n"


def _label(installation: Installation, headers: dict[str, str]) -> bool | None:
    if target := headers.get("moved-to"):
        source = unquote(headers.get("moved-from", "")) or None
        return move_label(source, unquote(target), FolderNames.of(installation.settings.folders))
    if (kind := headers.get("message-class", "").lower()) not in ("spam", "ham"):
        raise Refusal("Message-class must be spam or ham")
    return kind == "spam"
