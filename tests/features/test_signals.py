import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.features import Context, Findings, parse
from hamgate.features.signals import CHECKED, SIGNALS, attachments, signal_names

FIELDS = {
    "From": "kim@shop.example",
    "To": "sam@example.org",
    "Date": "Tue, 3 Mar 2026 09:15:00 +0000",
    "Message-ID": "<1@shop.example>",
    "Subject": "Hello",
    "Content-Type": "text/html; charset=utf-8",
}
OF_FILES = set(attachments.SIGNALS)  # test_files.py has their cases, and tests/checks has those of CHECKED.
SITE = Context(own_domains=frozenset(["example.org"]), protected_names=("Bob Stone",))


def found(body="Good morning", context=SITE, **fields):
    fields = FIELDS | {name.replace("_", "-"): value for name, value in fields.items()}
    header = "".join(f"{name}: {value}\n" for name, value in fields.items() if value is not None)
    mail = parse(f"{header}\n{body}\n".encode(), context)
    names = signal_names(mail)
    assert len(names) == len(set(names))
    return set(names)


def link(*targets, text="here"):
    return {"body": " ".join(f'<a href="{target}">{text}</a>' for target in targets)}


def checked(**findings):
    return {"context": SITE._replace(findings=Findings(checked=True, **findings))}


PLAIN = {"Content_Type": "text/plain"}
UNPROVED = checked(aligned=False, spf="none", dkim="none", dmarc="none")
DISPROVED = checked(aligned=False, dkim="fail")
SIGNATURE = "v=1; a=rsa-sha256; d=shop.example; s=a; b=AAAA"
ONE_CLICK = {
    "List_Unsubscribe": "<https://shop.example/u>",
    "List_Unsubscribe_Post": "List-Unsubscribe=One-Click",
}
NEWSLETTER = {
    "From": "Fernhill <hi@fernhill.example>",
    "DKIM_Signature": SIGNATURE.replace("shop", "fernhill"),
    "In_Reply_To": "<1@example.org>",
    **ONE_CLICK,
    **link("https://fernhill.example/"),
}
CASES = [
    ("", {}),
    # The sender
    ("", {"From": "Kim Lee <kim.lee@gmail.example>", **PLAIN}),
    ("FROM_FREE_MAIL", {"From": "kim@posteo.de", **PLAIN}),
    ("FROM_FREE_MAIL ADDRESS_NUMBERED FREE_MAIL_BULK", {"From": "Kim <kim2291@yahoo.com>"}),
    ("FROM_RANDOM", {"From": "kim@mail.xkqzvbnwpt.example"}),
    ("FROM_RANDOM", {"From": "kim@xkqzvbnwpt.shop.example"}),
    *(("", {"From": f"kim@{name}.example"}) for name in ("strengthsfinder", "szczyrzyc", "schwarzkopf")),
    ("FROM_CHEAP_DOMAIN", {"From": "kim@example.icu"}),
    ("FROM_RENTED", {"From": "kim@shop.duckdns.org"}),
    ("FROM_MALFORMED", {"From": "kim@shop"}),
    ("FROM_CRAMPED", {"From": "Kim<kim@shop.example>"}),
    ("ADDRESS_RANDOM", {"From": "xkqzvbnwpt@shop.example"}),
    ("FROM_WELL_KNOWN LINK_TO_AUTHOR LINKS_WELL_KNOWN", {"From": "a@etsy.com", **link("https://etsy.com/")}),
    ("BUTTONS_ELSEWHERE", {"From": "a@etsy.com", **link("https://example.net/")}),
    ("AUTH_UNALIGNED", {"From": "a@etsy.com", **UNPROVED}),
    ("NAME_FITS_DOMAIN", {"From": "The Fernhill Team <hi@mail.fernhill.example>"}),
    ("NAME_FITS_DOMAIN", {"From": "Friends of Green Lane <hi@fgl.example>", **link("https://example.net/")}),
    ("NAME_UNRELATED", {"From": "Great Deals <kim@shop.example>", "DKIM_Signature": SIGNATURE}),
    ("", {"From": "Eva Lind <office@fernhill.example>", "body": "Eva Lind, Fern Hill Ltd"}),
    ("", {"From": "三木剛 <tsuyoshi@shop.example>"}),
    ("NAME_ONLY_ROLE", {"From": "Mail Service <kim@service-centre.example>"}),
    ("DOMAIN_UNNAMED", {"From": "Hearing Secret <hearing@shop.example>", **link("http://shop.example/a")}),
    ("", {"From": "Accounts <accounts@shop.example>"}),
    ("REPLY_TO_ELSEWHERE", {"From": "www-data@host.example", "Reply_To": "kim@gmail.example"}),
    ("", {"From": "Kim <kim1987@gmail.example>", **PLAIN}),
    ("NAME_TITLED", {"From": "Mrs. Kim <kim@shop.example>"}),
    ("NAME_ODD", {"From": "Kim_News <kim@shop.example>"}),
    ("REPLY_TO_ELSEWHERE", {"Reply_To": "kim@example.net"}),
    ("", {"Reply_To": "help@support.shop.example"}),
    ("REPLY_TO_FREE_MAIL", {"Reply_To": "Kim <kim@gmail.example>"}),
    ("", {"From": "Website <www@example.org>", "Reply_To": "kim@gmail.example"}),
    ("", {"Reply_To": "list@example.net", "List_Post": "<mailto:list@example.net>"}),
    ("ENVELOPE_ELSEWHERE", {"context": Context("bounce@example.net")}),
    ("", {"context": Context("bounce@mail.shop.example")}),
    ("", {"context": Context("")}),
    ("SIGNED_AS_AUTHOR", {"DKIM_Signature": SIGNATURE}),
    ("", {"DKIM_Signature": SIGNATURE.replace("shop", "other")}),
    # Credit lasts only while the sender can be believed.
    ("NAME_FITS_DOMAIN LINK_TO_AUTHOR SIGNED_AS_AUTHOR ONE_CLICK_UNSUBSCRIBE REPLY", NEWSLETTER),
    ("NAME_FITS_DOMAIN LINK_TO_AUTHOR AUTH_UNALIGNED", NEWSLETTER | UNPROVED),
    ("DKIM_FAIL", NEWSLETTER | DISPROVED),
    ("PROTECTED_NAME", NEWSLETTER | {"From": "Bob Stone <hi@fernhill.example>"} | checked(aligned=True)),
    # Impersonation; tests/models/test_starter.py has forty more cases.
    ("OWN_DOMAIN_UNPROVED AUTH_UNALIGNED", {"From": "ceo@mail.example.org", **UNPROVED}),
    ("OWN_DOMAIN_FORGED DKIM_FAIL", {"From": "ceo@mail.example.org", **DISPROVED}),
    ("OWN_DOMAIN_RELAYED DKIM_FAIL", {"From": "a@example.org", "List_Post": "<mailto:a@b.c>", **DISPROVED}),
    ("", {"From": "ceo@example.org"}),
    *(
        ("OWN_DOMAIN_LOOKALIKE", {"From": f"kim@{host}"})
        for host in ("exarnple.com", "exampel.org", "ex-ample.org", "example.org.shop.example")
    ),
    ("OWN_DOMAIN_LOOKALIKE BRAND_LOOKALIKE", {"From": "kim@examp1e.org"}),
    ("", {"From": "kim@example.net"}),
    ("NAME_CLAIMS_US", {"From": '"boss@example.org" <kim@shop.example>'}),
    ("NAME_CLAIMS_DOMAIN", {"From": '"boss@example.com" <kim@shop.example>'}),
    ("", {"From": '"kim@shop.example" <kim@shop.example>'}),
    ("NAMESAKE", {"From": "Bob Stone <bstone@shop.example>"}),
    ("BRAND_LOOKALIKE", {"From": "kim@paypal-secure.example"}),
    ("BRAND_LOOKALIKE", {"From": "kim@wik1pedia.example"}),
    ("BRAND_LOOKALIKE", {"From": "kim@micosoft.example"}),
    ("BRAND_LOOKALIKE", {"From": "kim@arnazon.example", "Subject": "Your Amazon order"}),
    ("", {"From": "kim@finance.example"}),
    ("", {"From": "kim@hbxgroup.example", "body": "Kim Lee, HBX Group"}),
    ("NAME_CLAIMS_BRAND LOOK_ALIKE_LETTERS", {"From": "P\u0430yPal Support <kim@shop.example>"}),
    ("BRAND_FORGED BUTTONS_ALL_ANONYMOUS", {"From": "PayPal <a@paypal.com>", **link("https://bit.ly/a")}),
    ("NAME_HAS_BRAND", {"From": "Costco Giveaway <kim@shop.example>"}),
    ("NAME_HAS_BRAND", {"From": "Tripadvisor Rewards <kim@shop.example>"}),
    ("", {"From": "Kim Appleby <kim@shop.example>"}),
    ("SUBJECT_HAS_BRAND", {"Subject": "Your Netflix membership"}),
    # The form of the header
    ("DATE_MALFORMED", {"Date": "03-03-2026"}),
    ("DATE_MALFORMED", {"Date": "3 Mar 2026 09:15:00 -1900"}),
    ("", {"Date": "3 Mar 26 9:15 GMT"}),
    ("", {"Date": "Tue Mar  3 09:15:00 2026"}),
    ("", {"Date": "3 Mar 2026 09:15:00 +0545"}),
    ("SENDER_MALFORMED", {"Sender": "qwertyuiop"}),
    ("MESSAGE_ID_MALFORMED", {"Message_ID": "12345"}),
    ("MAILER_FORGED", {"X_Mailer": "Microsoft Outlook 16.0"}),
    ("MAILER_OBSOLETE", {"X_Mailer": "Microsoft Outlook Express 6.00", **PLAIN}),
    ("HEADER_UNREADABLE", {"Subject": "=?utf-8?q?=FF_=FF_=FF?="}),
    ("PRIORITY_HIGH", {"X_Priority": "1 (Highest)"}),
    ("TO_UNDISCLOSED", {"To": "undisclosed-recipients:;"}),
    ("TO_UNDISCLOSED", {"To": None}),
    ("", dict.fromkeys(["From", "To", "Date", "Message_ID"])),
    ("TO_MALFORMED", {"To": "Customer"}),
    ("REPLY_FAKED", {"Subject": "RE: Hello"}),
    ("SUBJECT_CAPITALS", {"Subject": "READ THIS TODAY"}),
    ("SUBJECT_PADDED", {"Subject": "Hello            x7k2"}),
    ("CALLS_BY_ADDRESS", {"Subject": "Notice for sam@example.org"}),
    ("CALLS_BY_ADDRESS", {"To": "sam.lee@example.org", "body": "Dear sam.lee, good morning"}),
    ("", {"body": "Dear Sam, good morning"}),
    ("ONE_CLICK_UNSUBSCRIBE FEEDBACK_LOOP", {**ONE_CLICK, "Feedback_ID": "1:2:shop"}),
    # Links
    ("LINK_TO_AUTHOR", link("https://www.shop.example/a")),
    ("BUTTONS_ELSEWHERE", {"From": "kim@example.co.uk", **link("https://other-example.co.uk/")}),
    ("LINKS_ELSEWHERE", {"body": "See https://example.net/", **PLAIN}),
    ("LINKS_ALL_ANONYMOUS", {"body": "See https://bit.ly/a", **PLAIN}),
    ("", {"body": "See https://youtu.be/a and https://docs.google.com/a", **PLAIN}),
    ("BUTTONS_ELSEWHERE LINK_TEXT_ELSEWHERE", link("https://example.net/", text="https://bank.example/in")),
    ("BUTTONS_ELSEWHERE LINK_TEXT_DECEIVES", link("https://example.net/", text="www.paypal.com")),
    ("LINK_TO_AUTHOR", link("https://click.shop.example/1", text="www.example.net")),
    *(
        ("BUTTONS_ALL_ANONYMOUS", link(f"http://{host}/a"))
        for host in ("203.0.113.9:81", "example.pages.dev", "example.icu", "xkqzvbnwpt.example")
    ),
    ("LINK_TO_ADDRESS BUTTONS_ELSEWHERE", link("http://shop.example@example.net/")),
    ("", {"From": "alerts@example.org", **link("http://203.0.113.9/")}),
    ("", link("http://192.168.1.1/", "http://172.16.0.1/", "http://intranet/")),
    *(
        (f"{name} LINK_TO_AUTHOR", link(f"https://{host}/a", "https://shop.example"))
        for name, host in [
            ("LINK_SHORTENED", "bit.ly"),
            ("LINK_CHEAP_DOMAIN", "example.icu"),
            ("LINK_RANDOM", "xkqzvbnwpt.example"),
            ("LINK_POSES_AS_BRAND", "paypal.com.example.net"),
        ]
    ),
    ("LINK_FREE_HOSTING", link("https://www.google.com/url?q=https%3A%2F%2Fexample.pages.dev")),
    ("BUTTONS_ELSEWHERE LINK_CARRIES_ADDRESS", link("https://example.net/#sam@example.org")),
    ("LINK_TO_AUTHOR LINKS_MANY", link(*(f"https://shop.example/{number}" for number in range(9)))),
    (
        "LINK_TO_AUTHOR LINKS_ALL_ONE",
        {"body": "".join(f'<a href="http://shop.example">{x}</a>' for x in "abc")},
    ),
    # Disguises
    ("LOOK_ALIKE_LETTERS", {"Subject": "Your acc\u043eunt"}),
    ("LOOK_ALIKE_LETTERS", {"Subject": "\U0001d405\U0001d411\U0001d404\U0001d404 gift"}),
    ("", {"body": "Привет, 5 μs на Linux"}),
    ("INVISIBLE_CHARACTERS", {"body": "pa\u200bss\u200bword"}),
    ("HIDDEN_TEXT", {"body": f'Hi<div style="display:none">{"filler " * 2000}</div>'}),
    ("", {"body": f'Hi<div style="display:none">A preview{"&zwnj;&nbsp;" * 200}</div>'}),
    ("PICTURE_ONLY LINK_TO_AUTHOR", link("https://shop.example/", text="<img src=a>")),
    ("WALLET_ADDRESS", {"body": f"0.1 BTC an bc1q{'x7k2' * 9}"}),
    # Wording
    ("SAYS_STRANGER", {"body": "Dear Friend, I am Mrs. Example."}),
    ("SAYS_FORTUNE SAYS_WINDFALL", {"body": "As next of kin you get $4.5 million."}),
    ("SAYS_BEREAVED SAYS_OFFICIAL SAYS_PROPOSAL SAYS_SEVERAL", {"body": "A widow, a barrister: lucrative!"}),
    ("SAYS_OVERTURE", {"body": "Let me introduce myself."}),
    ("SAYS_PARTICULARS", {"body": "Full name:"}),
    ("SAYS_WRITE_BACK", {"body": "Get back<br>to me."}),
    ("SAYS_THREAT SAYS_CUSTOMER", {"body": "Dear user, your photos will be deleted."}),
    ("SAYS_MAILBOX SAYS_CHOSEN", {"body": "You have won! See your mailbox."}),
    ("SAYS_ERRAND SAYS_BITCOIN", {"body": "A quick task: pay in Bitcoin."}),
    ("SAYS_EASY_MONEY SAYS_EXCUSE", {"body": "Make money. This is not spam."}),
    ("SAYS_COLD_CALL SAYS_BLACKMAIL", {"body": "Backlinks from adult sites"}),
    ("SAYS_VICE", {"body": "(via\u200bgra)"}),
    ("EXTORTION", {"body": "I recorded you. Pay to my bitcoin wallet."}),
    ("QR_CODE_LURE", {"body": "Scan the QR code, or you will lose access."}),
    ("", {"body": "Scan the QR code at the gate."}),
    ("SAYS_NOTHING", {"body": ""}),
    ("", {"body": "", "From": "Kim <kim@gmail.example>", **PLAIN}),
    ("", {"body": "The specialist is skinny."}),
]


@pytest.mark.parametrize(("expected", "message"), CASES)
def test_signals(expected, message):
    assert found(**message) == set(expected.split())


def test_the_signals_are_found_again_when_findings_arrive():
    mail = parse(b"From: ceo@example.org\n\nHello", SITE)
    assert signal_names(mail) == []
    mail.add_findings(UNPROVED["context"].findings)
    assert "OWN_DOMAIN_UNPROVED" in signal_names(mail)


def test_every_signal_has_a_case():
    assert {name for expected, _ in CASES for name in expected.split()} - CHECKED == set(
        SIGNALS
    ) - CHECKED - OF_FILES


PIECES = st.lists(
    st.sampled_from([*'@.<>":/;=[]\\ _é\u202e', "http://", "d=", "xn--", "\u0430", "paypal", "%", "a", "com"])
).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(PIECES, PIECES)
def test_odd_fields_give_only_known_signals(one, other):
    fields = dict.fromkeys(["Reply_To", "DKIM_Signature", "To", "Date", "Sender"], other)
    assert found(**link(f"http://{one}", text=other), From=f"{other} <a@{one}>", **fields) <= set(SIGNALS)


@pytest.mark.parametrize(
    ("size", "expected"), [('width="1" height="1"', False), ('width="600"', True), ("", True)]
)
def test_a_tracking_pixel_is_no_picture(size, expected):
    body = f'<a href="https://shop.example/a">Your ticket</a><img src="https://shop.example/p" {size}>'
    assert ("PICTURE_ONLY" in found(body)) is expected


def test_the_sites_contact_form_is_no_forgery_unless_it_leads_elsewhere():
    form = {"From": "noreply@example.org", "Reply_To": "jane@gmail.com", **UNPROVED}
    assert found(**form) == {"OWN_DOMAIN_RELAYED"}
    assert "OWN_DOMAIN_UNPROVED" in found(**form, **link("https://lure.example/login"))
    assert "OWN_DOMAIN_UNPROVED" in found(**form | {"From": "Bob Stone <noreply@example.org>"})


def test_a_services_notice_may_bear_a_protected_name_if_it_is_authenticated():
    author = "Bob Stone <notifications@tasks.example>"
    assert "NAMESAKE" in found(From=author, **checked(aligned=True))
    assert "PROTECTED_NAME" in found(From=author, Reply_To="bob@gmail.com", **checked(aligned=True))


def test_rules_see_every_link():
    padding = '<a href="https://shop.example/">a</a>' * 100
    raw = f'Content-Type: text/html\n\n{padding}<a href="https://late.example">b</a> www.bare.example/x'
    assert parse(raw.encode()).every_link_host() == ("shop.example", "late.example", "www.bare.example")
