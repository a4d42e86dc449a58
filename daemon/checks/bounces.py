"""Tell a bounce of mail that the site never sent (backscatter) from a real one.

A real bounce must never be flagged. So a bounce is unknown only if it quotes the header of the original,
and nothing in that header, or in what the site remembers, suggests that the original came from here.
"""

import re
import time

from hamgate.daemon.checks.correspondents import MESSAGE_ID
from hamgate.daemon.checks.memory import Memory
from hamgate.daemon.checks.names import is_own, server_names
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import domain_of, plain
from hamgate.features import Mail, arrival_time
from hamgate.features.headers import Fields, block_end, first, mailboxes, split_fields, unfold
from hamgate.features.mime import read_header

_MAX_BYTES, _MAX_IDS, _MAX_HEADERS = 200_000, 100, 10
_LONGEST_RETRY_SECONDS = 7 * 86400
_DAEMONS = ("mailer-daemon@", "postmaster@")
_HEADER_START = re.compile(rb"\n\r?\n(?=[!-9;-~]{1,60}:)")
# The servers that wrote a Received field or were verified in one, and the domain that made a signature.
_HANDLER = re.compile(r"(?:\bby |\bfrom [^ ]++ \(|(?:^|;) ?d ?= ?)([\w.-]++)")


def is_bounce(sender: str | None, mail: Mail) -> bool:
    """Whether this is a report of failed delivery, and no other automatic answer."""
    if sender and not sender.lower().startswith(_DAEMONS):
        return False
    return "delivery-status" in first(mail.fields, "content-type").lower() or mail.from_address.startswith(
        _DAEMONS
    )


def is_unknown(raw: bytes, memory: Memory, settings: Settings) -> bool:
    if (
        memory.watched_since is None
        or settings.outgoing.seconds_to_keep(is_message=True) < _LONGEST_RETRY_SECONDS
    ):
        return False
    start = raw[:_MAX_BYTES]
    if not (original := _quoted_header(start)):
        return False
    fields = split_fields(unfold(original))
    for message_id in list(dict.fromkeys(MESSAGE_ID.findall(start.decode(errors="replace"))))[:_MAX_IDS]:
        if memory.knows("message", message_id) or memory.knows("automatic", message_id):
            return False
    # A relay may have replaced the Message-ID.
    if any(memory.knows("address", plain(address)) for _, address in mailboxes(first(fields, "to"))):
        return False
    return not _names_us(fields, settings) and not _may_be_older(
        original, fields, memory.watched_since, settings
    )


def _may_be_older(original: bytes, fields: Fields, watched_since: float, settings: Settings) -> bool:
    """Whether the original looks like ours, and may have left before its Message-ID could be seen."""
    message_id = MESSAGE_ID.search(first(fields, "message-id"))
    if not message_id:
        return "received" not in fields
    latest = time.time() - (0 if "received" in fields else _LONGEST_RETRY_SECONDS)
    return (
        _is_our_host(domain_of(message_id[1]).lower(), settings)
        and (arrival_time(original) or latest) < watched_since
    )


def _quoted_header(raw: bytes) -> bytes:
    """The first block of fields in the body that has a From, whether it is attached or pasted into text."""
    starts = _HEADER_START.finditer(raw, max(read_header(raw)[1] - 3, 0))
    for start, _ in zip(starts, range(_MAX_HEADERS), strict=False):
        block = raw[start.end() : block_end(raw, start.end(), _MAX_BYTES)]
        if b"\nfrom:" in b"\n" + block.lower():
            return block
    return b""


def _names_us(fields: Fields, settings: Settings) -> bool:
    traces = [*fields.get("received", ()), *fields.get("dkim-signature", ())]
    hosts = {host for trace in traces for host in _HANDLER.findall(trace.lower())}
    return any(_is_our_host(host, settings) for host in hosts)


def _is_our_host(host: str, settings: Settings) -> bool:
    return host in server_names(settings) or is_own(host, settings)
