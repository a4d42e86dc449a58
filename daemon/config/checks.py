"""The settings for what is looked up on arrival, and for outgoing mail."""

import re
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, PositiveFloat, model_validator

from hamgate.daemon.config import values as v
from hamgate.daemon.config.listeners import Networks
from hamgate.daemon.config.values import Section, typed

PRESETS = ("spamhaus-zen", "spamhaus-dbl", "surbl", "uribl", "dnswl", "mailspike")

_ZONE = re.compile(r"[a-z\d_-]{1,63}(?:\.[a-z\d_-]{1,63})*")


def _zone(text: str) -> str:
    if not _ZONE.fullmatch(zone := text.strip().strip(".").lower()):
        raise ValueError("expected a DNS zone, such as list.example")
    return zone


def _preset(text: str) -> str:
    if (name := text.strip().lower()) not in PRESETS:
        raise ValueError(
            f"{text} is not one of the presets, {', '.join(PRESETS)}; "
            "write another list as {zone: list.example, of: client, weight: 3}"
        )
    return name


def _resolver(value: object) -> v.Endpoint | None:
    if value is None or (text := str(value).strip()).lower() in ("off", "none", "no", "false"):
        return None
    with_port = re.fullmatch(r"(?:(?:\[(.*)\]|([^:]*)):)?(\d+)", text)
    host = (with_port[1] or with_port[2] or "127.0.0.1") if with_port else text.strip("[]")
    port = int(with_port[3]) if with_port else 53
    try:
        if 0 < port < 65536:
            return v.Endpoint(str(ip_address("127.0.0.1" if host.lower() == "localhost" else host)), port)
    except ValueError:
        pass
    raise ValueError("expected the IP address of a DNS resolver, with a port if it is not 53")


def _entries(value: object) -> Any:
    names = re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value or []
    if not isinstance(names, list | tuple):
        return [names]
    return [{"preset": entry} if isinstance(entry, str) else entry for entry in names]


class DnsList(Section):
    """One entry of `dns_lists`: a preset, or a zone with what it lists and what a hit weighs."""

    preset: Annotated[str, AfterValidator(_preset)] | None = None
    key: Annotated[str, AfterValidator(_zone)] | None = Field(default=None, repr=False)
    zone: Annotated[str, AfterValidator(_zone)] | None = Field(default=None, repr=False)
    of: Annotated[Literal["client", "domain"], v.Lower] = "client"
    weight: Annotated[float, Field(ge=-20, le=20)] = 3

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.preset is None) == (self.zone is None):
            raise ValueError("give either a preset or a zone")
        if self.preset and self.model_fields_set & {"of", "weight"}:
            raise ValueError("a preset has its own `of` and weights; give a zone to choose them")
        if self.key and not (self.preset or "").startswith("spamhaus"):
            raise ValueError("only the Spamhaus presets take a key")
        return self


DnsLists = Annotated[tuple[DnsList, ...], BeforeValidator(_entries)]
ResolverAddress = Annotated[v.Endpoint | None, PlainValidator(_resolver)]


class CheckSettings(Section):
    """The `checks` section."""

    authentication: bool = True
    """Check SPF, DKIM, DMARC, ARC, reverse DNS and HELO whenever the mail server names the client."""
    timeout: Annotated[float, Field(gt=0, le=30)] = 3
    """Seconds that all the DNS look-ups for one message may take. A later answer is no evidence."""
    gateways: Networks = ()
    """Your own servers that take mail from outside and pass it on, such as a backup MX: [192.0.2.25].
    For their mail, the client is read from their Received field."""


class ClamavSettings(Section):
    """The `clamav` section."""

    address: v.Listen = None
    """Where clamd listens, such as unix:/run/clamav/clamd.ctl. null scans nothing."""
    max_size: v.Size = typed("25 MB")
    """Larger mail is marked as not scanned. Keep it within clamd's StreamMaxLength and MaxFileSize."""
    timeout: PositiveFloat = 20
    """Seconds that one scan may take."""


class OutgoingSettings(Section):
    """The `outgoing` section."""

    dkim_keys: v.FilePath | None = None
    """The folder of signing keys, each named DOMAIN.SELECTOR.key. null is dkim/ in the state folder."""
    correspondent_days: Annotated[float, Field(ge=0)] = 365
    """How long to remember whom your people wrote to, as keyed hashes. 0 remembers nobody."""
    message_days: Annotated[float, Field(ge=0)] = 60
    """How long to remember their Message-IDs, by which replies and real bounces are known."""
    spam_alert: Annotated[int, Field(ge=0)] = 5
    """Alert when one account sends this many spam messages within an hour. 0 never alerts."""

    def seconds_to_keep(self, *, is_message: bool) -> float:
        return (self.message_days if is_message else self.correspondent_days) * 86400
