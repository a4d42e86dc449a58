"""Everything that is asked of DNS about one message: authentication, the client's name and the DNS lists."""

from functools import partial

from hamgate.daemon.checks import report, sender
from hamgate.daemon.checks.client import Address, check_helo, check_name
from hamgate.daemon.checks.dns_lists import WatchedList
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.names import is_own, server_names
from hamgate.daemon.checks.presets import zone_of
from hamgate.daemon.checks.resolver import Alert, Resolver
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import ascii_domain, domain_of
from hamgate.daemon.core.envelope import Envelope
from hamgate.features import Findings, Mail, organisational_domain
from hamgate.features.domains import is_address
from hamgate.features.known import is_free_mail, is_well_known

_MAX_LISTED_DOMAINS = 15


class Network:
    """The resolver and the DNS lists of one worker."""

    def __init__(self, settings: Settings, alert: Alert) -> None:
        self._alert = alert
        self._resolver = Resolver(settings.resolver, alert)
        self._lists: list[WatchedList] = []
        self.use(settings)

    def use(self, settings: Settings) -> None:
        """Take up new settings. The cache and the suspensions stay, unless the resolver has changed."""
        self._settings, self._hostname = settings, settings.name
        self._own_names = server_names(settings) | frozenset(settings.domains)
        if settings.resolver != self._resolver.server:
            self._resolver, self._lists = Resolver(settings.resolver, self._alert), []
        zones = {zone.name: zone for zone in map(zone_of, settings.dns_lists)}
        kept = {each.zone.name: each for each in self._lists if each.zone == zones.get(each.zone.name)}
        self._lists = [kept.get(name) or WatchedList(zone, self._alert) for name, zone in zones.items()]
        self._has_domain_list = any(zone.of == "domain" for zone in zones.values())

    async def look_up(
        self, findings: Findings, envelope: Envelope, client: Address, raw: bytes, mail: Mail
    ) -> tuple[Findings, str]:
        """The findings with the results added, and our Authentication-Results field."""
        dns, field = self._lookups(), ""
        stranger = None if findings.internal else client
        domains = self._listable(envelope, mail) if self._has_domain_list else []
        lists = [partial(each.check, dns, stranger, domains) for each in self._lists]
        if self._settings.checks.authentication:
            naming = partial(check_name, dns, stranger, envelope.client_name) if stranger else str
            found, (name, *hits) = await sender.authenticate(
                dns, envelope, client, raw, mail.from_address, naming, *lists
            )
            if name and found.dmarc != "temperror":  # With DNS down, the score is as with the checks off.
                findings = findings._replace(
                    reverse_dns=name, helo=check_helo(envelope.helo, self._own_names)
                )
            findings = found.add_to(findings)
            field = report.results_field(self._hostname, found, is_bounce=not envelope.sender)
        else:
            hits = await dns.run(*lists)
        if listings := tuple(filter(None, hits)):
            findings = findings._replace(listings=listings)
        return findings, field

    async def check_signatures(self, findings: Findings, raw: bytes, mail: Mail) -> Findings:
        """Check DKIM alone, unless that has been done."""
        if findings.dkim or "dkim-signature" not in mail.fields:
            return findings
        return await sender.with_signatures(findings, self._lookups(), raw, mail.from_address)

    def close(self) -> None:
        self._resolver.close()

    def _lookups(self) -> Lookups:
        return Lookups(self._resolver, self._settings.checks.timeout)

    def _listable(self, envelope: Envelope, mail: Mail) -> list[str]:
        """The domains to ask the lists about. Links to well-known sites cannot crowd out the others."""
        hosts = [domain_of(mail.from_address), domain_of(envelope.sender or ""), *mail.link_hosts]
        domains = dict.fromkeys(organisational_domain(ascii_domain(host)) for host in hosts if "." in host)
        wanted = [name for name in domains if self._is_worth_asking(name)]
        if len(wanted) > _MAX_LISTED_DOMAINS:
            wanted.sort(key=is_well_known)
        return wanted[:_MAX_LISTED_DOMAINS]

    def _is_worth_asking(self, domain: str) -> bool:
        """A list may answer with an error for a name that ends in a number, and would then be suspended."""
        return not (
            is_address(domain)
            or domain[-1:].isdigit()
            or is_own(domain, self._settings)
            or is_free_mail(domain)
        )
