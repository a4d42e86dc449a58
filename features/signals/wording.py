"""The stock themes of fraud that a message speaks of. A theme counts once, however many phrases it has."""

from hamgate.features.known import is_free_mail
from hamgate.features.mail import Mail
from hamgate.features.signals.claims import is_from_us
from hamgate.features.signals.signal import Signal
from hamgate.features.themes import themes_of
from hamgate.features.words import Words

SIGNALS = {
    "SAYS_STRANGER": Signal(1.5, "It greets or introduces itself as a stranger would"),
    "SAYS_OVERTURE": Signal(0.8, "It opens with an endearment, or explains why the sender is writing"),
    "SAYS_FORTUNE": Signal(0.8, "It speaks of a fortune"),
    "SAYS_WINDFALL": Signal(0.9, "It speaks of money that awaits the reader"),
    "SAYS_BEREAVED": Signal(0.8, "It tells of a death or a last illness"),
    "SAYS_OFFICIAL": Signal(0.6, "It invokes a lawyer, a diplomat or a high authority"),
    "SAYS_PROPOSAL": Signal(0.8, "It proposes a private deal"),
    "SAYS_PARTICULARS": Signal(0.4, "It asks for personal details"),
    "SAYS_WRITE_BACK": Signal(0.7, "It presses for an answer"),
    "SAYS_THREAT": Signal(0.7, "It threatens the loss of an account"),
    "SAYS_MAILBOX": Signal(1.0, "It warns of trouble with the reader's mailbox or password"),
    "SAYS_CUSTOMER": Signal(0.3, "It greets a customer or user whose name it does not know"),
    "SAYS_BLACKMAIL": Signal(1.5, "It claims to have spied on the reader"),
    "SAYS_BITCOIN": Signal(1.0, "It asks for bitcoin"),
    "SAYS_ERRAND": Signal(1.0, "It asks for gift cards, a quick favour or a change of bank details"),
    "SAYS_CHOSEN": Signal(0.6, "It says that the reader has won or was chosen"),
    "SAYS_EASY_MONEY": Signal(0.6, "It offers easy money or credit"),
    "SAYS_EXCUSE": Signal(0.6, "It makes a bulk mailer's excuses for writing"),
    "SAYS_COLD_CALL": Signal(1.0, "It offers address lists, search rankings or a factory's goods"),
    "SAYS_VICE": Signal(0.6, "It offers pills, sex or gambling"),
    "SAYS_SEVERAL": Signal(1.0, "It has three or more of the stock themes of fraud"),
    "SAYS_NOTHING": Signal(1.0, "It has a subject, but no text"),
    "EXTORTION": Signal(5.0, "It claims to have spied on the reader, and asks for bitcoin"),
    "QR_CODE_LURE": Signal(4.0, "It asks the reader to scan a code, or else lose an account"),
}
_PAIRS = {
    "EXTORTION": ("BLACKMAIL", {"BITCOIN"}),
    "QR_CODE_LURE": ("QR_CODE", {"THREAT", "MAILBOX"}),
}


def find(mail: Mail, words: Words) -> list[str]:
    end = len(words.subject) + 1  # No phrase runs on from the subject: "Hello" and "Dear Ann" are innocent.
    if not (themes := themes_of(b"%b |%b" % (words.text[:end], words.text[end - (end == 1) :]))):
        is_blank = len(words.text) - len(words.subject) < 4 and not mail.content.tags and not mail.files
        return ["SAYS_NOTHING"] if is_blank and words.subject and _is_from_strange_firm(mail) else []
    for signal, (theme, partners) in _PAIRS.items():
        if theme in themes and not partners.isdisjoint(themes):
            return [signal]
    found = [f"SAYS_{theme}" for theme in themes if theme != "QR_CODE"]  # Tickets have codes too.
    return [*found, "SAYS_SEVERAL"] if len(found) > 2 else found


def _is_from_strange_firm(mail: Mail) -> bool:
    """Friends and colleagues do send notes that are all subject."""
    return bool(mail.from_domain) and not is_free_mail(mail.from_domain) and not is_from_us(mail)
