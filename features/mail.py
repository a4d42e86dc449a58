"""A message as its reader sees it. `parse` never raises, and its work is bounded at any size."""

import hashlib
import re
from functools import lru_cache

from hamgate.features.authentication import with_trusted_results
from hamgate.features.content import every_link, read_content
from hamgate.features.context import NO_CONTEXT, Context
from hamgate.features.decoding import decode_words
from hamgate.features.domains import hosts_of, organisation_of, organisational_domain
from hamgate.features.excerpts import excerpt_of
from hamgate.features.files import File
from hamgate.features.findings import Findings
from hamgate.features.headers import first, mailboxes, split_fields
from hamgate.features.markup import MAX_LINKS
from hamgate.features.mime import read_header, read_parts

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

_FILTER_TAG = re.compile(
    r"(?:[\[{(]|\*++)\s*+(?:(?:possible|probable|suspected|likely) )?(?:spam|junk|external)\b[^\]})*]{0,20}+"
    r"(?:[\]})]|\*++):?",
    re.I,
)


class Mail:
    """A parsed message, with what the site knows about it."""

    __slots__ = (
        "content",
        "context",
        "fields",
        "findings",
        "from_address",
        "from_domain",
        "from_name",
        "link_hosts",
        "own_subject",
        "parts",
        "signals",
        "subject",
        "text",
    )

    def __init__(self, raw: bytes, context: Context) -> None:
        self.context = context
        self.parts = read_parts(raw)
        self.fields = fields = self.parts[0].fields
        self.content = read_content(self.parts)
        self.text = self.content.text
        """The visible text of the body and of attached messages."""
        self.subject = decode_words(first(fields, "subject"))
        self.own_subject = _untagged(self.subject, context.subject_tag)
        """The subject without this site's tag or another filter's."""
        authors = fields.get("from", ("",))
        self.from_name, self.from_address, self.from_domain = _author(authors[0], len(authors))
        """The address is in lower case, and empty unless there is just one. The domain is organisational."""
        self.link_hosts = hosts_of([target for target, _ in self.content.links])
        """The distinct hosts of the links in the text, then of those inside attachments."""
        if inside := [host for file in self.files for host in file.hosts]:
            self.link_hosts = tuple(dict.fromkeys([*self.link_hosts, *inside[:MAX_LINKS]]))
        self.add_findings(context.findings)

    def add_findings(self, findings: Findings) -> None:
        """Take in the results of the checks, which need the parsed message and so come after it."""
        if findings is not self.context.findings:
            self.context = self.context._replace(findings=findings)
        self.signals: list[str] | None = None
        """The names of its signals, once they have been looked for."""
        header, trusted = self.parts[0].header, self.context.trusted_authserv
        self.findings: Findings = with_trusted_results(findings, header, trusted, self.from_domain)
        """The results of our own checks, or else those that a trusted server wrote in the header."""

    def excerpt(self) -> bytes:
        """The same as `excerpt` of the message's bytes, without parsing them again."""
        return excerpt_of(self.parts)

    def every_link_host(self) -> tuple[str, ...]:
        """`link_hosts` without its limit on links, for rules. It reads the text again."""
        return tuple(dict.fromkeys([*self.link_hosts, *hosts_of(every_link(self.parts, self.text))]))

    def header(self, name: str) -> str:
        """The topmost field of that name, unfolded and decoded, or ""."""
        return decode_words(first(self.fields, name.lower()))

    @property
    def message_id(self) -> str:
        return first(self.fields, "message-id")

    @property
    def authenticated(self) -> bool | None:
        """Whether SPF or DKIM proved the domain in From. It is None if that is not known."""
        return self.findings.aligned

    @property
    def files(self) -> list[File]:
        """Each attachment, followed by its members if it is a zip file."""
        return self.content.files

    @property
    def link_domains(self) -> tuple[str, ...]:
        """The distinct organisational domains of `link_hosts`."""
        return tuple(dict.fromkeys(map(organisational_domain, self.link_hosts)))

    @property
    def gtube(self) -> bool:
        """Whether the message has the standard test string for spam filters."""
        return GTUBE in self.text or GTUBE in self.subject


def parse(raw: bytes, context: Context = NO_CONTEXT) -> Mail:
    return Mail(raw, context)


def fingerprint(raw: bytes, context: Context = NO_CONTEXT) -> str:
    """The same for every copy of a message, whatever was added to it on its way or in a mailbox."""
    mail = parse(raw, context)
    identity = [first(mail.fields, name) for name in ("from", "to", "date", "message-id")]
    identity += [mail.own_subject, mail.text.replace("\n>From ", "\nFrom ")]
    identity += [target for target, _ in mail.content.links]
    identity += [name for _, name in mail.content.attachments]
    return hashlib.sha256(" ".join("\0".join(identity).split()).encode()).hexdigest()[:32]


def arrival_time(raw: bytes) -> float | None:
    """Seconds since the epoch, from the topmost Received field that has a date, or else from Date."""
    from email.utils import mktime_tz, parsedate_tz  # Slow to import, and scoring does not need it.

    fields = split_fields(read_header(raw)[0])
    stamps = [value.rpartition(";")[2] for value in fields.get("received", [])[:8]]
    for stamp in (*stamps, first(fields, "date")):
        try:
            if (parsed := parsedate_tz(stamp)) and 1970 <= parsed[0] < 3000:
                return float(mktime_tz(parsed))
        except (ValueError, OverflowError, IndexError):
            continue
    return None


@lru_cache(maxsize=1024)
def _author(value: str, fields: int) -> tuple[str, str, str]:
    authors = mailboxes(value)
    address = authors[0][1] if len(authors) == fields == 1 else ""
    return authors[0][0] if authors else "", address, organisation_of(address)


def _untagged(subject: str, tag: str) -> str:
    if tag := tag.strip():
        subject = subject.replace(tag, " ")
    return " ".join(_FILTER_TAG.sub(" ", subject).split())
