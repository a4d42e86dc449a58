"""Allow and block entries, read as people type them. What could never match is refused with the right way.

An entry is an address, or a domain with its subdomains. An allow entry may also be `ADDRESS via DOMAIN`,
for a sender whose mail is authenticated only by the service that sends it.
"""

import re
from typing import Annotated

from pydantic import PlainValidator, ValidationInfo

from hamgate.daemon.config.listing import read_items
from hamgate.daemon.config.values import address_or_domain
from hamgate.features.domains import is_address, is_public_suffix
from hamgate.features.files import PROGRAM_ENDINGS

VIA = " via "
_FILE_ENDINGS = PROGRAM_ENDINGS | {*"7z doc docm docx htm html pdf rar svg txt xls xlsm xlsx".split()}
_PRIVATE_SUFFIXES = frozenset(
    "corp example home internal invalid lan local localdomain localhost test".split()
)
_NETWORK = re.compile(r"\[?(?:\d+(?:\.[\d*]+){1,3}\.?|[\da-f]*:[\da-f]*:[\da-f:.]*)\]?(?:/\d+)?")


def _use_rule(what: str, condition: str, value: str) -> ValueError:
    return ValueError(
        f"lists hold senders' addresses and domains; for {what}, an admin adds a rule such as "
        f'{{name: example, if: {{{condition}: "{value[:80]}"}}, then: quarantine}}'
    )


def sender_entry(value: object) -> str:
    """The form in which an entry is stored and compared."""
    text = str(value).strip().lower()
    if VIA in text and "<" not in text:
        address, _, service = text.partition(VIA)
        if "@" not in address or "@" in service:
            raise ValueError("expected an address via a domain, such as news@shop.example via mailer.example")
        return f"{sender_entry(address)}{VIA}{sender_entry(service)}"
    if "@" not in text:
        if _NETWORK.fullmatch(text):
            raise _use_rule("a client's IP address", "client", text)
        if link := re.match(r"https?://([^/?#]*)", text):
            raise _use_rule("links", "link_domain", link[1])
    try:
        entry = address_or_domain(text)
    except ValueError:
        if "@" in text and re.search(r"[*?]", text):
            raise _use_rule("wildcards", "sender", text) from None
        raise
    return entry if "@" in entry else _checked_domain(entry)


def _checked_domain(domain: str) -> str:
    if (ending := domain.rpartition(".")[2]) in _FILE_ENDINGS and not is_public_suffix(ending):
        raise _use_rule("attachments", "attachment", domain if "." in domain else f"*.{domain}")
    if is_address(domain):
        raise _use_rule("a client's IP address", "client", domain)
    if "." not in domain and domain not in _PRIVATE_SUFFIXES and not is_public_suffix(domain):
        raise _use_rule("words", "subject", f"*{domain}*")
    site = domain.removeprefix("www.")  # Mail comes from shop.example, never from www.shop.example.
    return site if site != domain and "." in site and not is_public_suffix(site) else domain


def _entries(value: object, info: ValidationInfo) -> tuple[str, ...]:
    if isinstance(value, str):
        with_names = "<" in value or VIA in value
        value = re.findall(r'(?:"[^"]*"|[^,;\n"])+' if with_names else r"[^\s,;]+", value)
    return tuple(read_items(value or [], info, sender_entry))


def _blocked_entries(value: object, info: ValidationInfo) -> tuple[str, ...]:
    return tuple(entry.partition(VIA)[0] for entry in _entries(value, info))


Allowed = Annotated[tuple[str, ...], PlainValidator(_entries)]
Blocked = Annotated[tuple[str, ...], PlainValidator(_blocked_entries)]
