"""All that one worker looks up about a message, and all that it remembers of it.

`incoming` never raises and never waits for the database. It waits for DNS for at most `checks.timeout`,
and meanwhile for the virus scanner. Make and use a `Checks` in the thread of the event loop.
"""

import asyncio
import logging
from functools import partial
from typing import NamedTuple

from hamgate.daemon.checks import bounces, clamd, correspondents, report, reputation, sender
from hamgate.daemon.checks.client import check_helo, check_name
from hamgate.daemon.checks.dns_lists import WatchedList
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.memory import Memory
from hamgate.daemon.checks.names import ascii_domain, is_own
from hamgate.daemon.checks.origin import Origin, origin_of
from hamgate.daemon.checks.outgoing import Outgoing
from hamgate.daemon.checks.presets import zone_of
from hamgate.daemon.checks.resolver import Alert, Resolver
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.store import Store
from hamgate.features import NO_FINDINGS, Findings, Mail, organisational_domain
from hamgate.features.authentication import with_trace
from hamgate.features.domains import is_address
from hamgate.features.known import is_free_mail, is_well_known

log = logging.getLogger(__name__)

_MAX_LISTED_DOMAINS = 15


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
        self._alert = alert
        self._memory = Memory(store)
        self._outgoing = Outgoing(settings, self._memory, alert)
        self._resolver = Resolver(settings.resolver, alert)
        self._lists: list[WatchedList] = []
        self._use(settings)

    def refresh(self, settings: Settings) -> None:
        """Take up new settings, and signing keys that have changed on disk."""
        if settings is not self._settings:
            self._use(settings)
        self._outgoing.refresh(settings)

    async def incoming(self, envelope: Envelope, raw: bytes, mail: Mail) -> Checked:
        """Check any message. Of an outgoing one, only viruses are looked for, and `fields` signs it."""
        clamav = self._settings.clamav
        scanning = asyncio.ensure_future(clamd.scan(raw, clamav)) if clamav.address else None
        try:
            if envelope.outgoing:
                findings = Findings(checked=True, outgoing=True, logged_in=bool(envelope.login))
                checked = Checked(findings, await self._outgoing.sign(envelope, raw, mail))
            else:
                checked = await self._check_sender(envelope, raw, mail)
        except Exception:
            log.exception("the checks failed for a message")
            self._alert("checks failed", "The checks failed for a message; the log has the details.")
            checked = Checked(Findings(checked=True, outgoing=envelope.outgoing))
        return self._with_scan(checked, await scanning) if scanning else checked

    async def prove(self, raw: bytes, mail: Mail) -> Findings:
        """The mail's findings after a DKIM check, for when From is unknown and an allow entry hangs on it."""
        if mail.findings.dkim or "dkim-signature" not in mail.fields:
            return mail.findings
        return await sender.with_signatures(mail.findings, self._lookups(), raw, mail.from_address)

    def remember(self, envelope: Envelope, mail: Mail, probability: float | None) -> None:
        """Call this once a message has been accepted or held, and not for one that will come again."""
        if envelope.outgoing:
            self._outgoing.remember(envelope, mail, probability)
        elif probability is not None:
            reputation.count(self._memory, mail, probability)

    def close(self) -> None:
        self._memory.close()

    def _use(self, settings: Settings) -> None:
        self._settings, self._name = settings, settings.name
        self._server_names = frozenset([self._name.lower(), *settings.trusted_authserv])
        self._own_names = self._server_names | frozenset(settings.domains)
        if settings.resolver != self._resolver.server:
            self._resolver, self._lists = Resolver(settings.resolver, self._alert), []
        zones = {zone.name: zone for zone in map(zone_of, settings.dns_lists)}
        kept = {each.zone.name: each for each in self._lists if each.zone == zones.get(each.zone.name)}
        self._lists = [kept.get(name) or WatchedList(zone, self._alert) for name, zone in zones.items()]

    def _lookups(self) -> Lookups:
        return Lookups(self._resolver, self._settings.checks.timeout)

    async def _check_sender(self, envelope: Envelope, raw: bytes, mail: Mail) -> Checked:
        settings, memory = self._settings, self._memory
        origin = origin_of(envelope, mail, settings)
        findings, field = NO_FINDINGS, ""
        if envelope.client or envelope.login or envelope.received_hidden:
            findings = Findings(checked=True, logged_in=bool(envelope.login), local=origin.is_local)
        if origin.client and (settings.checks.authentication or self._lists):
            findings, field = await self._look_up(findings, origin, raw, mail)
        if origin.trace.fields and not findings.aligned:
            reported = with_trace(
                findings, origin.trace, frozenset(settings.trusted_authserv), mail.from_domain
            )
            if reported.aligned or (reported.aligned is False and findings.aligned is None):
                findings = reported._replace(checked=True)
        if not memory.is_empty:
            if (
                not findings.checked
                and settings.checks.authentication
                and correspondents.is_written_to(mail, memory)
            ):
                findings = await sender.with_signatures(findings, self._lookups(), raw, mail.from_address)
            findings = correspondents.with_correspondence(findings, mail, memory)
            if not findings.internal and bounces.is_bounce(envelope.sender, mail):
                findings = findings._replace(unknown_bounce=bounces.is_unknown(raw, memory, settings))
        if findings.aligned and (standing := memory.reputation(reputation.sender_of(mail))):
            findings = findings._replace(reputation=standing)
        if "authentication-results" not in mail.fields:
            return Checked(findings, field)
        is_vouched_for = origin.trace.border is not None or settings.trusted_authserv
        genuine = len(origin.trace.fields) if is_vouched_for else 0
        return Checked(findings, field, report.forged_fields(raw, self._server_names, genuine))

    async def _look_up(
        self, findings: Findings, origin: Origin, raw: bytes, mail: Mail
    ) -> tuple[Findings, str]:
        envelope, client, is_outside = origin.envelope, origin.client, not findings.internal
        assert client
        dns, field = self._lookups(), ""
        domains = (
            self._listable(envelope, mail) if any(each.zone.of == "domain" for each in self._lists) else []
        )
        lists = [partial(each.check, dns, client if is_outside else None, domains) for each in self._lists]
        if self._settings.checks.authentication:
            found, (name, *hits) = await sender.authenticate(
                dns, envelope, client, raw, mail.from_address,
                lambda: check_name(dns, client, envelope.client_name) if is_outside else "", *lists,
            )  # fmt: skip
            findings = found.add_to(findings)
            if name and found.dmarc != "temperror":  # With DNS down, the score is as with the checks off.
                findings = findings._replace(
                    reverse_dns=name, helo=check_helo(envelope.helo, self._own_names)
                )
            field = report.results_field(self._name, found, is_bounce=not envelope.sender)
        else:
            hits = await dns.run(*lists)
        return findings._replace(listings=tuple(filter(None, hits))) if any(hits) else findings, field

    def _listable(self, envelope: Envelope, mail: Mail) -> list[str]:
        """The domains to ask the lists about. Links to well-known sites cannot crowd out the others."""
        hosts = [domain_of(mail.from_address), domain_of(envelope.sender or ""), *mail.link_hosts]
        domains = dict.fromkeys(organisational_domain(ascii_domain(host)) for host in hosts if "." in host)
        wanted = [
            name
            for name in domains
            if not (is_address(name) or is_own(name, self._settings) or is_free_mail(name))
        ]
        if len(wanted) > _MAX_LISTED_DOMAINS:
            wanted.sort(key=is_well_known)
        return wanted[:_MAX_LISTED_DOMAINS]

    def _with_scan(self, checked: Checked, scan: clamd.Scan) -> Checked:
        if scan.outcome == "failed":
            self._alert("clamav", f"Mail is not being scanned for viruses. clamd failed: {scan.detail}.")
        virus = scan.detail if scan.outcome == "infected" else ""
        is_unscanned = scan.outcome in ("failed", "too-large") and not checked.findings.outgoing
        note = f"X-Hamgate-Virus: not scanned ({scan.outcome})\r\n" if is_unscanned else ""
        return checked._replace(
            findings=checked.findings._replace(virus_scan=scan.outcome, virus=virus),
            fields=checked.fields + note,
        )
