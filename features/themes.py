"""The stock themes of fraud, and where a text speaks of them. Honest mail touches one or two at most.

The text grams learn wording from data, in every language. These English phrases stay beside them because
they can be looked for in all of a long text at little cost, and because they carry over to unseen sources
better than grams do. They are spelled as `words` reads them: without digits, most marks or the word "am".
"""

from functools import cache

import re2

THEMES = {
    "STRANGER": """dear friend, dear beloved, dear beneficiary, hello dear, attention dear, hello friend, hi
        my friend, dear one, dearest one, greetings to you, compliments of the, compliment of the season, i
        mrs, i mr, i dr, name is mr, name is mrs, name is dr, name is miss, i contacted you, you as a
        surprise, my humble""",
    "OVERTURE": """my dear, dearest, introduce myself, attn, contacting you, trying to reach you, in good
        faith, in good health, my previous email, my previous mail, did you receive my, this email still, more
        details upon, something important to""",
    "FORTUNE": """sum of, million usd, million united, million us, million dollars, million euros, million
        pounds, thousand dollars, states dollars, us$, usd$, $ million, your fund, the fund, this fund, these
        funds, huge amount, gold bars, gold dust""",
    "WINDFALL": """the beneficiary, sole beneficiary, as beneficiary, a beneficiary, fund beneficiary,
        attn beneficiary, attention beneficiary, beneficiaries, inheritance, next of kin, unclaimed,
        compensation, compensated,
        lottery, atm card, atm visa, atm master, consignment, trunk box, overdue payment, scam victims,
        scammed, your winning, donate the, donated to you, donation of, bank draft, abandoned fund""",
    "BEREAVED": """my late, late mr, late husband, late father, deceased, widow, who died, he died, orphanage,
        orphanages, orphans, less privileged, with cancer, from cancer, plane crash, his death, the death
        of""",
    "OFFICIAL": """barrister, barr, solicitor, esq, personal attorney, diplomat, diplomatic, united nations,
        imf, monetary fund, central bank, world bank, fbi, interpol, federal ministry, foreign remittance,
        bank of africa, auditor, bank manager""",
    "PROPOSAL": """business proposal, this proposal, a proposal for, lucrative, modalities, mutual benefit,
        risk free, foreign partner, your assistance, your cooperation, utmost, strictly confidential, top
        secret, this transaction, your country, trustworthy, loan offer, investment project, investment
        opportunity""",
    "PARTICULARS": """full name, full names, occupation, nationality, marital, your passport, international
        passport, direct phone, direct telephone, whatsapp number, private email, reconfirm, card details,
        seed phrase, recovery phrase""",
    "WRITE_BACK": """get back to me, urgent response, urgent reply, urgent attention, urgently, kindly reply,
        kindly contact, kindly get, kindly respond, contact him, contact mr, reply me, your response, if
        interested, you are interested, god bless, remain blessed""",
    "THREAT": """will be deleted, permanently deleted, be suspended, been suspended, been blocked, be
        deactivated, be terminated, account suspension, limited your account, account is limited, been
        limited, final warning, last warning, avoid suspension, avoid interruption, failure to update, failure
        to verify, failure to do so, keep access, lose access""",
    "MAILBOX": """mailbox quota, your mailbox, password expires, password will expire, keep same password,
        keep current password, keep my password, pending messages, incoming messages, incoming mails, incoming
        emails, undelivered messages, mail administrator, email administrator, webmail, revalidate, re
        validate, validate your""",
    "CUSTOMER": """dear user, dear customer, dear client, dear member, dear valued, dear account, dear email,
        dear paypal, dear ebay, dear sir, sir madam""",
    "BLACKMAIL": """your webcam, your camera and, recorded you, masturbating, adult sites, adult websites,
        porn sites, all your contacts, your own address, hacked your, access to your devices, my trojan, my
        malware, pegasus""",
    "BITCOIN": "bitcoin wallet, btc wallet, bitcoin address, btc address, in bitcoin, in bitcoins",
    "ERRAND": """are you at your desk, me the codes, scratch the, gift cards for, my direct deposit, my bank
        details, new bank details, quick task, cannot take calls, your cell number""",
    "CHOSEN": """you have been selected, you have been chosen, you've been selected, you've been chosen, you
        have won, you are a winner, lucky winner, claim your prize, short survey""",
    "EASY_MONEY": """make money, extra income, financial freedom, be your own boss, home based business, no
        experience, multi level, mlm, get rich, bad credit, need a loan, personal loan, personal loans,
        business loan, work from home, out of debt, no obligation, lowest rates, mortgage rates, bulk email,
        million email""",
    "EXCUSE": """to be removed, be removed from, not spam, not unsolicited, one time mailing, remove in the,
        with remove, word remove, future mailings, further mailings, marketing partners, opt in list, opted in
        to receive, future offers""",
    "COLD_CALL": """interested in acquiring, interested in purchasing, users list, contacts list, leads list,
        verified contacts, verified emails, target audience, counts and pricing, seo, backlinks, first page of
        google, guest post, professional manufacturer, leading manufacturer, our factory""",
    "VICE": """viagra, cialis, erection, erections, erectile, penis, porn, horny, hookup, sluts, casino, free
        spins, no prescription""",
    "QR_CODE": "scan the qr, scan this qr, scan qr, scan the barcode",
}
_NAMES = tuple(THEMES)
_MAX_PLACES = 12


def themes_of(text: bytes) -> list[str]:
    """The themes of a text in lower case that has spaces around its words."""
    found = _each_theme().Match(text)
    return [_NAMES[index] for index in sorted(found)] if found else []


def places_of(text: bytes) -> list[tuple[int, bytes]]:
    """Where the first phrases begin in such a text, each with the phrase."""
    matches = zip(_any_theme().finditer(text), range(_MAX_PLACES), strict=False)
    return [(match.start(), match[0]) for match, _ in matches]


def _pattern(phrases: str) -> bytes:
    """RE2 finds any of hundreds of phrases in one pass, which Python's own engine cannot."""
    choices = "|".join(" +".join(phrase.split()) for phrase in phrases.replace("$", r"\$").split(","))
    return f" (?:{choices})[ !?]".encode()


@cache
def _each_theme() -> re2.Set:
    patterns = re2.Set.SearchSet()
    for phrases in THEMES.values():
        patterns.Add(_pattern(phrases))
    patterns.Compile()
    return patterns


@cache
def _any_theme() -> "re2._Regexp":
    return re2.compile(_pattern(",".join(THEMES.values())))
