"""The demo's mail. All of it is made up, and every domain is one that is reserved for examples."""

import random
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from typing import NamedTuple

DOMAIN = "example.com"


class Draft(NamedTuple):
    """A message with {blanks} in its subject and text."""

    author: str
    subject: str
    text: str
    attachment: str = ""
    """The name of an attached file, whose contents are a harmless line of text."""

    @property
    def sender(self) -> str:
        return parseaddr(self.author)[1]

    def written(self, to: str, at: float, chance: random.Random) -> bytes:
        """Fill in the blanks at random, and return the message."""
        blanks = {name: chance.choice(choices) for name, choices in _BLANKS.items()}
        blanks |= {"number": str(chance.randrange(1000, 9999)), "name": to.partition("@")[0].capitalize()}
        message = EmailMessage()
        message["From"], message["To"], message["Date"] = self.author, to, formatdate(at, localtime=True)
        message["Subject"] = self.subject.format_map(blanks)
        message["Message-ID"] = f"<{chance.getrandbits(64):x}@{self.sender.partition('@')[2]}>"
        message.set_content(self.text.format_map(blanks))
        if self.attachment:
            message.add_attachment(b"A demo.", "application", "octet-stream", filename=self.attachment)
        return message.as_bytes(policy=message.policy.clone(linesep="\r\n"))


_BLANKS = {
    "day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"],
    "topic": ["the budget", "the roof repair", "the spring catalogue", "the new rota", "the stock count"],
    "sum": ["$2,500,000", "$850,000", "$4,700,000", "$1,200,000"],
    "goods": ["watches", "handbags", "sunglasses", "trainers"],
    "share": ["20", "30", "50", "70"],
}

GOOD = [
    Draft("Mira <mira@example.org>", "Notes on {topic}",
          "Hi {name},\n\nI wrote up what we agreed about {topic}. Could you read the second page before "
          "{day}? I am not sure that I got the dates right.\n\nThanks,\nMira"),
    Draft("Tomas <tomas@example.org>", "Lunch on {day}?",
          "Shall we try the place by the station on {day}? I can book a table for half past twelve, "
          "and we can talk about {topic} on the way.\n\nTomas"),
    Draft("Accounts <accounts@paper.example>", "Invoice {number}",
          "Hello {name},\n\nHere is invoice {number} for the paper that we delivered on {day}. The terms "
          "are thirty days, as usual. Let me know if anything looks wrong.\n\nKind regards,\nAccounts"),
    Draft("Builds <builds@code.example>", "Build {number} passed",
          "Build {number} of the main branch passed in six minutes.\n\nThe log is at\n"
          "https://code.example/builds/{number}"),
    Draft("Parcels <tracking@parcels.example>", "Parcel {number} arrives on {day}",
          "Hello {name},\n\nParcel {number} has left our depot and should reach you on {day} morning. "
          "If nobody is in, we will leave it at reception."),
    Draft("Yusuf <yusuf@example.net>", "Re: {topic}",
          "> Can we move the meeting?\n\n{day} works for me. I will bring the figures for {topic}, and "
          "we can go through the open questions then.\n\nYusuf"),
]  # fmt: skip

SPAM = [
    Draft("Claims Office <claims@lucky-draw.example>", "YOU HAVE WON {sum}!!!",
          "CONGRATULATIONS!!! Your email address has won {sum} in our international lottery. "
          "To claim your prize send your full name, bank details and a release fee TODAY.\n"
          "http://lucky-draw.example/claim?winner={number}"),
    Draft("Mail Administrator <security@account-check.example>", "Your mailbox will be closed in 24 hours",
          "Dear user,\n\nYour password has expired and {share} messages are blocked. Verify your account "
          "immediately or it will be suspended. Click here to keep your password:\n"
          "http://account-check.example/verify/{number}"),
    Draft("The Barrister <chambers@estate-funds.example>", "Urgent and confidential: {sum}",
          "Dear Friend,\n\nMy late client left {sum} with no next of kin. I seek your urgent assistance "
          "to transfer this fund. You will receive {share}% of it. This is 100% risk free. "
          "Reply with your bank details."),
    Draft("Outlet <deals@cheap-luxury.example>", "Replica {goods}, {share}% OFF, today only!",
          "BEST PRICES on luxury {goods}!!! FREE shipping, no questions asked. Limited time offer, "
          "order now and save $$$!\nhttp://cheap-luxury.example/buy/{number}"),
    Draft("Wealth Team <profit@coin-rocket.example>", "Earn ${number} a day from home",
          "Our secret trading robot makes money while you sleep! Guaranteed profit, no experience "
          "needed. Deposit now and claim your FREE bonus!\nhttp://coin-rocket.example/join/{number}"),
]  # fmt: skip

NEWSLETTER = Draft(
    "Allotment Society <news@allotments.example>", "Seed swap on {day}",
    "Hello {name},\n\nThe seed swap is on {day} in the big shed. Could you bring a table?\n\nThanks!",
)  # fmt: skip

DISK_IMAGE = Draft(
    "Scanner <scans@copy-room.example>", "Scanned document {number}",
    "Please open the attached document.", "scan.iso",
)  # fmt: skip

CAMPAIGN = Draft(
    "Office Survey <survey@staff-voice.example>", "Two minutes on the new rota?",
    "Hello,\n\nWe are asking everyone what they think of the new rota before the meeting. Could you send "
    "me your mobile number, so that I can go through the questions with you?\n\nThanks,\nSam",
)  # fmt: skip

_PITCHES = [
    "Could we help you with {topic}?", "A special offer on {goods}", "Save {share}% until {day}",
    "Following up on my last message", "Your invitation for {day}", "Last chance: order {number}",
]  # fmt: skip
_SELLERS = ["hello@leads.example", "offers@shop.example", "team@webinars.example", "sales@agency.example"]


def doubtful(chance: random.Random) -> Draft:
    """Sales mail with words from both kinds, which scores anywhere between them."""
    good, spam = (chance.choice(drafts).text.split() for drafts in (GOOD, SPAM))
    text = " ".join(good[: chance.randrange(len(good))] + spam[chance.randrange(len(spam)) :])
    return Draft(chance.choice(_SELLERS), chance.choice(_PITCHES), text)
