"""Look inside attachments: their real types, the members of zip files, and the links and scripts in lures.

Nothing here raises, and nothing is run or rendered. The work for one message is bounded: every attachment's
type is read from its first bytes, and only the first few that can hold a lure are opened.
"""

import io
import re
from contextlib import suppress
from typing import NamedTuple

from hamgate.features import lures
from hamgate.features.decoding import base64_ending
from hamgate.features.domains import MAX_HOST
from hamgate.features.part import Part

RECORD_FIELD = "x-hamgate-file"
"""The header field in which an excerpt records a file. It is read only in a part that has no body."""
PROGRAM_TYPES = ("application/x-msdownload", "application/x-ms-shortcut", "application/x-iso9660-image")
PROGRAM_ENDINGS = frozenset(
    "bat chm cmd cpl exe hta img iso jar js jse lnk msi pif ps1 scr vbe vbs vhd vhdx wsf xll".split()
)

MAX_MEMBERS = 100
_MAX_OPENED = 8
_MAX_NAME = 200
_MAX_ZIP = 1_000_000
_MAX_ZIPPED_LURE = 60_000
_MAX_ENTRIES = 2000
_MAX_SNIFFED = 20
_START = 600
_ISO_MARK = 0x8001
_ZIP = "application/zip"
_SIGNATURES = {
    PROGRAM_TYPES[0]: rb"MZ",
    PROGRAM_TYPES[1]: rb"L\0\0\0\x01\x14\x02\0",
    "application/x-executable": rb"\x7fELF",
    _ZIP: rb"PK\x03\x04",
    "application/vnd.rar": rb"Rar!",
    "application/x-7z-compressed": rb"7z\xbc\xaf",
    "application/gzip": rb"\x1f\x8b",
    "application/x-ole-storage": rb"\xd0\xcf\x11\xe0",
    "application/rtf": rb"\{\\rt",
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "application/pdf": rb"\s*+%PDF-",
    "text/calendar": rb"\s*+(?i:BEGIN:VCALENDAR)",
    "text/html": rb"\s*+(?i:<(?:!doctype html|html|head|body|script|meta|form)\b)",
    "image/svg+xml": rb"\s*+(?=<).*?<svg\b",
}
_SIGNATURE = re.compile(rb"(?:\xef\xbb\xbf)?(?:(%b))" % b")|(".join(_SIGNATURES.values()), re.S)
_TYPES = ("", *_SIGNATURES)
# Browsers go by the name, so a page need not start like one.
_PAGE_ENDINGS = {"svg": "image/svg+xml", **dict.fromkeys(["htm", "html", "shtml", "xhtml"], "text/html")}
_ZIPPED_DOCUMENTS = frozenset("docx docm epub key numbers odp ods odt pages pptm pptx xlsm xlsx".split())


class File(NamedTuple):
    """An attachment, or a member of an attached zip file."""

    name: str
    declared: str
    """The media type in the part's header. It is empty for a member of a zip file."""
    real: str = ""
    """The media type that the first bytes show, or "" if they show none that is known here."""
    traits: tuple[str, ...] = ()
    """What was found inside: those that `lures` names, and "locked" for a zip file that cannot be read."""
    hosts: tuple[str, ...] = ()
    """Where the links inside lead."""

    @property
    def zipped(self) -> bool:
        return not self.declared

    @property
    def ending(self) -> str:
        """The extension in lower case. Windows drops dots and spaces after it."""
        _, dot, ending = self.name.lower().rstrip(". ").rpartition(".")
        return ending if dot else ""

    @property
    def is_program(self) -> bool:
        return self.real in PROGRAM_TYPES or self.ending in PROGRAM_ENDINGS

    @property
    def is_archive(self) -> bool:
        """Whether it is a zip file, and not a document that is stored as one."""
        return self.real == _ZIP and self.ending not in _ZIPPED_DOCUMENTS

    @property
    def opens_as(self) -> str:
        """The media type that decides what happens when the reader opens the file."""
        return _PAGE_ENDINGS.get(self.ending) or self.real or self.declared


def read_files(attachments: list[Part]) -> list[list[File]]:
    """For each attachment, its own description followed by those of its members."""
    found, opened = [], 0
    for part in attachments:
        file = File(_tidy(part.name), part.kind)
        if part.start == part.end or (part.end - part.start < 4 and not part.data().strip()):
            found.append(_recorded(file, part.fields.get(RECORD_FIELD, [])))
            continue
        file = file._replace(real=_real_type(part.data(_START)) or _disk_image(part))
        if (file.is_archive or file.opens_as in lures.TYPES) and (opened := opened + 1) <= _MAX_OPENED:
            found.append(
                _unzipped(file, part) if file.is_archive else [_opened(file, part.data(lures.MAX_BYTES))]
            )
        else:
            found.append([file._replace(traits=("locked",)) if file.is_archive else file])
    return found


def record(file: File) -> str:
    """The header line from which `read_files` restores the description once the body is gone."""
    return f"{RECORD_FIELD.title()}: {file.real}|{' '.join(file.traits)}|{' '.join(file.hosts)}|{file.name}"


def _recorded(file: File, values: list[str]) -> list[File]:
    """A sender may write these fields too, but only about an empty attachment, which can do no harm."""
    records = [value.split("|", 3) for value in values[: MAX_MEMBERS + 1] if value.count("|") >= 3]
    files = [
        File(
            _tidy(name),
            "",
            real,
            tuple(traits.split()),
            tuple(x[-MAX_HOST:] for x in hosts.split()[: lures.MAX_HOSTS]),
        )
        for real, traits, hosts, name in records
    ]
    return [files[0]._replace(name=file.name, declared=file.declared), *files[1:]] if files else [file]


def _tidy(name: str) -> str:
    return " ".join(name.split())[-_MAX_NAME:].strip()


def _real_type(start: bytes) -> str:
    signature = _SIGNATURE.match(start, 0, _START)
    return _TYPES[signature.lastindex or 0] if signature else ""


def _disk_image(part: Part) -> str:
    is_image = not part.kind.startswith("text/") and part.data(_ISO_MARK + 5)[_ISO_MARK:] == b"CD001"
    return PROGRAM_TYPES[2] if is_image else ""


def _opened(file: File, data: bytes) -> File:
    traits, hosts = lures.read(file.opens_as, data)
    return file._replace(traits=traits, hosts=hosts)


def _unzipped(file: File, part: Part) -> list[File]:
    """Of a large zip file only the end is read, which lists the names."""
    import zipfile  # It is slow to import, and most mail has no need of it.

    start = max(part.start, part.end - _MAX_ZIP)
    whole, data = start == part.start, part.raw[start : part.end]
    data = part.data() if whole else base64_ending(data) if part.is_encoded else data
    locked = file._replace(traits=("locked",))
    if data.count(b"PK\x01\x02") > _MAX_ENTRIES:
        return [locked]
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except Exception:  # On damaged input, zipfile raises many kinds of error besides its own.
        return [locked]
    entries = [(File(_tidy(e.filename), ""), e) for e in archive.infolist() if not e.filename.endswith("/")]
    entries.sort(key=lambda pair: not pair[0].is_program)  # Harmless names must not crowd out a program.
    members = []
    for number, (member, entry) in enumerate(entries[:MAX_MEMBERS]):
        # The other methods of compression cannot be stopped after a given number of bytes.
        readable = whole and entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if readable and number < _MAX_SNIFFED:
            is_lure = member.opens_as in lures.TYPES and len(entries) <= 3
            with suppress(Exception), archive.open(entry) as stream:
                data = stream.read(_MAX_ZIPPED_LURE if is_lure else _START)
                member = member._replace(real=_real_type(data))
                member = _opened(member, data) if is_lure else member
        members.append(member)
    return [locked if any(entry.flag_bits & 1 for _, entry in entries) else file, *members]
