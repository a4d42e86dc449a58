"""What a rule may say. Rules in the config, the console and chat are all read by these classes.

A rule that could never work as it is written is refused here, so none is silently without effect.
"""

import difflib
import json
import re
from collections.abc import Callable, Collection
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any, Literal, NamedTuple, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from hamgate.daemon.config import patterns
from hamgate.daemon.config.listing import read_items
from hamgate.daemon.config.patterns import Patterns
from hamgate.daemon.config.values import Lower, Section, size_in_bytes
from hamgate.daemon.core.decision import ACTIONS, Action

MAX_LOG_ODDS = 100
CONDITIONS = {
    "sender": "From or the envelope sender: an address, a domain, a glob, or <> for a bounce",
    "recipient": "An address, a domain or a glob",
    "display_name": "The name in From",
    "subject": "The whole subject; use * for the rest",
    "header": "Any header field, as NAME: PATTERN",
    "text": "Words anywhere in the text",
    "link_domain": "A domain that a link leads to",
    "attachment": "The name of an attachment, or of a file in an attached zip file",
    "attachment_type": "The real media type of such a file, or `program`",
    "size": "Such as `over 10 MB` or `under 2 kB`",
    "client": "The IP address or network of the sending machine",
    "direction": "incoming or outgoing",
    "authentication": "pass, fail or unknown for the domain in From, or a result such as spf=fail",
    "authenticated_by": "A domain whose DKIM signature or SPF check passed",
    "signal": "The name of a signal, as `hamgate why` shows it",
    "dns_list": "The name of a hit on a DNS list, as `hamgate why` shows it",
}
_RESULTS = ("pass", "fail", "softfail", "neutral", "none", "policy", "temperror", "permerror")
_AUTHENTICATION = ["pass", "fail", "unknown"]
_AUTHENTICATION += [f"{check}={result}" for check in ("spf", "dkim", "dmarc", "arc") for result in _RESULTS]


class SizeLimit(NamedTuple):
    """A bound on the size of a whole message."""

    over: bool
    size: int

    def holds(self, size: int) -> bool:
        return size > self.size if self.over else size < self.size


def _one_of(text: str, names: Collection[str], expected: str) -> str:
    known = {name.lower() for name in names}
    if (name := "".join(text.lower().split())) not in known:
        close = difflib.get_close_matches(name, known, 1)
        raise ValueError(f"did you mean {close[0]}?" if close else f"expected {expected}")
    return name


def _signal(text: str) -> str:
    from hamgate.features.signals import SIGNALS

    return _one_of(text, SIGNALS, "the name of a signal, as `hamgate why` shows it")


def _direction(text: str) -> str:
    return _one_of(text, ("incoming", "outgoing"), "incoming or outgoing")


def _authentication(text: str) -> str:
    return _one_of(text, _AUTHENTICATION, "pass, fail, unknown, or a result such as spf=fail")


def _size_limit(text: str) -> SizeLimit:
    if not (parts := re.fullmatch(r"(over|above|>|under|below|<) *(.*)", text.lower())):
        raise ValueError("expected `over` or `under` and a size, such as over 10 MB")
    return SizeLimit(parts[1] in ("over", "above", ">"), size_in_bytes(parts[2]))


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(re.sub(r"[\[\]]", "", text), strict=False)
    except ValueError:
        raise ValueError("expected an IP address or a network, such as 192.0.2.0/24") from None


def _any_of(read: Callable[[str], Any], collect: Callable[[list[Any]], Any] = Patterns.of) -> PlainValidator:
    def validate(value: object, info: ValidationInfo) -> Any:
        if not value:
            raise ValueError("needs a value")
        return collect(read_items(value, info, read))

    return PlainValidator(validate)


def _headers(value: object, info: ValidationInfo) -> tuple[tuple[str, Patterns], ...]:
    if isinstance(value, str) and ":" in value:
        value = dict([value.split(":", 1)])
    if not (isinstance(value, dict) and value and all(re.fullmatch("[!-9;-~]+", name) for name in value)):
        raise ValueError('expected names with patterns, such as {X-Mailer: "PHP*"}')
    return tuple(
        (name.lower(), Patterns.of(read_items(given or "", info, patterns.whole)))
        for name, given in value.items()
    )


class Conditions(Section):
    """What must all be true of a message. CONDITIONS says what each one means."""

    model_config = Section.model_config | {"validate_default": False}

    sender: Annotated[Patterns | None, _any_of(patterns.address)] = None
    recipient: Annotated[Patterns | None, _any_of(patterns.address)] = None
    display_name: Annotated[Patterns | None, _any_of(patterns.whole)] = None
    subject: Annotated[Patterns | None, _any_of(patterns.whole)] = None
    header: Annotated[tuple[tuple[str, Patterns], ...], PlainValidator(_headers)] = ()
    text: Annotated[Patterns | None, _any_of(patterns.anywhere)] = None
    link_domain: Annotated[Patterns | None, _any_of(patterns.domain)] = None
    attachment: Annotated[Patterns | None, _any_of(patterns.file_name)] = None
    attachment_type: Annotated[Patterns | None, _any_of(patterns.media_type)] = None
    size: Annotated[tuple[SizeLimit, ...], _any_of(_size_limit, tuple)] = ()
    client: Annotated[frozenset[IPv4Network | IPv6Network] | None, _any_of(_network, frozenset)] = None
    direction: Annotated[Patterns | None, _any_of(_direction)] = None
    authentication: Annotated[Patterns | None, _any_of(_authentication)] = None
    authenticated_by: Annotated[Patterns | None, _any_of(patterns.domain)] = None
    signal: Annotated[Patterns | None, _any_of(_signal)] = None
    dns_list: Annotated[Patterns | None, _any_of(patterns.whole)] = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"needs at least one condition: {', '.join(CONDITIONS)}")
        return self

    @property
    def trusts_name(self) -> bool:
        """Whether these name a sender, which anyone can forge, and nothing that vouches for the message."""
        named = self.sender or self.display_name or any(name == "from" for name, _ in self.header)
        outgoing = self.direction and "incoming" not in self.direction.literals
        return bool(named) and not (self.client or self.authenticated_by or outgoing)


def _effect(value: object) -> Action | float:
    if (text := str(value).strip().lower()) in ACTIONS:
        return text
    if (
        not re.fullmatch(r"[+-]?\d*[.,]?\d+", text)
        or abs(odds := float(text.replace(",", "."))) > MAX_LOG_ODDS
    ):
        raise ValueError(f"expected {', '.join(ACTIONS)}, or log odds from -{MAX_LOG_ODDS} to {MAX_LOG_ODDS}")
    return odds


def _name(text: str) -> str:
    if not (0 < len(text := text.strip()) <= 80 and text.isprintable()):
        raise ValueError("expected a name of up to 80 characters, on one line")
    return text


class Rule(Section):
    """One of the admin's rules."""

    name: Annotated[str, AfterValidator(_name)]
    conditions: Conditions = Field(alias="if")
    unless: Conditions | None = None
    then: Annotated[Action | float, PlainValidator(_effect)]
    release: Annotated[Literal["admin", "owner"] | None, Lower] = None
    source: str = Field(default="", repr=False)
    """The rule as it was written, in JSON."""

    @model_validator(mode="before")
    @classmethod
    def _keep_source(cls, value: Any) -> Any:
        return {**value, "source": json.dumps(value)} if isinstance(value, dict) else value

    @property
    def text(self) -> str:
        """The rule as one line of YAML."""
        return rule_text(json.loads(self.source))

    @property
    def admin_releases(self) -> bool:
        """Whether mail that this rule holds is kept from its recipients until an admin releases it."""
        dangerous = self.then == "reject" or self.conditions.attachment or self.conditions.attachment_type
        return self.release == "admin" if self.release else bool(dangerous)


def rule_text(rule: dict[str, Any]) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text: str = yaml.dump(
        rule, None, dumper, default_flow_style=True, sort_keys=False, width=1 << 30, allow_unicode=True
    )
    return text.strip()


def _distinct(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    seen = set()
    for rule in rules:
        if rule.name.lower() in seen:
            raise ValueError(f"two rules are named {rule.name}")
        seen.add(rule.name.lower())
    return rules


Rules = Annotated[tuple[Rule, ...], BeforeValidator(lambda value: value or ()), AfterValidator(_distinct)]
