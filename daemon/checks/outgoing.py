"""What a worker does with the site's own mail: sign it, remember it, and watch for stolen accounts.

Outgoing mail is never stopped here. If a key cannot be used, the mail leaves unsigned, with an alert.
"""

import asyncio
import time

from hamgate.daemon.checks import correspondents, signing
from hamgate.daemon.checks.accounts import Accounts
from hamgate.daemon.checks.memory import Memory
from hamgate.daemon.checks.names import is_own
from hamgate.daemon.checks.resolver import Alert
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import ascii_domain, domain_of
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.errors import HamgateError
from hamgate.features import Mail, organisational_domain
from hamgate.features.authentication import read_results
from hamgate.features.headers import first
from hamgate.models.thresholds import DEFAULT_TAG

_RESCAN_SECONDS = 1
_LARGE = 1 << 20


class Outgoing:
    """The signing keys and the state of the accounts."""

    def __init__(self, settings: Settings, memory: Memory, alert: Alert) -> None:
        self.settings, self._memory, self._alert = settings, memory, alert
        self._accounts = Accounts(alert)
        self._keys: dict[str, list[signing.KeyFile]] = {}
        self._rescan_at = 0.0

    async def sign(self, envelope: Envelope, raw: bytes, mail: Mail) -> str:
        """The DKIM-Signature fields for a message."""
        try:
            if (now := time.monotonic()) > self._rescan_at:
                self._rescan_at = now + _RESCAN_SECONDS
                self._keys = signing.find_keys(signing.key_folder(self.settings))
            if not self._keys or self._is_passing_through(envelope, mail):
                return ""
            if len(raw) > _LARGE:
                return await asyncio.to_thread(signing.signature_fields, raw, self._keys)
            return signing.signature_fields(raw, self._keys)
        except HamgateError as error:
            self._alert("dkim", f"Outgoing mail is leaving unsigned: {error}.")
            return ""

    def remember(self, envelope: Envelope, mail: Mail, probability: float | None) -> None:
        settings, limit = self.settings, self.settings.outgoing.spam_alert
        account = (envelope.login or envelope.sender or "").lower()
        is_ours = bool(envelope.login) or not settings.domains or self._is_own(mail.from_address)
        is_spam = probability is not None and probability >= (settings.thresholds.tag or DEFAULT_TAG)
        came_from_outside = _came_from_outside(envelope, mail)
        # Reporting spam to the bot or to a colleague is not sending it.
        leaves = not all(map(self._is_own, envelope.recipients))
        if is_spam and leaves and limit and account and not came_from_outside:
            self._accounts.add_spam(account, limit)
        is_personal = is_ours and envelope.sender and not came_from_outside
        automatic = not is_personal or self._accounts.is_suspect(account, limit)
        entries = correspondents.entries_of(mail.fields, envelope.recipients, settings, automatic=automatic)
        self._memory.add(entries)

    def _is_own(self, address: str) -> bool:
        return is_own(ascii_domain(domain_of(address)), self.settings)

    def _is_passing_through(self, envelope: Envelope, mail: Mail) -> bool:
        """Whether this came from outside under the same From, and a local rule is now forwarding it.

        Signing it would vouch for a forgery of our own domain. A mailing list that rewrites From is signed.
        """
        if not _came_from_outside(envelope, mail):
            return False
        server, results = read_results(first(mail.fields, "authentication-results"))
        if server != self.settings.name.lower() or self.settings.shadow:  # In shadow mode we add no field.
            return True
        on_arrival = next((each.domain for each in results if each.method == "dmarc"), "")
        return organisational_domain(on_arrival) in (
            "",
            organisational_domain(ascii_domain(mail.from_domain)),
        )


def _came_from_outside(envelope: Envelope, mail: Mail) -> bool:
    """Whether a Sieve rule, a .forward file or a mailing list is sending on mail that we have screened."""
    return not envelope.login and "x-hamgate" in mail.fields
