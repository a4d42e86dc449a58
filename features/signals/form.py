"""Header fields that a mail program would not have written, and how the message is addressed."""

import re
from collections.abc import Iterator

from hamgate.features.mail import Mail
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "DATE_MALFORMED": Signal(1.5, "Date gives no date and time"),
    "SENDER_MALFORMED": Signal(1.5, "Sender holds no address"),
    "TO_UNDISCLOSED": Signal(1.0, "The recipients are not disclosed"),
    "REPLY": Signal(-1.0, "It answers an earlier message"),
    "REPLY_FAKED": Signal(0.5, "The subject claims a reply, and no earlier message is named"),
    "SUBJECT_CAPITALS": Signal(0.5, "The subject is all in capitals"),
    "NAME_ODD": Signal(1.0, "The sender's name is joined by underscores, or has a stray bracket"),
}

# Honest programs stray from RFC 5322 too, so any form will do that has a date and a time.
_DATE = re.compile(r"\d[ T]++\d\d?:\d\d")


def find(mail: Mail) -> Iterator[str]:
    fields, subject = mail.fields, mail.own_subject
    if "date" in fields and not _DATE.search(fields["date"][0]):
        yield "DATE_MALFORMED"
    if "sender" in fields and fields["sender"][0] and "@" not in fields["sender"][0]:
        yield "SENDER_MALFORMED"
    if "cc" not in fields and _undisclosed(mail):
        yield "TO_UNDISCLOSED"
    if "in-reply-to" in fields:
        yield "REPLY"
    elif subject[:3].lower() == "re:" and "references" not in fields:
        yield "REPLY_FAKED"
    if len(subject) > 9 and subject.isupper() and subject.isascii():
        yield "SUBJECT_CAPITALS"
    name = mail.from_name
    if ("_" in name and "@" not in name) or ("]" in name and "[" not in name):
        yield "NAME_ODD"


def _undisclosed(mail: Mail) -> bool:
    if "to" not in mail.fields:
        return True
    to = mail.fields["to"][0][:40].lower()
    return "undisclosed" in to or to.startswith("recipients")
