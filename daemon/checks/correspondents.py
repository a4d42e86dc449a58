"""What is remembered of outgoing mail, and what that says of mail that comes in.

Free mail counts by address only. Automatic mail, such as an out-of-office reply, makes no correspondent,
and an answer to it earns nothing: any spammer can provoke one.
"""

import re
import time
from collections.abc import Iterable
from functools import lru_cache

from hamgate.daemon.checks.memory import Memory
from hamgate.daemon.checks.names import is_own
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import ascii_domain, domain_of, plain
from hamgate.daemon.store import Store
from hamgate.daemon.store.correspondents import Entry
from hamgate.features import Findings, Mail, arrival_time, organisational_domain
from hamgate.features.headers import Fields, first, mailboxes, split_fields
from hamgate.features.known import is_free_mail, is_well_known
from hamgate.features.lookalikes import skeleton
from hamgate.features.mime import read_header

MESSAGE_ID = re.compile(r"<([^\s<>]{1,250})>")
_MAX_REFERENCES = 10
_BATCH = 5000
_DOUBLED = re.compile(r"(.)\1++")
_AUTOMATIC_FIELDS = ("x-autoreply", "x-autorespond", "list-id")


def entries_of(
    fields: Fields, recipients: Iterable[str], settings: Settings, *, automatic: bool
) -> list[Entry]:
    """What to remember of one outgoing message."""
    automatic = automatic or _is_automatic(fields)
    entries: list[Entry] = []
    if settings.outgoing.message_days and (message_id := MESSAGE_ID.search(first(fields, "message-id"))):
        entries.append(("automatic" if automatic else "message", message_id[1]))
    if automatic or not settings.outgoing.correspondent_days:
        return entries
    for address in recipients:
        domain = ascii_domain(domain_of(address))
        if "@" in address and not is_own(domain, settings):
            entries.append(("address", plain(address)))
            if not is_free_mail(organisation := organisational_domain(domain)):
                entries += ("domain", organisation), ("skeleton", _outline(organisation))
    return entries


def remember_sent(store: Store, settings: Settings, messages: Iterable[bytes]) -> int:
    """Take correspondents from the messages of a Sent folder. Returns how many of them named one."""
    now, count = time.time(), 0
    batch: list[tuple[Entry, float]] = []
    for raw in messages:
        fields = split_fields(read_header(raw)[0])
        recipients = [
            address for name in ("to", "cc", "bcc") for _, address in mailboxes(first(fields, name))
        ]
        sent = min(arrival_time(raw) or now, now)
        entries = [
            entry for entry in entries_of(fields, recipients, settings, automatic=False)
            if now - sent < settings.outgoing.seconds_to_keep(is_message=entry[0] in ("message", "automatic"))
        ]  # fmt: skip
        count += any(kind == "address" for kind, _ in entries)
        batch += [(entry, sent) for entry in entries]
        if len(batch) >= _BATCH:
            store.correspondents.add_past(batch)
            batch = []
    if batch:
        store.correspondents.add_past(batch)
    return count


def with_correspondence(findings: Findings, mail: Mail, memory: Memory) -> Findings:
    """Add whether the message is a reply, and whether its author is, or imitates, a correspondent."""
    if not mail.from_address or (findings.dmarc == "fail" and not findings.forwarded):
        return findings
    organisation = organisational_domain(ascii_domain(domain_of(mail.from_address)))
    reply = any(memory.knows("message", message_id) for message_id in _references(mail.fields))
    address_known, domain_known = is_written_to(mail, memory), memory.knows("domain", organisation)
    believed = reply or bool(findings.aligned)  # To know the Message-ID is nearly as good as a signature.
    lookalike = not domain_known and memory.knows("skeleton", _outline(organisation))
    return findings._replace(
        reply=reply,
        correspondent=believed and address_known,
        correspondent_domain=believed and domain_known,
        lookalike=lookalike and not (is_free_mail(organisation) or is_well_known(organisation)),
    )


def is_written_to(mail: Mail, memory: Memory) -> bool:
    return memory.knows("address", plain(mail.from_address))


def _references(fields: Fields) -> list[str]:
    if "in-reply-to" not in fields and "references" not in fields:
        return []
    return MESSAGE_ID.findall(f"{first(fields, 'references')} {first(fields, 'in-reply-to')}")[
        -_MAX_REFERENCES:
    ]


def _is_automatic(fields: Fields) -> bool:
    """RFC 3834, and what older responders and mailing lists write. A read receipt is a report."""
    return (
        not (first(fields, "auto-submitted") or "no").lower().startswith("no")
        or first(fields, "precedence").lower() in ("bulk", "junk", "list", "auto_reply")
        or first(fields, "content-type").lower().startswith("multipart/report")
        or any(name in fields for name in _AUTOMATIC_FIELDS)
    )


@lru_cache(maxsize=4096)
def _outline(organisation: str) -> str:
    """The same for domains that differ only in look-alike letters or in a doubled one."""
    return _DOUBLED.sub(r"\1", skeleton(organisation))
