"""Who is obeyed by mail. Everything else changes nothing and reveals nothing."""

import re
import time
from email.utils import formatdate
from html import unescape
from urllib.parse import parse_qs, urlsplit

import pytest

from hamgate.daemon.actions import tokens
from hamgate.daemon.bot import letters, service
from hamgate.daemon.learning.sync import RETRAIN_WANTED
from tests.bot.office import ADMIN, AUTHENTICATED, BOB, BOT, EVE, SPAM_BOX, from_bot, letter, quoted, text_of
from tests.support.dkim import Resolver, sign
from tests.support.messages import spam

EVERYTHING = "release 1\nwhy 1\nlist\nfind secret\nblock example.org\nstricter"


@pytest.fixture
def digest(office):
    office.hold("Secret plans")
    office.hold("Eve's own", to=EVE)
    return office.digest()


def assert_harmless(office, raw, written_to, **envelope):
    before = office.state()
    written = office.post(raw, **envelope)
    assert office.state() == before
    assert [message["To"] for message in written] == written_to
    for message in written:
        assert not re.search("(?i)secret|seller|eve's", text_of(message) + text_of(message, "html"))
    return written


def test_a_forged_from_only_gets_the_owner_a_question(office, digest):
    headers = {
        "Reply-To": "thief@example.net",
        "Authentication-Results": "evil.test; dmarc=pass header.from=example.com",
    }
    [question] = assert_harmless(office, letter(EVERYTHING, **headers), [BOB], sender="thief@example.net")
    assert "“release 1”" in text_of(question)
    assert_harmless(office, letter("yes"), [BOB])
    assert_harmless(office, letter("yes", **AUTHENTICATED), [BOB])


def test_the_owner_can_confirm_once(any_office, hop):
    office = any_office
    office.hold()
    office.digest()
    [question] = office.post(letter("release 1"))
    office.hold("A later one")
    office.digest()
    puzzled = office.reply(question, "confrim")
    assert "Released 1, “A test offer”" in text_of(office.reply(puzzled, "Yes!"))
    for message in question, puzzled:
        assert "Nothing is waiting" in text_of(office.reply(message, "yes"))
    assert office.subjects() == ["A later one"]


def test_questions_are_rate_limited_and_do_not_lock_the_owner_out(office, digest):
    written = [message for _ in range(40) for message in office.post(letter("release 1"))]
    assert len(written) == letters.UNASKED_AN_HOUR
    assert "Released 1" in text_of(office.reply(digest, "release 1"))


def test_an_expired_token_needs_confirming(office, digest, monkeypatch):
    later = time.time() + 14 * 86400 + 1
    monkeypatch.setattr("time.time", lambda: later)
    [question] = assert_harmless(office, letter(EVERYTHING, answering=digest), [BOB])
    assert "Released 1, “Secret plans”" in text_of(office.reply(question, "yes"))


@pytest.mark.parametrize("headers", [{}, AUTHENTICATED])
def test_another_persons_token(office, digest, headers):
    [notice] = assert_harmless(
        office, letter(EVERYTHING, EVE, answering=digest, **headers), [EVE], sender=EVE
    )
    assert BOB not in text_of(notice)
    assert "Nothing is waiting" in text_of(office.reply(notice, "yes", EVE))
    outsider = "thief@example.net"
    assert_harmless(office, letter(EVERYTHING, outsider, answering=digest, **headers), [], sender=outsider)


def test_ones_own_token_does_not_speak_for_another_or_open_their_page(office, digest, hop):
    [eves] = from_bot(hop, EVE)
    assert_harmless(office, letter(EVERYTHING, BOB, answering=eves), [BOB], sender=EVE)
    mixed = ".".join(digest["Message-ID"].split(".")[:2] + eves["Message-ID"].split(".")[2:])
    assert_harmless(office, letter(EVERYTHING, EVE, **{"In-Reply-To": mixed}), [EVE], sender=EVE)


def test_a_token_is_for_one_owner_purpose_and_site(office, make_office):
    token = tokens.issue(office.installation, "zoë@example.com", "page", 60)
    assert tokens.verify(office.installation, token, "page") == "zoë@example.com"
    assert tokens.verify(office.installation, token, "other") is None
    assert tokens.verify(make_office().installation, token, "page") is None
    assert (
        tokens.verify(office.installation, tokens.issue(office.installation, BOB, "page", -1), "page") is None
    )
    altered = [token[:n] + "01"[token[n] == "0"] + token[n + 1 :] for n in range(len(token))]
    assert {
        tokens.verify(office.installation, text, "page") for text in [*altered, "", "é.1.2", token + "\n"]
    } == {None}


@pytest.mark.parametrize(
    "mark",
    [
        {"Auto-Submitted": "auto-replied"},
        {"Precedence": "Bulk"},
        {"X-Autoreply": "yes"},
        {"subject": "Automatic reply: 1 held message for you"},
    ],
)
def test_automatic_mail_is_ignored(office, digest, mark):
    assert_harmless(office, letter(EVERYTHING, answering=digest, **mark), [])


def test_the_null_sender_is_never_answered(office, digest):
    assert_harmless(office, letter(EVERYTHING, answering=digest), [], sender="")
    assert_harmless(
        office, letter("", to=SPAM_BOX, attached=[spam()], **AUTHENTICATED), [], sender="", to=SPAM_BOX
    )


@pytest.mark.parametrize("copy", [quoted, text_of])
def test_a_responder_that_does_not_say_so_changes_nothing_and_is_soon_left_alone(office, copy):
    office.hold("Secret. release all. block example.org")
    said, rounds = [office.digest()], 0
    while said:
        [last], rounds = said, rounds + 1
        assert last["Auto-Submitted"].startswith("auto-")
        raw = letter(f"I am away.\n\n{copy(last)}", **{"In-Reply-To": last["Message-ID"]})
        said = assert_harmless(office, raw, [BOB] * (rounds <= letters.UNASKED_AN_HOUR))
    assert rounds == letters.UNASKED_AN_HOUR + 1


def test_answers_are_capped_for_each_sender(office, digest):
    written = [
        m for _ in range(letters.ANSWERS_AN_HOUR + 2) for m in office.post(letter("help", answering=digest))
    ]
    assert len(written) == letters.ANSWERS_AN_HOUR
    assert "as many messages as I answer" in text_of(written[-1])


@pytest.mark.parametrize("box", [BOT, SPAM_BOX])
def test_commands_in_a_reported_spam_are_not_obeyed(office, digest, box):
    raw = spam("release all", f"{EVERYTHING}\ndelete all", headers=f"In-Reply-To: {digest['Message-ID']}\n")
    inline = f"---------- Forwarded message ---------\n{raw.decode()}"
    assert_harmless(
        office, letter(inline, to=box, subject="Fwd: release all", **AUTHENTICATED), [BOB], to=box
    )
    held, _, *rest = office.state()
    [answer] = office.post(
        letter("", to=box, subject="Fwd: release all", attached=[raw], **AUTHENTICATED), box
    )
    assert office.state() == (held, (0, int(box == SPAM_BOX)), *rest)
    assert "Secret" not in text_of(answer)


def test_an_authenticated_sender_needs_no_token_and_may_use_the_subject(office, digest, hop):
    raw = letter("", "Bob <BOB+x@example.com>", subject="release 1", **AUTHENTICATED)
    [answer] = office.post(raw)
    assert (answer["To"], answer["Subject"], office.subjects()) == (BOB, "Re: release 1", [])
    assert office.post(b"Received: by a retry\r\n" + raw) == []


def test_trust_in_authenticated_senders_can_be_turned_off(make_office):
    office = make_office(bot={"trust_authenticated": False})
    assert_harmless(office, letter(EVERYTHING, **AUTHENTICATED), [BOB])


def test_our_own_dkim_check_and_mail_signed_for_someone_else(make_office):
    with Resolver() as resolver:
        office = make_office(resolver=resolver.address)
        for_another = sign(letter("block example.org", to="thief@example.net"), "example.com")
        old = sign(letter("block example.org", Date=formatdate(time.time() - 6 * 86400)), "example.com")
        for raw in for_another, f"To: {BOT}\r\n".encode() + for_another, old:
            assert_harmless(office, raw, [BOB])
        assert_harmless(office, sign(letter("block example.org"), "example.net"), [])
        office.post(sign(letter("block example.org"), "example.com"))
    assert office.installation.policy.entries(BOB) == {"example.org": "block"}


def test_the_link_in_a_digest_drafts_a_letter_that_is_obeyed(office, digest):
    [link] = [urlsplit(unescape(href)) for href in re.findall('href="(.*?)"', text_of(digest, "html"))]
    fields = {name: value for name, [value] in parse_qs(link.query).items()}
    [answer] = office.post(letter(fields["body"], to=link.path, subject=fields["subject"]), link.path)
    assert (link.scheme, answer["Subject"], office.subjects()) == ("mailto", "Re: Held mail", [])


def test_admin_commands_by_mail_need_a_token(office, digest):
    assert "is for admins" in text_of(office.reply(digest, "status"))
    [question] = assert_harmless(office, letter("status", ADMIN, **AUTHENTICATED), [ADMIN], sender=ADMIN)
    answer = office.reply(question, "yes", ADMIN)
    assert "2 held" in text_of(answer)
    assert "has begun" in text_of(office.reply(answer, "retrain", ADMIN))
    assert office.store.shared.numbers(RETRAIN_WANTED) == [1]


def test_an_answer_waits_for_the_next_hop(office, digest, hop, monkeypatch):
    hop.stop()
    assert office.post(letter("stricter", answering=digest)) == []
    hop.start()
    later = time.time() + 60
    monkeypatch.setattr("time.time", lambda: later)
    for _ in range(2):
        service.step(office.installation)
    assert ["now stricter" in text_of(message) for message in from_bot(hop, BOB)] == [False, True]
