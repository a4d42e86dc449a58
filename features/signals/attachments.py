"""Attachments that can run code or show a forged page. A harmless attachment gives no signal."""

from collections.abc import Iterator

from hamgate.features.mail import Mail
from hamgate.features.signals.hosts import names
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "ATTACHED_PROGRAM": Signal(2.5, "An attachment is a program, a disk image or a document with macros"),
    "ATTACHED_PAGE": Signal(1.0, "An attachment is a web page"),
    "ATTACHED_ARCHIVE": Signal(0.5, "An attachment is an archive of a kind that scanners often cannot open"),
    "ATTACHMENT_DISGUISED": Signal(2.0, "The name of an attachment hides its real type"),
}

_ENDINGS = {
    "ATTACHED_PROGRAM": """bat chm cmd cpl docm exe hta img iso jar js jse lnk msi pif scr vbe vbs vhd
        wsf xll xlsm""",
    "ATTACHED_PAGE": "htm html shtml xhtml",
    "ATTACHED_ARCHIVE": "7z ace arj cab lzh r00 r01 rar uue z",
}
_SIGNAL_OF = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}
_DOCUMENTS = names("doc docx jpeg jpg pdf png txt xls xlsx")
_RIGHT_TO_LEFT = "\u202e"


def find(mail: Mail) -> Iterator[str]:
    if mail.content.attachments:
        yield from sorted({signal for _, name in mail.content.attachments for signal in _judge(name)})


def _judge(name: str) -> Iterator[str]:
    stem, dot, ending = name.lower().rstrip(". ").rpartition(".")  # Windows drops trailing dots and spaces.
    signal = _SIGNAL_OF.get(ending) if dot else None
    if signal:
        yield signal
    if _RIGHT_TO_LEFT in name or (signal and "." in stem and stem.rpartition(".")[2].strip() in _DOCUMENTS):
        yield "ATTACHMENT_DISGUISED"
