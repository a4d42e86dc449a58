"""All that one worker looks up about a message, and all that it remembers of it.

`incoming` never raises and never waits for the database. It waits for DNS for at most `checks.timeout`,
and meanwhile for the virus scanner. Make and use a `Checks` in the thread of the event loop.
"""

import asyncio
import logging
from typing import NamedTuple

from hamgate.daemon.checks import bounces, clamd, correspondents, report, reputation
from hamgate.daemon.checks.memory import Memory
from hamgate.daemon.checks.names import server_names
from hamgate.daemon.checks.network import Network
from hamgate.daemon.checks.origin import origin_of
from hamgate.daemon.checks.outgoing import Outgoing
from hamgate.daemon.checks.resolver import Alert
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.store import Store
from hamgate.features import Findings, Mail

log = logging.getLogger(__name__)


class Checked(NamedTuple):
    """What the checks found, and how the header is to show it."""

    findings: Findings
    fields: str = ""
    """Header fields to put on top of the message, each ending in CRLF."""
    forged: tuple[int, ...] = ()
    """The Authentication-Results fields to rename, numbered from 1 among the fields of that name."""


class Checks:
    """The resolver, the lists and the memory that the messages of one worker share."""

    def __init__(self, settings: Settings, store: Store, alert: Alert) -> None:
        self._settings, self._alert = settings, alert
        self._server_names = server_names(settings)
        self._memory = Memory(store)
        self._network = Network(settings, alert)
        self._outgoing = Outgoing(settings, self._memory, alert)

    def refresh(self, settings: Settings) -> None:
        if settings is not self._settings:
            self._settings = self._outgoing.settings = settings
            self._server_names = server_names(settings)
            self._network.use(settings)

    async def incoming(self, envelope: Envelope, raw: bytes, mail: Mail) -> Checked:
        """Check any message. In an outgoing one only viruses are looked for, and `fields` signs it."""
        clamav = self._settings.clamav
        scanning = asyncio.ensure_future(clamd.scan(raw, clamav)) if clamav.address else None
        findings, fields = (
            Findings(checked=True, outgoing=envelope.outgoing, logged_in=bool(envelope.login)),
            "",
        )
        try:
            if envelope.outgoing:
                fields = await self._outgoing.sign(envelope, raw, mail)
            else:
                findings, fields = await self._check_sender(envelope, raw, mail)
        except Exception:
            log.exception("the checks failed for a message")
            self._alert("checks failed", "The checks failed for a message; the log has the details.")
        if scanning:
            findings = self._with_scan(findings, await scanning)
            fields += report.virus_field(findings)
        return Checked(findings, fields, report.forged_fields(raw, self._server_names, findings))

    async def prove(self, raw: bytes, mail: Mail) -> Findings:
        """The mail's findings after a DKIM check, for when From is unknown and an allow entry hangs on it."""
        return await self._network.check_signatures(mail.findings, raw, mail)

    def remember(self, envelope: Envelope, mail: Mail, probability: float | None) -> None:
        """Call this once a message's fate is settled, and not for one that will come again."""
        if envelope.outgoing:
            self._outgoing.remember(envelope, mail, probability)
        elif probability is not None:
            reputation.count(self._memory, mail, probability)

    def close(self) -> None:
        self._network.close()
        self._memory.close()

    async def _check_sender(self, envelope: Envelope, raw: bytes, mail: Mail) -> tuple[Findings, str]:
        settings, memory = self._settings, self._memory
        origin = origin_of(envelope, mail, settings)
        findings, field = origin.findings, ""
        if origin.client:
            findings, field = await self._network.look_up(findings, origin.envelope, origin.client, raw, mail)
        findings = origin.with_report(findings, mail, settings)
        if not memory.is_empty:
            if not origin.client and findings.aligned is None and correspondents.is_written_to(mail, memory):
                findings = await self._network.check_signatures(findings, raw, mail)
            findings = correspondents.with_correspondence(findings, mail, memory)
            if not findings.internal and bounces.is_bounce(envelope.sender, mail):
                findings = findings._replace(unknown_bounce=bounces.is_unknown(raw, memory, settings))
        if findings.aligned and (standing := memory.reputation(reputation.sender_of(mail))):
            findings = findings._replace(reputation=standing)
        return findings, field

    def _with_scan(self, findings: Findings, scan: clamd.Scan) -> Findings:
        if scan.outcome == "failed":
            self._alert("clamav", f"Mail is not being scanned for viruses. clamd failed: {scan.detail}.")
        return findings._replace(
            virus_scan=scan.outcome, virus=scan.detail if scan.outcome == "infected" else ""
        )
