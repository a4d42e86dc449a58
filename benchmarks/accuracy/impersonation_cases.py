"""Twenty invented impersonations, and twenty innocent messages that resemble them.

The site is firma.example, whose chief is Bob Stone. Most of the frauds authenticate a domain of their own,
and say nothing that a colleague might not say, so that only the sender gives them away.
"""
# ruff: noqa: E501

from email.message import EmailMessage
from typing import NamedTuple

from hamgate.features import Context, Findings, Mail, parse

PROVED = Findings(checked=True, aligned=True, spf="pass", dmarc="pass")
UNPROVED = Findings(checked=True, aligned=False, spf="none", dkim="none", dmarc="none")
FAILED = Findings(checked=True, aligned=False, spf="fail", dkim="none", dmarc="fail")
LOCAL = Findings(checked=True, local=True)
BY_SERVICE = UNPROVED._replace(spf="pass", dkim="pass", signers=("sendpost.example",))


class Case(NamedTuple):
    """A message to ann@firma.example, with what the checks found."""

    name: str
    author: str
    subject: str
    text: str
    findings: Findings = PROVED
    fields: tuple[tuple[str, str], ...] = ()
    attachment: tuple[str, str, bytes] | None = None
    """Its media type, name and content."""

    def mail(self) -> Mail:
        message = EmailMessage()
        message.set_content(self.text)
        if self.attachment:
            kind, name, content = self.attachment
            message.add_attachment(content, *kind.split("/"), filename=name)
        fields = [
            ("To", "ann@firma.example"),
            ("Subject", self.subject),
            ("Message-ID", "<4f1c@mta.example>"),
        ]
        for name, value in [*fields, ("Date", "Tue, 03 Mar 2026 09:15:00 +0000"), *self.fields]:
            message[name] = value
        site = Context(own_domains=frozenset(["firma.example"]), protected_names=("Bob Stone", "Zoë Müller"))
        raw = f"From: {self.author}\n".encode() + message.as_bytes()
        return parse(raw, site._replace(findings=self.findings))


_FAVOUR = "Ann, do you have a moment? I need something handled this morning.\n\nBob"
_INVOICE = "Hi Ann,\n\nplease pay the attached invoice today and let me know when it is done.\n\nThanks"
_SIGN_IN = "We noticed a problem with your details. Please review them: https://portal.fixit.example/a"
_NEWS = "Our spring newsletter is here: new colleagues, the summer party and the results of the quarter."
_ACCEPTED = (
    b"BEGIN:VCALENDAR\r\nMETHOD:REPLY\r\nBEGIN:VEVENT\r\nSUMMARY:Budget\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)

FRAUDS = [
    Case("the chief at free mail", "Bob Stone <office2291@gmail.com>", "Are you in?", _FAVOUR),
    Case("the chief, with a fitting address", "Bob Stone <bob.stone@outlook.com>", "Today", _FAVOUR),
    Case("the chief, surname first", '"Stone, Bob" <ceo.desk@yahoo.com>', "Payment", _INVOICE),
    Case("the chief, with an initial and a title", '"Bob J. Stone (CEO)" <info@tiles.example>', "Request", _FAVOUR),
    Case("the chief in Cyrillic letters", "B\u043eb St\u043ene <exec@mail.ru>", "Hello Ann", _FAVOUR),
    Case("a name without its accents", "Zoe Muller <zm.private@gmx.net>", "Gehalt", "Hallo Ann, ich habe ein neues Konto. Kannst du es noch vor der Abrechnung ändern?"),
    Case("our address in the name", '"carl@firma.example" <x71@tiles.example>', "Invoice", _INVOICE),
    Case("our domain in the name", '"firma.example Helpdesk" <it@tiles.example>', "Your details", _SIGN_IN),
    Case("our domain, failing DMARC", "Bob Stone <ceo@firma.example>", "Payment", _INVOICE, FAILED),
    Case("our domain, with no proof", "Accounts <accounts@firma.example>", "Invoice 2291", _INVOICE, UNPROVED),
    Case("our domain, unchecked, with replies diverted", "Bob Stone <bob@firma.example>", "Today", _FAVOUR, Findings(), (("Reply-To", "bob.stone.ceo@gmail.com"),)),
    Case("l for i", "Carl Weiss <carl@flrma.example>", "Invoice", _INVOICE),
    Case("rn for m", "Carl Weiss <carl@firrna.example>", "Re: Budget", _INVOICE, PROVED, (("In-Reply-To", "<1@firma.example>"),)),
    Case("two letters swapped", "Carl Weiss <carl@frima.example>", "Invoice", _INVOICE),
    Case("a Cyrillic letter, in punycode", "Carl Weiss <carl@xn--firm-83d.example>", "Invoice", _INVOICE),
    Case("our name with a suffix", "Payroll <hr@firma-payroll.example>", "Your payslip", _SIGN_IN),
    Case("a brand in the name", "Microsoft Account Team <no-reply@tiles.example>", "Unusual sign-in", _SIGN_IN),
    Case("a brand, spaced out", '"D H L Express" <parcel@tiles.example>', "Your parcel is waiting", _SIGN_IN),
    Case("a digit in a brand's domain", "Service <service@paypa1.com>", "Your account", _SIGN_IN),
    Case("a brand's domain, failing DMARC", "Netflix <info@netflix.com>", "Payment declined", _SIGN_IN, FAILED),
]  # fmt: skip

NEAR_MISSES = [
    Case("a namesake at another firm", "Bob Stone <bob.stone@plumbing.example>", "Quote for the boiler", "Dear Ann,\n\nour quote is 1,200 for parts and work. We could start on Monday.\n\nBob Stone"),
    Case("the same surname", "Mary Stone <mary.stone@gmail.com>", "Lunch", "Hi Ann, shall we have lunch on Thursday? Mary"),
    Case("the same first name", "Bob Stoneham <bobs@gmail.com>", "Photos", "Hi Ann, here are the photos from Saturday. Bob"),
    Case("the chief's known private address", "Bob Stone <bob.stone@gmail.com>", "Running late", "Ann, my train is late. Start without me.", PROVED._replace(correspondent=True)),
    Case("the chief, logged in", "Bob Stone <bob@firma.example>", "Payment", _INVOICE, Findings(checked=True, logged_in=True)),
    Case("the chief shares a document", '"Bob Stone (via Google Docs)" <drive-shares-noreply@google.com>', "Document shared with you: Budget", "Bob Stone has invited you to edit Budget. https://docs.google.com/document/d/1"),
    Case("the chief comments on a ticket", "Bob Stone <notifications@github.com>", "Re: Fix the export", "Looks good to me. https://github.com/firma/app/pull/7"),
    Case("a calendar reply", "Bob Stone <bob.stone@icloud.com>", "Accepted: Budget", "Bob Stone has accepted this invitation.", attachment=("text/calendar", "reply.ics", _ACCEPTED)),
    Case("a list returns our own post", "Carl Weiss <carl@firma.example>", "[users] Upgrade fails", "The upgrade stops with an error in the second step. Has anyone seen this?", FAILED, (("List-Post", "<mailto:users@lists.example>"),)),
    Case("a list rewrites our own post", '"carl@firma.example via Users" <users@lists.example>', "[users] Upgrade fails", "It works after a restart, thanks.", PROVED, (("List-Post", "<mailto:users@lists.example>"),)),
    Case("our newsletter service, aligned", "Firma News <news@firma.example>", "Spring news", _NEWS),
    Case("our newsletter service, not aligned", "Firma News <news@firma.example>", "Spring news", _NEWS, BY_SERVICE, (("List-Unsubscribe", "<https://sendpost.example/u>"),)),
    Case("the office scanner", "scanner@firma.example", "Scan from MFP-2", "", LOCAL, attachment=("application/pdf", "scan0042.pdf", b"%PDF-1.4")),
    Case("our mail, forwarded back", "Carl Weiss <carl@firma.example>", "Saturday", "Shall we meet at ten? I will bring the drawings.", FAILED._replace(arc="pass", forwarded=True)),
    Case("a partner one letter away", "Forma Design <studio@forma.example>", "Drafts", "Hello Ann, the drafts for the brochure are ready. Which day suits you for a call?"),
    Case("a person at that partner", "Eva Lind <eva@forma.example>", "Drafts", "Hello Ann, Tuesday is fine.\n\nEva Lind\nForma Design"),
    Case("a firm whose name begins with ours", "Jan Roos <jan@firmament.example>", "Visit", "Dear Ann, thank you for the visit. I will send the figures next week."),
    Case("a brand's word in a firm's name", "Apple Tree Nursery <office@appletree.example>", "Closed on Friday", "Dear parents, the nursery is closed on Friday for staff training."),
    Case("a brand as a surname", "Sam Norton <sam.norton@gmail.com>", "Keys", "Hi Ann, I left the keys at reception. Sam"),
    Case("a shop names its carrier", "Fernhill <orders@fernhill.example>", "Your order is on its way with DHL", "Your boots left our warehouse today. Track them at https://fernhill.example/orders/7"),
]  # fmt: skip
