"""Tell a message from the envelope that a spamd client wrote in front of it.

Exim and spamass-milter put X-Envelope-From and X-Envelope-To first, and Exim and procmail an mbox
`From ` line. They count only above every other header: the server's own Received comes next, so a
sender cannot write there.

spamass-milter puts the second and later recipients under its own Received field. A sender could add to
those, but would gain no more than by really adding a recipient.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_MOST_BYTES = 256 << 10
_PREAMBLE = re.compile(rb"(?:From (?![ \t]*:)(\S*+)[^\n]*+\n)?((?>X-Envelope-(?:From|To):[^\n]*+\n)*+)")
_LATER_RECIPIENTS = re.compile(
    rb"Received: (?>[^\n]*+\n\t)++\(envelope-from [^\n]*\);?\r\n((?>X-Envelope-To: [^\n]*+\n)++)"
)
_ADDRESS = re.compile(r'(?>"[^"]*+"|[^\s<>,"])++')


class Unwrapped(NamedTuple):
    """A message, and the envelope that came in front of it."""

    preamble: bytes
    raw: bytes
    sender: str | None
    recipients: list[str]
    overrides_user: bool
    """For several recipients, spamass-milter names a default user who is none of them."""


def unwrap(message: bytes) -> Unwrapped:
    found = _PREAMBLE.match(message, 0, _MOST_BYTES)
    assert found  # Every part of the pattern is optional.
    sender = None if found[1] is None else found[1].decode(errors="replace").strip("<>")
    recipients = []
    later = _LATER_RECIPIENTS.match(message, found.end(), _MOST_BYTES) if found[2] else None
    for line in (found[2] + (later[1] if later else b"")).decode(errors="replace").split("\n")[:-1]:
        name, _, value = line.partition(":")
        if name == "X-Envelope-To":
            recipients += _ADDRESS.findall(value)
        else:
            sender = value.strip().strip("<>")
    sender = "" if sender == "MAILER-DAEMON" else sender
    return Unwrapped(found[0], message[found.end() :], sender, list(dict.fromkeys(recipients)), bool(later))


def qualified(user: str, domains: Sequence[str]) -> str:
    """A login name is taken to be at the site's first domain."""
    return f"{user}@{domains[0]}" if user and domains and "@" not in user else user
