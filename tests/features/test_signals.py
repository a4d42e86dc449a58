import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.features import Context, parse
from hamgate.features.signals import SIGNALS, correspondence, network, signals
from hamgate.features.words import read_words

FIELDS = {
    "From": "Kim <kim@shop.example>",
    "To": "sam@example.org",
    "Date": "Tue, 3 Mar 2026 09:15:00 +0000",
    "Subject": "Hello",
    "Content-Type": "text/html; charset=utf-8",
}
OF_CHECKS = {*network.SIGNALS, *correspondence.SIGNALS}  # tests/checks has their cases.
TRUSTED = Context(trusted_authserv=frozenset(["mx.example.org"]))


def found(body="Good morning", context=TRUSTED, **fields):
    fields = FIELDS | {name.replace("_", "-"): value for name, value in fields.items()}
    header = "".join(f"{name}: {value}\n" for name, value in fields.items() if value is not None)
    mail = parse(f"{header}\n{body}\n".encode(), context)
    names = signals(mail, read_words(mail))
    assert len(names) == len(set(names))
    return set(names)


def link(*targets, text="here"):
    return {"body": " ".join(f'<a href="{target}">{text}</a>' for target in targets)}


def attached(name):
    part = f'Content-Type: application/octet-stream; name="{name}"'
    return {"Content_Type": "multipart/mixed; boundary=b", "body": f"--b\n\nHi\n--b\n{part}\n\nAAAA\n--b--"}


def results(text, server="mx.example.org"):
    return {"Authentication_Results": f"{server}; {text}"}


SIGNATURE = "v=1; a=rsa-sha256; d=shop.example; s=a; b=AAAA"
ONE_CLICK = {
    "List_Unsubscribe": "<https://shop.example/u>",
    "List_Unsubscribe_Post": "List-Unsubscribe=One-Click",
}
CASES = [
    ("", {}),
    ("FROM_FREE_MAIL", {"From": "kim@gmail.example"}),
    ("FROM_RANDOM", {"From": "kim@mail.xkqzvbnwpt.example"}),
    ("", {"From": "kim@strengthsfinder.example"}),
    ("FROM_CHEAP_DOMAIN", {"From": "kim@example.icu"}),
    ("NAME_FITS_DOMAIN", {"From": "The Fernhill Team <hi@mail.fernhill.example>"}),
    ("NAME_CLAIMS_DOMAIN", {"From": '"boss@example.com" <kim@shop.example>'}),
    ("", {"From": '"kim@shop.example" <kim@shop.example>'}),
    ("NAME_CLAIMS_BRAND", {"From": "PayPal Support <kim@shop.example>"}),
    ("", {"From": "Kim Appleby <kim@shop.example>"}),
    ("REPLY_TO_ELSEWHERE", {"Reply_To": "kim@example.net"}),
    ("", {"Reply_To": "help@support.shop.example"}),
    ("REPLY_TO_FREE_MAIL", {"Reply_To": "Kim <kim@gmail.example>"}),
    ("", {"Reply_To": "list@example.net", "List_Post": "<mailto:list@example.net>"}),
    ("ENVELOPE_ELSEWHERE", {"context": Context("bounce@example.net")}),
    ("", {"context": Context("bounce@mail.shop.example")}),
    ("", {"context": Context("")}),
    ("SIGNED_AS_AUTHOR", {"DKIM_Signature": SIGNATURE}),
    ("", {"DKIM_Signature": SIGNATURE.replace("shop", "other")}),
    ("AUTH_UNALIGNED DKIM_FAIL", {"DKIM_Signature": SIGNATURE, **results("dkim=fail")}),
    ("AUTH_ALIGNED", results("spf=pass smtp.mailfrom=a@shop.example")),
    ("", results("spf=pass smtp.mailfrom=a@shop.example", "mx.example.net")),
    ("AUTH_UNALIGNED SPF_FAIL DMARC_FAIL", results("spf=fail; dmarc=fail")),
    ("DATE_MALFORMED", {"Date": "03-03-2026"}),
    ("", {"Date": "3 Mar 26 9:15 GMT"}),
    ("", {"Date": "Tue Mar  3 09:15:00 2026"}),
    ("SENDER_MALFORMED", {"Sender": "qwertyuiop"}),
    ("TO_UNDISCLOSED", {"To": "undisclosed-recipients:;"}),
    ("TO_UNDISCLOSED", {"To": None}),
    ("REPLY", {"Subject": "Re: Hello", "In_Reply_To": "<1@example.org>"}),
    ("REPLY_FAKED", {"Subject": "RE: Hello"}),
    ("SUBJECT_CAPITALS", {"Subject": "READ THIS TODAY"}),
    ("NAME_ODD", {"From": "Big_News <kim@shop.example>"}),
    ("ONE_CLICK_UNSUBSCRIBE FEEDBACK_LOOP", {**ONE_CLICK, "Feedback_ID": "1:2:shop"}),
    ("LINK_TO_AUTHOR", link("https://www.shop.example/a")),
    ("", {"From": "kim@example.co.uk", **link("https://other-example.co.uk/")}),
    ("LINK_TEXT_ELSEWHERE", link("https://example.net/", text="https://bank.example/login")),
    ("LINK_TO_AUTHOR", link("https://click.shop.example/1", text="www.example.net")),
    ("LINK_TO_ADDRESS LINKS_ALL_ANONYMOUS", link("http://203.0.113.9:81/a")),
    ("LINK_TO_ADDRESS LINKS_ALL_ANONYMOUS", link("http://shop.example@example.net/")),
    ("", link("http://192.168.1.1/", "http://172.16.0.1/")),
    ("LINK_SHORTENED", link("https://bit.ly/example", "https://example.net")),
    ("LINK_FREE_HOSTING LINKS_ALL_ANONYMOUS", link("https://example.pages.dev/")),
    ("LINK_CHEAP_DOMAIN LINKS_ALL_ANONYMOUS", link("https://example.icu/")),
    ("LINK_RANDOM", link("https://xkqzvbnwpt.example/")),
    ("LINKS_MANY", link(*(f"https://example.net/{number}" for number in range(9)))),
    ("LOOK_ALIKE_LETTERS", {"Subject": "Your acc\u043eunt"}),
    ("LOOK_ALIKE_LETTERS", {"Subject": "\U0001d405\U0001d411\U0001d404\U0001d404 gift"}),
    ("", {"body": "Привет, 5 μs на Linux"}),
    ("INVISIBLE_CHARACTERS", {"body": "pa\u200bss\u200bword"}),
    ("HIDDEN_TEXT", {"body": f'Hi<div style="display:none">{"filler " * 2000}</div>'}),
    ("", {"body": f'Hi<div style="display:none">A preview{"&zwnj;&nbsp;" * 200}</div>'}),
    ("ATTACHED_PROGRAM", attached("setup.EXE.")),
    ("ATTACHED_PROGRAM ATTACHMENT_DISGUISED", attached("invoice.pdf.js")),
    ("ATTACHED_PAGE", attached("login.html")),
    ("ATTACHED_ARCHIVE", attached("order.rar")),
    ("", attached("report.pdf")),
    ("", attached("google.com!example.com")),
    ("SAYS_STRANGER", {"body": "Dear Friend, I am Mrs. Example."}),
    ("SAYS_FORTUNE SAYS_WINDFALL SAYS_SEVERAL", {"body": "As next of kin you get $4.5 million."}),
    ("SAYS_BEREAVED", {"body": "My late husband"}),
    ("SAYS_OFFICIAL", {"body": "I am a barrister"}),
    ("SAYS_PROPOSAL", {"body": "a lucrative deal"}),
    ("SAYS_PARTICULARS", {"body": "Full name:"}),
    ("SAYS_WRITE_BACK", {"body": "Get back<br>to me."}),
    ("SAYS_THREAT", {"body": "Your photos will be deleted."}),
    ("SAYS_VICE", {"body": "(via\u200bgra)"}),
    ("", {"body": "The specialist is skinny."}),
]


@pytest.mark.parametrize(("expected", "message"), CASES)
def test_signals(expected, message):
    assert found(**message) == set(expected.split())


def test_every_signal_has_a_case():
    assert {name for expected, _ in CASES for name in expected.split()} == set(SIGNALS) - OF_CHECKS


PIECES = st.lists(st.sampled_from([*'@.<>":/;=[]\\ _é\u202e', "http://", "d=", "xn--", "a", "com"])).map(
    "".join
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(PIECES, PIECES)
def test_odd_fields_give_only_known_signals(one, other):
    fields = dict.fromkeys(["Reply_To", "DKIM_Signature", "To", "Date", "Sender"], other)
    assert found(**link(f"http://{one}", text=other), From=f"{other} <a@{one}>", **fields) <= set(SIGNALS)
