"""When two addresses are the same mailbox, and which list entries name a sender."""

from collections.abc import Mapping

from hamgate.features.headers import Fields, first, mailboxes


def plain(address: str) -> str:
    """In lower case, without needless quotes or a plus tag."""
    local, at, domain = address.lower().rpartition("@")
    if not at:
        return domain
    local = local.strip('"')
    return f"{local.partition('+')[0] or local}@{domain.rstrip('.')}"


def named_in_to(fields: Fields) -> set[str]:
    return {plain(address) for _, address in mailboxes(first(fields, "to"))}


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def owner_of(recipient: str, aliases: Mapping[str, str]) -> str:
    """The person whose policy, digest and quarantine this recipient shares."""
    address = plain(recipient)
    if not aliases:
        return address
    if owner := aliases.get(recipient.lower()) or aliases.get(address):
        return plain(owner)
    local, _, domain = address.rpartition("@")
    if not (target := aliases.get(domain)):
        return address
    address = target if "@" in target else f"{local}@{target}"
    return plain(aliases.get(address, address))


def patterns_for(sender: str) -> list[str]:
    """The entries that would match, closest first: the address, its domain, then parent domains."""
    if "@" not in sender:
        return []
    address = plain(sender)
    labels = domain_of(address).split(".")[-10:]
    return [sender.lower(), address, *(".".join(labels[start:]) for start in range(len(labels)))]
