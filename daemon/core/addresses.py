"""When two addresses are the same mailbox, and which list entries name a sender.

Domains are compared in their ASCII form (RFC 5890), so `bücher.example` is `xn--bcher-kva.example`.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from hamgate.features.headers import Fields, first, mailboxes

_MAX_LABELS = 10


def ascii_domain(domain: str) -> str:
    """The domain in lower case and as DNS has it. A name that IDNA forbids is only put in lower case."""
    if domain.isascii():
        return domain.lower().rstrip(".")
    import idna  # Its tables are slow to load, and most sites never need them.

    try:
        return idna.encode(domain[-255:], uts46=True).decode().rstrip(".")
    except UnicodeError:
        return domain.lower().rstrip(".")


def unicode_domain(domain: str) -> str:
    """The domain as its readers write it."""
    if "xn--" not in domain:
        return domain
    import idna

    try:
        return idna.decode(domain[-255:])
    except UnicodeError:
        return domain


def plain(address: str) -> str:
    """The address in lower case, with an ASCII domain, and without needless quotes or a plus tag."""
    local, at, domain = address.lower().rpartition("@")
    if not at:
        return domain
    local = local.strip('"')
    return f"{local.partition('+')[0] or local}@{ascii_domain(domain)}"


def named_in_to(fields: Fields) -> set[str]:
    return {plain(address) for _, address in mailboxes(first(fields, "to"))}


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def owner_of(recipient: str, aliases: Mapping[str, Sequence[str]]) -> str:
    """The mailbox whose policy and quarantine this recipient has, by the `aliases` setting.

    An address with one owner is that owner's. One with several owners stays a mailbox of its own.
    """
    address = plain(recipient)
    if not aliases:
        return address
    if owners := aliases.get(recipient.lower()) or aliases.get(address):
        return plain(owners[0]) if len(owners) == 1 else address
    local, _, domain = address.rpartition("@")
    if len(targets := aliases.get(domain, ())) != 1:
        return address
    address = targets[0] if "@" in targets[0] else f"{local}@{targets[0]}"
    owners = aliases.get(address, ())
    return plain(owners[0] if len(owners) == 1 else address)


@lru_cache(maxsize=4096)
def with_parents(domain: str) -> tuple[str, ...]:
    """The domain, and then each domain above it."""
    labels = domain.split(".")[-_MAX_LABELS:]
    return tuple(".".join(labels[start:]) for start in range(len(labels)))


@lru_cache(maxsize=1024)
def patterns_for(sender: str) -> tuple[str, ...]:
    """The entries that would match, closest first: the address, its domain, then parent domains."""
    if "@" not in sender:
        return ()
    address = plain(sender)
    domain = domain_of(address)
    as_typed = [] if sender == address else [f"{sender.rpartition('@')[0].lower()}@{domain}"]
    return (*as_typed, address, *with_parents(domain))
