"""Text that is written to read one way to a person and another way to a filter."""

import re
from collections.abc import Iterator

from hamgate.features.mail import Mail
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "LOOK_ALIKE_LETTERS": Signal(1.5, "Latin words hold Cyrillic, Greek or mathematical letters"),
    "INVISIBLE_CHARACTERS": Signal(1.0, "Invisible characters split words"),
    "HIDDEN_TEXT": Signal(0.5, "Much of the text is hidden from the reader"),
    "PICTURE_ONLY": Signal(1.0, "It is a picture with a link, and has next to no text"),
    "WALLET_ADDRESS": Signal(3.0, "It gives a bitcoin address to pay to"),
}

_PREVIEW = 7000  # Newsletters hide a line of preview text and a run of filler.
_READ = 600
_LONGEST_DEMAND = 5000
_LEAST_TEXT = 120
_FOREIGN = "\u0391-\u03a1\u03b9\u03bd\u03bf\u03c1\u0400-\u04ff"
_LOOK_ALIKE = re.compile(rf"[{_FOREIGN}](?<=[A-Za-z].)[{_FOREIGN}]?[A-Za-z]")
_WALLET = re.compile(r"(?<![\w/=-])(?:bc1[a-z0-9]{25,60}+|[13](?![a-f\d]{25})[a-km-zA-HJ-NP-Z1-9]{25,34}+)\b")
_STYLED = re.compile("[\U0001d400-\U0001d6a3]{3}")
_SPLIT = re.compile(
    "[\u200b-\u200f\u2060-\u2064\ufeff](?<=[A-Za-z].)[\u200b-\u200f\u2060-\u2064\ufeff]{0,8}+[A-Za-z]"
)


def find(mail: Mail) -> Iterator[str]:
    if mail.content.hidden > _PREVIEW and mail.content.hidden > len(mail.text):
        yield "HIDDEN_TEXT"
    if len(mail.text) < _LEAST_TEXT and mail.content.links and mail.content.has_picture:
        yield "PICTURE_ONLY"
    letter = mail.text if len(mail.text) < _LONGEST_DEMAND and len(mail.content.links) < 4 else ""
    if ("BTC" in letter or "itcoin" in letter) and _WALLET.search(letter):
        yield "WALLET_ADDRESS"
    heading = f"{mail.from_name} {mail.own_subject}"
    text = f"{heading} {mail.text[:_READ]}"
    if text.isascii():
        return
    if _STYLED.search(heading) or _LOOK_ALIKE.search(text):
        yield "LOOK_ALIKE_LETTERS"
    if len(_SPLIT.findall(text)) > 1:
        yield "INVISIBLE_CHARACTERS"
