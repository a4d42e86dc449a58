"""Attachments that can run code or show a forged page. A harmless attachment gives no signal.

Only the strongest finding about what the files are is given, with ATTACHMENT_DISGUISED beside it.
"""

from collections.abc import Iterator

from hamgate.features.files import PROGRAM_TYPES, File
from hamgate.features.mail import Mail
from hamgate.features.mime import MAX_PARTS
from hamgate.features.signals.claims import is_ours
from hamgate.features.signals.hosts import read_host
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "ATTACHED_PROGRAM": Signal(6.0, "An attachment is a program or a disk image, or is a zip file with one"),
    "ATTACHED_LOGIN": Signal(6.0, "An attachment is a web page that asks for a password or other details"),
    "ATTACHED_LURE": Signal(6.0, "An attached picture or empty page runs a script, or leads to a web site"),
    "ATTACHED_MACROS": Signal(1.5, "An attachment is a document with macros"),
    "ATTACHED_PAGE": Signal(1.0, "An attachment is a web page"),
    "ATTACHED_ARCHIVE": Signal(1.0, "An attachment is an archive that is locked, unusual or has scripts"),
    "ATTACHMENT_DISGUISED": Signal(2.0, "The name of an attachment hides its real type"),
    "TOO_MANY_PARTS": Signal(
        12.0, "It has so many parts that the rest, and any attachment there, went unread"
    ),
}

_MACROS = frozenset("docm dotm pptm xlam xlsm".split())
_ARCHIVES = frozenset("7z ace arj cab lzh r00 r01 rar uue z".split())
_DOCUMENTS = frozenset("doc docx jpeg jpg mp3 pdf png txt wav xls xlsx".split())
_SCRIPTS = frozenset("bat cmd jar js ps1".split())
_RIGHT_TO_LEFT = "\u202e"
_PROJECT = 5  # A zip file with this many members may be someone's source code.


def find(mail: Mail) -> Iterator[str]:
    if len(mail.parts) >= MAX_PARTS:
        yield "TOO_MANY_PARTS"
    if not mail.files:
        return
    in_project = sum(file.zipped for file in mail.files) >= _PROJECT
    judged = [(file, _judge(mail, file, in_project and file.zipped)) for file in mail.files]
    if found := [signal for _, signal in judged if signal]:
        yield max(found, key=lambda signal: SIGNALS[signal].prior)
    if any(_RIGHT_TO_LEFT in file.name or (signal and _poses_as_document(file)) for file, signal in judged):
        yield "ATTACHMENT_DISGUISED"


def _judge(mail: Mail, file: File, in_project: bool) -> str:
    if file.is_program:
        return "ATTACHED_ARCHIVE" if in_project and file.ending in _SCRIPTS else "ATTACHED_PROGRAM"
    if file.opens_as in ("text/html", "image/svg+xml") and not in_project:
        return _page(mail, file)
    if file.ending in _MACROS:
        return "ATTACHED_MACROS"
    is_nested = file.zipped and (file.is_archive or file.ending == "zip")
    return "ATTACHED_ARCHIVE" if file.ending in _ARCHIVES or "locked" in file.traits or is_nested else ""


def _page(mail: Mail, file: File) -> str:
    """Reports have scripts too, but with text to read, and diagrams link to well-known sites or to ours."""
    traits = set(file.traits)
    hosts = [host for host in map(read_host, file.hosts) if not is_ours(mail, host.domain)]
    leads_out = any(
        host.kind not in ("known", "private") and host.domain != mail.from_domain for host in hosts
    )
    if "password" in traits or ("form" in traits and leads_out):
        return "ATTACHED_LOGIN"
    if "blank" in traits and (leads_out or traits & {"script", "redirect"}):
        return "ATTACHED_LURE"
    return "ATTACHED_PAGE" if file.opens_as == "text/html" or "script" in traits else ""


def _poses_as_document(file: File) -> bool:
    if file.ending in _DOCUMENTS:
        return file.real in PROGRAM_TYPES
    stem = file.name.lower().rstrip(". ").rpartition(".")[0]
    return "." in stem and stem.rpartition(".")[2].strip() in _DOCUMENTS
