"""Header fields that a mail program would not have written, and how the message is addressed.

A field that is absent is no evidence, since archives and exports often drop fields.
"""

import re
from collections.abc import Iterator

from hamgate.features.headers import first
from hamgate.features.mail import Mail
from hamgate.features.signals.claims import reader_of
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "DATE_MALFORMED": Signal(1.5, "Date gives no date and time, or a time zone that does not exist"),
    "SENDER_MALFORMED": Signal(1.5, "Sender holds no address"),
    "MESSAGE_ID_MALFORMED": Signal(1.2, "The Message-ID does not have the standard form"),
    "MAILER_FORGED": Signal(
        1.5, "It names Outlook as its mail program, but is not written as Outlook writes"
    ),
    "MAILER_OBSOLETE": Signal(
        3.2, "It names Outlook Express as its mail program, long after that was retired"
    ),
    "HEADER_UNREADABLE": Signal(1.0, "The subject or the sender's name is in no declared charset"),
    "PRIORITY_HIGH": Signal(0.5, "It is marked as urgent"),
    "TO_UNDISCLOSED": Signal(0.4, "The recipients are not disclosed"),
    "TO_MALFORMED": Signal(1.0, "To holds no address with a full domain"),
    "REPLY": Signal(-1.0, "It answers an earlier message"),
    "REPLY_FAKED": Signal(0.8, "The subject claims a reply, but no earlier message is named or quoted"),
    "SUBJECT_CAPITALS": Signal(0.3, "The subject is all in capitals"),
    "SUBJECT_PADDED": Signal(1.5, "The subject ends in a code that is pushed out of sight by spaces"),
    "CALLS_BY_ADDRESS": Signal(1.8, "The subject or the greeting calls the reader by their mail address"),
}

# Honest programs stray from RFC 5322 too, so any form will do that has a date and a time.
_DATE = re.compile(r"\d[ T]++\d\d?:\d\d(?![:\d]*+ ++[+-](?:1[5-9]|[2-9]\d|\d\d(?!00|30|45))\d\d)")
_MESSAGE_ID = re.compile(r"<[^@\s]++@[^@\s>]++>")
_MODERN = re.compile(r" 20(?:1[6-9]|[2-9]\d) ")
_PADDED = re.compile(r"\S {6,}+\S{1,20}+$")
_GREETING = re.compile(r"\W*+(?:hi|hello|dear|hallo|hola|bonjour|olá),? ++([\w.@-]*\w)", re.I)
_QUOTE = re.compile(r"^>|wrote:|Original Message|^(?:From|To|Subject): ", re.M)


def find(mail: Mail) -> Iterator[str]:
    fields = mail.fields
    if "date" in fields and not _DATE.search(fields["date"][0]):
        yield "DATE_MALFORMED"
    if "sender" in fields and fields["sender"][0] and "@" not in fields["sender"][0]:
        yield "SENDER_MALFORMED"
    if mail.from_address and "message-id" in fields and not _MESSAGE_ID.match(fields["message-id"][0]):
        yield "MESSAGE_ID_MALFORMED"
    if first(fields, "x-mailer").startswith("Microsoft Outlook Express") and _MODERN.search(
        first(fields, "date")
    ):
        yield "MAILER_OBSOLETE"
    elif first(fields, "x-mailer").startswith("Microsoft Outlook") and _is_unlike_outlook(mail):
        yield "MAILER_FORGED"
    if first(fields, "x-priority").startswith(("1", "2")):
        yield "PRIORITY_HIGH"
    if "@" in first(fields, "in-reply-to") or "@" in first(fields, "references"):
        yield "REPLY"
    to = first(fields, "to")[:200].lower()
    if "cc" not in fields and (addressed := _addressed(mail, to)):
        yield addressed
    yield from _subject(mail)


def _is_unlike_outlook(mail: Mail) -> bool:
    """Outlook gives HTML a plain twin, and Outlook Express names its MIME library."""
    is_express = "Express" in mail.fields["x-mailer"][0] and "Mac" not in mail.fields["x-mailer"][0]
    return mail.parts[0].kind == "text/html" or (is_express and "x-mimeole" not in mail.fields)


def _addressed(mail: Mail, to: str) -> str:
    if "to" not in mail.fields:
        is_whole = mail.from_address and "date" in mail.fields and "message-id" in mail.fields
        return "TO_UNDISCLOSED" if is_whole else ""
    if "undisclosed" in to or to.startswith("recipients") or to.endswith(":;"):
        return "TO_UNDISCLOSED"
    return "TO_MALFORMED" if mail.from_address and to and "." not in to.partition("@")[2] else ""


def _subject(mail: Mail) -> Iterator[str]:
    subject, fields = mail.own_subject, mail.fields
    unthreaded = "in-reply-to" not in fields and "references" not in fields and "message-id" in fields
    if unthreaded and subject[:3].lower() == "re:" and not _QUOTE.search(mail.text, 0, 3000):
        yield "REPLY_FAKED"
    if len(subject) > 9 and subject.isupper() and subject.isascii():
        yield "SUBJECT_CAPITALS"
    if "      " in mail.subject and _PADDED.search(mail.subject):
        yield "SUBJECT_PADDED"
    if _calls_by_address(mail):
        yield "CALLS_BY_ADDRESS"
    if subject.count("\ufffd") + mail.from_name.count("\ufffd") > 2:
        yield "HEADER_UNREADABLE"


def _calls_by_address(mail: Mail) -> bool:
    """The part before the @ counts too, unless it could be a first name."""
    if not (reader := reader_of(mail)):
        return False
    greeted = greeting[1].lower() if (greeting := _GREETING.match(mail.text, 0, 100)) else ""
    local = reader.partition("@")[0]
    return reader in f"{greeted} {mail.own_subject.lower()}" or (greeted == local and not local.isalpha())
