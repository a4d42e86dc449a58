"""What a sender's display name says: which words identify someone, and which brand it claims.

The brands are those that phishing most often poses as. Any well-known domain's name can be claimed too, but
many of those are ordinary words, so such a claim is weaker evidence.
"""

import re
from functools import lru_cache
from operator import add
from typing import NamedTuple

from hamgate.features.lookalikes import ascii_skeleton, latin

BRANDS = frozenset(
    """aarp adac adobe aeon aldi airbnb aliexpress amazon americanexpress apple bankofamerica barclays binance
    bradesco citibank coinbase commerzbank correios correos costco dhl docusign dpd dropbox ebay facebook
    fedex geeksquad gmail google harborfreight homedepot hsbc icloud ikea instagram itau jcb kohls kucoin lidl
    linkedin livelo lowes mastercard mcafee metamask microsoft netflix norton office365 onedrive opensea
    paypal postbank postnl quickbooks rakuten royalmail samsclub santander sharepoint sparkasse spotify trezor
    trustwallet ups usps volksbank walgreens walmart wellsfargo wetransfer whatsapp""".split()
)
ROLES = frozenset(
    """account accounts admin administrator alert alerts app atendimento aviso banco bank billing care center
    centre cloud co com confirmation customer customers de delivery department dept desk do email express help
    helpdesk hr id inc info it jp konto kundenservice llc login ltd mail mailbox mailer member members message
    net no noreply not notice notification notifications official online package parcel pay payment payments
    payroll portal postmaster prime renewal reply reward rewards secure security server service services
    shipping storage support survey system team the tracking update updates verification verify wallet web
    webmail""".split()
)
"""Words that name a function, and say nothing of whose it is."""

# A site's real providers often have "mail" or "web" after its name, so those two prove nothing.
_AFFIXES = ROLES - {"mail", "email", "web"}
_WORD = re.compile(r"[^\W_]++")
_ONLY_WORDS = bytes(code if code < 128 and chr(code).isalnum() else 32 for code in range(256))
_BRAND_OF = {ascii_skeleton(brand): brand for brand in BRANDS}


class Name(NamedTuple):
    """A display name, taken apart."""

    words: tuple[str, ...]
    """In lower case, and with look-alikes of Latin letters replaced."""
    own: tuple[str, ...]
    """The words that are not `ROLES`, numbers or single letters."""
    brand: str
    """The first of the `BRANDS` that it has, or ""."""

    @property
    def is_only_brand(self) -> bool:
        """Whether it is like "PayPal Support", and unlike "Apple Tree Nursery"."""
        return bool(self.brand) and len("".join(self.own)) <= len(self.brand)

    def fits(self, label: str) -> bool:
        """Whether the name is spelled, in part or by its initials, in this label of a domain or address."""
        if any(len(word) > 2 and word in label for word in self.own):
            return True
        letters, initials = label.replace("-", ""), "".join([word[0] for word in self.words])
        short = "".join(
            [word[0] for word in self.words if len(word) > 3]
        )  # Initials often skip "of" and "the".
        return len(letters) > 1 and (letters in "".join(self.words) or letters in (initials, short))


@lru_cache(maxsize=4096)
def read_name(name: str) -> Name:
    words = words_of(name)
    own = tuple(word for word in words if word not in ROLES and len(word) > 1 and not word.isdigit())
    return Name(words, own, brand_in(words))


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(latin(text)))


def brand_in(words: tuple[str, ...]) -> str:
    """The first brand that up to three neighbouring words spell, however their letters are disguised."""
    shapes = ascii_skeleton(" ".join(words)).split()
    pairs = list(map(add, shapes, shapes[1:]))
    spellings = (*shapes, *pairs, *map(add, pairs, shapes[2:]), "".join(shapes))
    return next(filter(None, map(_BRAND_OF.get, spellings)), "")


def brand_mentioned(text: str) -> str:
    """The first brand that is a word of the text as it stands. This is much quicker than `brand_in`."""
    return next(
        filter(BRANDS.__contains__, text.encode().lower().translate(_ONLY_WORDS).decode().split()), ""
    )


def is_affixed(label: str, name: str, ending: str = "") -> bool:
    """Whether the label is the name with words such as "secure" or "support" around it."""
    before, found, after = ascii_skeleton(label).partition(ascii_skeleton(name))
    start = len(label) - len(after)
    affixes = [*label[: len(before)].split("-"), *label[start:].split("-")]
    plain = len(name) > 3 and found and label != name
    return bool(plain) and all(not word or word in _AFFIXES or word == ending for word in affixes)
