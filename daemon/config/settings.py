"""Every setting, once: its type, default and help. config.yaml is generated from this."""

import socket
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from hamgate.daemon.config import values as v
from hamgate.daemon.config.bot import BotSettings
from hamgate.daemon.config.checks import (
    CheckSettings,
    ClamavSettings,
    DnsLists,
    OutgoingSettings,
    ResolverAddress,
)
from hamgate.daemon.config.learning import LearningSettings
from hamgate.daemon.config.listeners import MilterSettings, Networks, SpamdSettings
from hamgate.daemon.config.listeners import Network as Network
from hamgate.daemon.config.people import Aliases, PeopleSettings, Scope
from hamgate.daemon.config.rules import Rules
from hamgate.daemon.config.senders import Allowed, Blocked
from hamgate.daemon.config.values import Section, typed
from hamgate.daemon.config.web import WebSettings
from hamgate.features import NO_FINDINGS, Context, Findings
from hamgate.models.thresholds import DEFAULT_QUARANTINE, DEFAULT_TAG

NEED_RESTART = (
    "listen", "next_hop", "state_dir", "database", "workers", "hostname", "relay", "tls", "lmtp", "spamd",
    "milter",
)  # fmt: skip


class Thresholds(Section):
    """The probabilities of spam at which the actions start."""

    tag: v.Probability = DEFAULT_TAG
    """Deliver with X-Spam-Flag: YES."""
    quarantine: v.Probability = DEFAULT_QUARANTINE
    """Hold the message until someone releases it."""
    reject: v.Probability = None
    """Refuse with 550. After the queue a refusal would become a bounce, so such mail is held instead."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        given = [(name, value) for name, value in self if value is not None]
        for (lower, low), (higher, high) in pairwise(given):
            if low > high:
                raise ValueError(f"out of order: {lower} ({low}) must not be above {higher} ({high})")
        return self


class OwnThresholds(Thresholds):
    """Thresholds of a domain or a person. Only those that are given count."""

    tag: v.Probability = None
    quarantine: v.Probability = None


class OwnPolicy(Section):
    """The thresholds and lists of one domain or person."""

    thresholds: OwnThresholds = typed({})
    allow: Allowed = ()
    block: Blocked = ()


class Retrain(Section):
    """When the model is refitted."""

    schedule: v.Schedule = "0 3 * * *"
    """When to refit the model from the labels: a crontab line in local time, @daily or @every 6h."""


class Scoring(Section):
    """How messages are scored, and what happens if that fails."""

    features: Annotated[Literal["full", "spambase"], v.Lower] = "full"
    """full, or spambase for the 57 Spambase features alone."""
    timeout: PositiveFloat = 5
    """Seconds that scoring one message may take."""
    on_failure: Annotated[Literal["deliver", "defer"], v.Lower] = "deliver"
    """When scoring fails: deliver the message marked as unscored, or defer it with 451."""


class Relay(Section):
    """How to talk to the next hop."""

    starttls: Annotated[Literal["auto", "required", "off"], v.Lower] = "auto"
    """auto requires STARTTLS and a valid certificate unless the next hop is on this machine."""
    ca_file: v.FilePath | None = None
    """Certificates to trust in place of the system's."""
    username: str | None = None
    """For AUTH, which is never sent in the clear to another machine."""
    password: str | None = Field(default=None, repr=False)
    timeout: PositiveFloat = 60
    """Seconds to wait for a reply. Keep it under the 100 that Postfix gives a before-queue filter."""

    @model_validator(mode="after")
    def _both(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        return self

    def needs_tls(self, endpoint: v.Endpoint) -> bool:
        return self.starttls == "required" or (self.starttls == "auto" and not endpoint.is_local)


class Tls(Section):
    """STARTTLS for the SMTP and LMTP listeners."""

    certificate: v.FilePath | None = None
    """A PEM certificate chain. With one, SMTP and LMTP clients are offered STARTTLS."""
    key: v.FilePath | None = None
    """Its private key, if that is in another file."""
    required: bool = False
    """Refuse mail from clients that do not start TLS."""

    @model_validator(mode="after")
    def _has_certificate(self) -> Self:
        if not self.certificate and (self.required or self.key):
            raise ValueError("needs a certificate")
        return self


class Listener(Section):
    """A listener that needs only an address."""

    listen: v.Listen = None


class Limits(Section):
    """What all the listeners refuse, so that no client can exhaust a worker."""

    message_size: v.Size = typed("64 MB")
    """Larger messages get 552. Keep it above your mail server's own limit."""
    memory: v.Size = typed("256 MB")
    """Mail in transit, over all connections. Past it, large messages get 452 and are tried again."""
    connections: PositiveInt = 2000
    """For each worker. More get 421."""
    recipients: PositiveInt = 1000
    """For each message. More get 452, and the sender brings them in another transaction."""
    idle_seconds: PositiveFloat = 300
    """How long a client may go without moving a message forward."""
    upload_seconds: PositiveFloat = 600
    """How long one message may take to arrive."""


class Retention(Section):
    """How long each kind of data is kept."""

    quarantine_days: PositiveFloat = 30
    """Held mail goes after this long, but never before a digest or a listing has shown it."""
    history_days: PositiveFloat = 90
    """Who wrote to whom, the subject and the verdict."""
    copy_days: Annotated[float, Field(ge=0)] = 7
    """The scored part of delivered mail, kept so that it can be explained and labelled. 0 keeps none."""
    label_days: PositiveFloat | None = None
    """Labelled samples; null keeps them."""


class Folders(Section):
    """The names of mail folders, beyond the usual ones."""

    junk: v.Names = ()
    ham: v.Names = ()
    trash: v.Names = ()


class Settings(Section):
    """All of config.yaml."""

    listen: v.Listen = typed("127.0.0.1:10025")
    """Where to take mail by SMTP: HOST:PORT, "[::1]:PORT" or unix:PATH. null turns a listener off."""
    next_hop: v.NextHop = None
    """Where mail goes on to: smtp://HOST:PORT, lmtp://HOST:PORT, smtp:unix:PATH, lmtp:unix:PATH or
    maildir:PATH. null is a Maildir in the state folder."""
    state_dir: v.FilePath = typed("./state")
    """The quarantine, labels and models. Relative paths start at this file's folder."""
    thresholds: Thresholds = typed({})
    """The probability of spam at which each action starts; null turns one off."""
    subject_tag: v.HeaderText | None = None
    """Put before the subject of spam, such as "[SPAM]". It breaks DKIM signatures."""
    shadow: bool = False
    """Score and record, but deliver everything with only an X-Hamgate header added."""
    retrain: Retrain = typed({})
    learning: LearningSettings = typed({})
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    """Processes that filter mail; up to one for each core."""
    domains: v.Patterns = ()
    """Your own mail domains. Their people get digests and answers from the bot. With a next_hop and no
    domains, spam is tagged instead of held, since nobody would be told of it."""
    protected_names: v.Names = ()
    """People whom a fraud might pose as: [Bob Stone]. Outside mail under such a name is suspect."""
    aliases: Aliases = typed({})
    """Who owns mail for another address or domain: {sales@example.com: [ann@example.com, bob@example.com]}.
    Postfix's own aliases need not be repeated here."""
    people: PeopleSettings = typed({})
    rules: Rules = ()
    """Tried in order, before all lists: [{name: programs, if: {attachment: "*.iso"}, then: quarantine}]."""
    allow: Allowed = ()
    """Senders (addresses or domains) that are always delivered, when they are authenticated.
    Here and in `block`, {file: PATH} stands for the lines of a file."""
    block: Blocked = ()
    """Senders that are always held."""
    policy: dict[Scope, OwnPolicy] = typed({})
    """thresholds, allow and block for a domain or a person: {example.com: {thresholds: {tag: 0.8}}}."""
    trusted_networks: Networks = ()
    """Clients that may connect, besides this machine: [192.0.2.0/24]."""
    trusted_authserv: Annotated[tuple[Annotated[str, v.Lower], ...], v.Listed] = ()
    """Names of your own servers whose Authentication-Results (SPF, DKIM, DMARC) are believed, where they
    stand above your server's Received field."""
    resolver: ResolverAddress = None
    """The DNS resolver for every look-up, as ADDRESS or ADDRESS:PORT; null is the system's."""
    checks: CheckSettings = typed({})
    dns_lists: DnsLists = ()
    """DNS lists to ask: spamhaus-zen, spamhaus-dbl, surbl, uribl, dnswl, mailspike, or one of your own as
    {zone: list.example, of: client, weight: 3}. Read their terms first."""
    clamav: ClamavSettings = typed({})
    outgoing: OutgoingSettings = typed({})
    hostname: v.HeaderText | None = None
    """Our name in greetings; null is this machine's."""
    database: str | None = Field(default=None, repr=False)
    """postgresql://USER:PASSWORD@HOST/NAME to share one store between nodes; null is SQLite."""
    scoring: Scoring = typed({})
    relay: Relay = typed({})
    """How to talk to the next hop."""
    tls: Tls = typed({})
    lmtp: Listener = typed({})
    """Take mail by LMTP too."""
    milter: MilterSettings = typed({})
    """Filter as a milter of Postfix or Sendmail, which also shows hamgate the outgoing mail."""
    spamd: SpamdSettings = typed({})
    """Answer spamc, Exim and spamass-milter; they expect 127.0.0.1:783."""
    limits: Limits = typed({})
    retention: Retention = typed({})
    folders: Folders = typed({})
    """More names for mail folders, where yours are not among the usual ones."""
    web: WebSettings = typed({})
    bot: BotSettings = typed({})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hop.endpoint.port != 0 and self.hop.endpoint in (self.listen, self.lmtp.listen):
            raise ValueError(f"next_hop is our own listener, {self.hop.endpoint}: mail would loop")
        if self.database and not self.database.startswith(("postgresql", "postgres:")):
            raise ValueError("database must be a postgresql:// URL, or null for SQLite")
        for admin in self.bot.admins:
            if admin.rpartition("@")[2] not in self.domains:
                raise ValueError(f"bot: the admin {admin} must be at one of `domains`")
        return self

    @property
    def hop(self) -> v.Hop:
        return self.next_hop or v.Hop("maildir", v.Endpoint(str(self.state_dir / "Maildir")))

    @property
    def name(self) -> str:
        return self.hostname or socket.gethostname()

    @property
    def sqlite_file(self) -> Path:
        return self.state_dir / "hamgate.db"

    @property
    def live_model_file(self) -> Path:
        return self.state_dir / "live.model"

    @property
    def rules_file(self) -> Path:
        return self.state_dir / "rules.json"

    def context(self, envelope_sender: str | None = None, findings: Findings = NO_FINDINGS) -> Context:
        """What the features may assume about a message at this site."""
        authserv, domains = frozenset(self.trusted_authserv), frozenset(self.domains)
        tag = self.subject_tag or ""
        return Context(envelope_sender, authserv, tag, domains, self.protected_names, findings)
