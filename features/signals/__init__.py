"""Named findings that mean the same at every site. A name is a fixed tag and never holds text from mail."""

from hamgate.features.mail import Mail
from hamgate.features.signals import authentication

FAMILIES = (authentication,)
DESCRIPTIONS: dict[str, str] = {name: text for family in FAMILIES for name, text in family.SIGNALS.items()}


def signals(mail: Mail) -> list[str]:
    return [name for family in FAMILIES for name in family.find(mail)]
