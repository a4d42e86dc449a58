"""Who is obeyed by mail. Everything else changes nothing and reveals nothing."""

import re
import time
from html import unescape
from urllib.parse import parse_qs, urlsplit

import pytest

from hamgate.daemon.actions import links, models, tokens
from hamgate.daemon.bot import letters, service
from hamgate.daemon.bot.fresh_link import mail_fresh_link
from tests.bot.office import (
    ADMIN,
    AUTHENTICATED,
    BOB,
    BOT,
    EVE,
    SPAM_BOX,
    from_bot,
    letter,
    listed,
    quoted,
    text_of,
)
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
    assert_harmless(office, letter("ok thanks", answering=question), [BOB])
    assert_harmless(office, letter("yes"), [BOB])
    assert_harmless(office, letter("yes"), [BOB], login="bob")


def test_the_owner_can_confirm_once(any_office, hop):
    office = any_office
    office.hold()
    office.digest()
    [question] = office.post(letter("release 1"))
    office.hold("A later one")
    office.digest()
    puzzled = office.reply(question, "what?!")
    office.reply(puzzled, "Yes!")
    assert office.subjects() == ["A later one"]
    [question] = office.post(letter("stricter"))
    for _ in range(2):
        office.reply(question, "yes")
    office.say("undo")
    assert office.store.rules.snapshot()["thresholds"] == {}


def test_questions_are_rate_limited_and_do_not_lock_the_owner_out(office, digest):
    written = [message for _ in range(6) for message in office.post(letter("release 1"))]
    assert len(written) == letters.UNPROVEN_PER_HOUR
    office.reply(digest, "release 1")
    assert office.subjects() == []


def test_an_expired_token_needs_confirming(office, digest, monkeypatch):
    later = time.time() + 14 * 86400 + 1
    monkeypatch.setattr("time.time", lambda: later)
    [question] = assert_harmless(office, letter(EVERYTHING, answering=digest), [BOB])
    office.reply(question, "yes")
    assert office.subjects() == []


@pytest.mark.parametrize("headers", [{}, AUTHENTICATED])
def test_another_persons_token(office, digest, headers):
    [notice] = assert_harmless(
        office, letter(EVERYTHING, EVE, answering=digest, **headers), [EVE], sender=EVE
    )
    assert BOB not in text_of(notice)
    assert_harmless(office, letter("yes", EVE, answering=notice), [EVE], sender=EVE)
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
        said = assert_harmless(office, raw, [BOB] * (rounds <= letters.HINTS_PER_HOUR))
    assert rounds == letters.HINTS_PER_HOUR + 1


def test_the_last_hint_announces_the_pause_with_the_link_and_requests_still_work(make_office):
    office = make_office(web={"url": "https://mail.example.com"})
    office.hold()
    digest = office.digest()
    hints = [text_of(m) for _ in range(6) for m in office.post(letter("Wibble wobble.", answering=digest))]
    assert ["I will pause" in text for text in hints] == [False, False, False, True]
    assert "https://mail.example.com/me/" in hints[-1]
    office.reply(digest, "release 1")
    assert office.subjects() == []


def test_answers_are_capped_for_each_sender(office, digest, monkeypatch):
    monkeypatch.setattr(letters, "ANSWERS_PER_HOUR", 3)
    written = [text_of(m) for _ in range(5) for m in office.post(letter("help", answering=digest))]
    assert ["as many messages as I answer" in text for text in written] == [False, False, True]


@pytest.mark.parametrize("box", [BOT, SPAM_BOX])
def test_commands_in_a_reported_spam_are_not_obeyed(office, digest, box):
    raw = spam("release all", f"{EVERYTHING}\ndelete all", headers=f"In-Reply-To: {digest['Message-ID']}\n")
    inline = f"---------- Forwarded message ---------\n{raw.decode()}"
    assert_harmless(office, letter(inline, to=box, subject="Fwd: release all"), [BOB], to=box, login=BOB)
    held, _, *rest = office.state()
    [answer] = office.post(letter("", to=box, subject="Fwd: release all", attached=[raw]), box, login=BOB)
    assert office.state() == (held, (0, int(box == SPAM_BOX)), *rest)
    assert "Secret" not in text_of(answer)


def test_an_authenticated_domain_is_no_proof_of_a_person(office, digest):
    headers = {"Authentication-Results": "mx.example.com; dmarc=pass header.from=example.com"}
    assert_harmless(office, letter("delete all", **headers), [BOB])
    assert_harmless(office, letter("delete all", **AUTHENTICATED), [BOB], login=EVE)


def test_a_person_who_logged_in_needs_no_token_and_may_use_the_subject(office, digest):
    raw = letter("", "Bob <BOB+x@example.com>", subject="release 1")
    [answer] = office.post(raw, login="bob")
    assert (answer["To"], answer["Subject"], office.subjects()) == (BOB, "Re: release 1", [])
    assert office.post(b"Received: by a retry\r\n" + raw, login="bob") == []


def test_trust_in_logins_can_be_turned_off(make_office):
    office = make_office(bot={"trust_authenticated": False})
    assert_harmless(office, letter(EVERYTHING), [BOB], login=BOB)


def test_the_links_in_a_digest_draft_letters_that_are_obeyed(office, digest):
    drafts = [urlsplit(unescape(href)) for href in re.findall('href="(.*?)"', text_of(digest, "html"))]
    entries = []
    for link in drafts:
        fields = {name: value for name, [value] in parse_qs(link.query).items()}
        office.post(letter(fields["body"], to=link.path, subject=fields["subject"]), link.path)
        entries += office.installation.policy.entries(BOB).values()
    assert ({link.scheme for link in drafts}, office.subjects(), entries) == (
        {"mailto"},
        [],
        ["allow", "block"],
    )


def test_admin_commands_by_mail_need_an_admin(office, digest):
    office.reply(digest, "retrain")
    assert_harmless(office, letter(f"as {EVE}: block example.org", answering=digest), [BOB])
    [question] = assert_harmless(office, letter("retrain", ADMIN, **AUTHENTICATED), [ADMIN], sender=ADMIN)
    assert not models.retraining(office.installation).pending
    office.reply(question, "yes", ADMIN)
    assert models.retraining(office.installation).pending


def test_no_token_or_link_goes_to_a_list_with_an_outsider(make_office, hop):
    team, url = "team@example.com", "https://mail.example.com"
    office = make_office(web={"url": url})
    office.hold("Before", to=team)
    old = office.digest(team)
    [token] = re.findall(r"/me/(\S+)", text_of(old))
    office.daemon.configure(aliases={team: [BOB, "guest@example.net"]})
    office.installation.config.reload()
    assert listed(office.digest()) == ["Before"]
    assert_harmless(office, letter("delete 1", team, answering=old), [], sender=team)
    assert (links.person_for(office.installation, token), mail_fresh_link(office.installation, token)) == (
        None,
        False,
    )
    assert [message.to for message in hop.messages] == [[team], [BOB]]


def test_an_expired_link_gets_its_owner_one_fresh_one(make_office, hop):
    office = make_office(web={"url": "https://mail.example.com"})
    expired = tokens.issue(office.installation, BOB, links.PERSONAL, -1)
    assert [mail_fresh_link(office.installation, one) for one in (expired, expired, expired[:-1])] == [
        True,
        True,
        False,
    ]
    service.step(office.installation)
    [[fresh]] = [re.findall(r"/me/(\S+)", text_of(message)) for message in from_bot(hop, BOB)]
    assert links.person_for(office.installation, fresh) == BOB


def test_an_answer_waits_for_the_next_hop(office, digest, hop, monkeypatch):
    hop.stop()
    assert office.post(letter("stricter", answering=digest)) == []
    hop.start()
    later = time.time() + 60
    monkeypatch.setattr("time.time", lambda: later)
    for _ in range(2):
        service.step(office.installation)
    assert [message["Auto-Submitted"] for message in from_bot(hop, BOB)] == ["auto-generated", "auto-replied"]


def test_a_leavers_token_and_link_do_not_become_the_successors(make_office):
    office = make_office(web={"url": "https://mail.example.com"})
    office.hold(to=EVE)
    old = office.digest(EVE)
    [token] = re.findall(r"/me/(\S+)", text_of(old))
    office.daemon.configure(aliases={EVE: BOB})
    office.installation.config.reload()
    assert links.person_for(office.installation, token) is None
    assert_harmless(office, letter("block example.org", EVE, answering=old), [BOB], sender=EVE)


def test_a_login_proves_only_the_one_mailbox_of_that_name(make_office):
    office = make_office(aliases={"scanner@example.com": BOB}, domains=["example.com", "example.info"])
    for login in "scanner@example.com", "bob":
        assert_harmless(office, letter("block example.org"), [BOB], login=login)
    office.post(letter("block example.org"), login=BOB.upper())
    assert office.installation.policy.entries(BOB) == {"example.org": "block"}


def test_a_request_between_quoted_lines_is_only_asked_about(office, digest):
    body = "> [1] “Secret plans”\n>     seller@example.net\nrelease this one\n> Reply in your own words"
    [question] = office.post(letter(body, **{"In-Reply-To": digest["Message-ID"]}))
    assert office.subjects() == ["Secret plans"]
    office.reply(question, "yes")
    assert office.subjects() == []
