"""A site whose bot runs in the test's own process, and people who write to it as mail programs do."""

import email
import email.policy
import itertools
import re
import time
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from hamgate.daemon.bot import service
from hamgate.daemon.bot.context import Speaker
from hamgate.daemon.bot.conversation import converse
from hamgate.daemon.bot.digests import send_digests
from hamgate.daemon.bot.render import as_text
from hamgate.daemon.core.disposition import Outcome
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.learning.samples import OWN_HEADER
from hamgate.daemon.pipeline.rows import event_row, held_row
from hamgate.daemon.store.history import Copy
from hamgate.daemon.store.inbox import Letter
from tests.support.messages import ham, spam

BOB, EVE, ADMIN = "bob@example.com", "eve@example.com", "postmaster@example.com"
BOT, SPAM_BOX, HAM_BOX = "hamgate@example.com", "hamgate-spam@example.com", "hamgate-ham@example.com"
SETTINGS = {"domains": ["example.com"], "trusted_authserv": ["mx.example.com"]}
AUTHENTICATED = {"Authentication-Results": "mx.example.com; dkim=pass header.d=example.com"}
_numbers = itertools.count(1)


def read(received):
    return email.message_from_bytes(received.data, policy=email.policy.default)


def text_of(message, kind="plain"):
    return message.get_body([kind]).get_content().replace("\r\n", "\n")


def listed(message):
    """The subjects that a mail from the bot numbers."""
    return re.findall(r"(?m)^\[\d+\] “(.*)”$", text_of(message))


def items(reply):
    return [item for section in reply.sections for item in section.items]


def quoted(message):
    return "".join(f"> {line}\n" for line in text_of(message).splitlines())


def letter(body, author=BOB, to=BOT, subject="", answering=None, attached=(), **headers):
    message = EmailMessage(email.policy.SMTP.clone(max_line_length=998))
    usual = {"From": author, "To": to, "Subject": subject, "Date": formatdate()}
    usual["Message-ID"] = make_msgid(domain="example.com")
    if answering:
        usual["Subject"] = subject or f"Re: {answering['Subject']}"
        usual["In-Reply-To"] = usual["References"] = answering["Message-ID"]
        body = f"{body}\n\nOn {answering['Date']}, {answering['From']} wrote:\n{quoted(answering)}"
    for name, value in (usual | headers).items():
        message[name] = value
    message.set_content(body)
    for raw in attached:
        message.add_attachment(email.message_from_bytes(raw, policy=email.policy.SMTP))
    return message.as_bytes()


def from_bot(hop, address):
    return [read(message) for message in hop.to(address) if f"\n{OWN_HEADER}:".encode() in message.data]


class Office:
    def __init__(self, daemon, hop):
        self.daemon, self.hop, self.installation, self.store = (
            daemon,
            hop,
            daemon.installation,
            daemon.installation.store,
        )

    def arrive(self, raw, to=BOB, sender="seller@example.net", probability=None, held=True, **fields):
        """Put a message in the store as the mail path would, with any probability. Returns its id.

        Other keyword arguments replace fields of its row in the history.
        """
        screened = self.installation.screener.screen(Envelope(sender, [to]), raw)
        [decision] = screened.decisions
        decision = decision._replace(
            action="quarantine" if held else "deliver",
            probability=decision.probability if probability is None else probability,
        )
        screened._content_key = f"body{next(_numbers)}"
        row = held_row(screened, decision, time.time())
        event = event_row(screened, decision, Outcome("held" if held else "delivered"), row.at)._replace(
            **fields
        )
        self.store.history.record([event], [] if held else [Copy(row.message, row.at, raw)])
        if held:
            self.store.quarantine.hold([(raw, [row])])
        return row.id if held else row.message

    def hold(self, subject="A test offer", author="seller@example.net", **options):
        return self.arrive(spam(subject, author=author), **options)

    def deliver(self, subject, author="pal@example.org", probability=0.01, **options):
        raw = ham(subject, author=author)
        self.arrive(
            raw, sender=author.split("<")[-1].strip(">"), probability=probability, held=False, **options
        )
        return raw

    def digest(self, to=BOB):
        """Sends all digests, and returns that person's, if there is one."""
        before = len(from_bot(self.hop, to))
        send_digests(self.installation)
        return next(iter(from_bot(self.hop, to)[before:]), None)

    def last_mail(self, to):
        return from_bot(self.hop, to)[-1]

    def post(self, raw, to=BOT, sender=BOB, login=""):
        """Hands the bot a letter. Returns all that the bot itself then wrote, to anyone."""
        before = len(self.hop.messages)
        self.store.inbox.add(Letter(str(next(_numbers)), time.time(), sender, to, raw, login))
        service.step(self.installation)
        assert [alert for alert in self.store.alerts.since(0) if alert.kind == "bot"] == []
        return [
            read(m) for m in self.hop.messages[before:] if m.mail.startswith(b"<>") and b"\nAuto-" in m.data
        ]

    def reply(self, message, body, author=BOB):
        [answer] = self.post(letter(body, author, answering=message), sender=author)
        return answer

    def answer(self, text, owner=BOB):
        """Speak in the terminal; with no owner, as the admin."""
        return converse(self.installation, Speaker(owner or "terminal", owner, not owner), text)

    def say(self, text, owner=BOB):
        return as_text(self.answer(text, owner))

    def found(self, text, owner=BOB):
        """The subject and state of each message that the answer lists."""
        return [(item.subject, item.state) for item in items(self.answer(text, owner))]

    def subjects(self, owner=BOB):
        return sorted(row.subject for row in self.daemon.held(owner=owner))

    def state(self):
        """All that a command can change."""
        held = [(row.id, row.state) for row in self.daemon.held()]
        return (
            held,
            self.store.labels.counts(),
            self.store.bot.preferences.of(),
            self.store.rules.snapshot(),
            self.daemon.config.read_text(),
        )
