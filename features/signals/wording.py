"""The stock themes of fraud, in English. Honest mail touches one or two; a fraud needs several.

A theme counts once however many of its phrases appear. Phrases are spelled as `features.words` reads them,
which drops "am" with the times of day.
"""

from hamgate.features.signals.signal import Signal
from hamgate.features.words import Words

_THEMES = {
    "SAYS_STRANGER": (
        "It greets or introduces itself as a stranger would",
        """dear friend, dear beloved, dear beneficiary, dear sir, sir madam, hello dear, attention dear,
        my dear, dearest, greetings to you, compliments of the, compliment of the season, i mrs, i mr, i dr,
        name is mr, name is mrs, name is dr, name is miss, contacting you, i contacted you,
        you as a surprise, introduce myself, attn""",
    ),
    "SAYS_FORTUNE": (
        "It speaks of a fortune",
        """sum of, million usd, million united, million us, million dollars, million euros, million pounds,
        thousand dollars, states dollars, us$, usd$, $ million, your fund, the fund, this fund, these funds,
        huge amount, gold bars, gold dust""",
    ),
    "SAYS_WINDFALL": (
        "It speaks of money that awaits the reader",
        """beneficiary, beneficiaries, inheritance, next of kin, unclaimed, compensation, compensated,
        lottery, atm card, atm visa, atm master, consignment, trunk box, overdue payment, scam victims,
        scammed, your winning, donate the, donation of, bank draft, abandoned fund""",
    ),
    "SAYS_BEREAVED": (
        "It tells of a death or a last illness",
        """my late, late mr, late husband, late father, deceased, widow, who died, he died, orphanage,
        orphanages, orphans, less privileged, with cancer, from cancer, plane crash, his death,
        the death of""",
    ),
    "SAYS_OFFICIAL": (
        "It invokes a lawyer, a diplomat or a high authority",
        """barrister, barr, solicitor, esq, personal attorney, diplomat, diplomatic, united nations, imf,
        monetary fund, central bank, world bank, fbi, interpol, federal ministry, foreign remittance,
        bank of africa, auditor, bank manager""",
    ),
    "SAYS_PROPOSAL": (
        "It proposes a private deal",
        """business proposal, this proposal, a proposal for, lucrative, modalities, mutual benefit,
        risk free, foreign partner, your assistance, your cooperation, utmost, strictly confidential,
        top secret, this transaction, your country, trustworthy, loan offer, investment project,
        investment opportunity""",
    ),
    "SAYS_PARTICULARS": (
        "It asks for personal particulars",
        """full name, full names, occupation, nationality, marital, your passport, international passport,
        home address, direct phone, direct telephone, whatsapp number, private email, reconfirm""",
    ),
    "SAYS_WRITE_BACK": (
        "It presses for an answer",
        """get back to me, urgent response, urgent reply, urgent attention, urgently, kindly reply,
        kindly contact, kindly get, kindly respond, contact him, contact mr, reply me, your response,
        if interested, you are interested, god bless, remain blessed""",
    ),
    "SAYS_THREAT": (
        "It threatens the loss of an account, or exposure",
        """will be deleted, permanently deleted, be suspended, been suspended, been blocked, be deactivated,
        final warning, mailbox quota, your mailbox, password expires, bitcoin wallet, btc wallet,
        your webcam, hacked, masturbating""",
    ),
    "SAYS_VICE": (
        "It offers pills, sex or gambling",
        """viagra, cialis, erection, erections, erectile, penis, porn, horny, hookup, sluts, casino,
        free spins""",
    ),
}

SIGNALS = {name: Signal(0.6, description) for name, (description, _) in _THEMES.items()}
SIGNALS["SAYS_SEVERAL"] = Signal(1.0, "It has more than one of the stock themes of fraud")
_COMMON = frozenset(b"your you this these the that will been who with from name".split())


def _index() -> dict[bytes, list[tuple[bytes, str]]]:
    """The phrases by their rarest-looking word, so that most are never searched for."""
    index: dict[bytes, list[tuple[bytes, str]]] = {}
    for name, (_, phrases) in _THEMES.items():
        for words in map(bytes.split, phrases.encode().split(b",")):
            phrase = b" %b " % b" ".join(words)
            index.setdefault(max(words, key=lambda word: (word not in _COMMON, len(word))), []).append(
                (phrase, name)
            )
    return index


_PHRASES = _index()
_KEYS = frozenset(_PHRASES)


def find(words: Words) -> list[str]:
    keys, text = _KEYS.intersection(words.each), words.text
    themes = sorted({name for key in keys for phrase, name in _PHRASES[key] if phrase in text})
    return [*themes, "SAYS_SEVERAL"] if len(themes) > 1 else themes
