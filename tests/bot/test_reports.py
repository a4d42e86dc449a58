"""Reporting by forwarding."""

import email

import pytest

from hamgate.daemon.actions import labels
from hamgate.daemon.bot import reports
from hamgate.daemon.learning.samples import Lesson
from tests.bot.office import BOB, EVE, HAM_BOX, SPAM_BOX, letter, listed, text_of
from tests.support.messages import ham, spam


def forward(office, body="", box=SPAM_BOX, **options):
    [answer] = office.post(letter(body, to=box, **options), box, login=BOB)
    return answer


def test_many_attachments_are_learned_as_the_originals_and_can_be_undone(office):
    junk = [spam(f"Offer {number}") for number in range(30)]
    forward(office, "release 1", attached=junk)
    answer = forward(office, box=HAM_BOX, attached=[ham(), junk[0]])
    assert office.store.labels.counts() == (2, 29)
    assert {label.reporter for label in labels.recent(office.installation)} == {BOB}
    office.reply(answer, "undo")
    assert office.installation.learn([Lesson(raw, True) for raw in junk], BOB).new == 0


def test_too_many_attachments_are_refused(office, monkeypatch):
    monkeypatch.setattr(reports, "MAX_ATTACHED", 2)
    forward(office, attached=[spam(), spam(), spam()])
    assert office.store.labels.counts() == (0, 0)


def test_an_unproven_report_counts_once_it_is_confirmed(office):
    [question] = office.post(letter("", to=SPAM_BOX, attached=[spam(), spam()]), SPAM_BOX)
    assert office.store.labels.counts() == (0, 0)
    office.reply(question, "yes")
    assert office.store.labels.counts() == (0, 2)


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        (
            "Fwd: Prizes",
            "---------- Forwarded message ---------\nFrom: Pal <pal@example.org>\nDate: Mon\n\nHi",
        ),
        ("FW: Prizes", "Junk!\n\n*From:* Pal [mailto:Pal@example.org]\nSent: Monday\n\nHi"),
        ("WG: [SPAM] Prizes", "Von: pal@example.org <pal@example.org>\n\nHi"),
        ("Fwd: Prizes", 'Begin forwarded message:\n\n> From: "a@example.net" <pal@example.org>\n>\n> Hi'),
        (
            "Fw: Prizes",
            "   ----- Forwarded Message ----- From: Pal <pal@example.org>To: bob@example.com Subject: Prizes",
        ),
        ("Пересл: Prizes", "От: Pal <pal@example.org>\nКому: bob@example.com\n\nHi"),
        ("转发： Prizes", "发件人: Patricia Pal\n收件人: Bob\n\nHi"),
        ("Look at this", "Lähettäjä: pal@example.org\nAihe: Prizes\n\nHi"),
    ],
)
def test_an_inline_forward_is_matched_to_the_history(office, subject, body):
    original = office.deliver("Prizes", "Patricia Pal <pal@example.org>")
    office.deliver("More Prizes")
    office.deliver("Prizes", "other@example.org")
    office.deliver("Prizes", to=EVE)
    forward(office, body, subject=subject)
    assert (office.store.labels.counts(), office.installation.learn([Lesson(original, True)], BOB).new) == (
        (0, 1),
        0,
    )


def test_twins_are_told_apart_by_their_message_id_or_by_asking(office):
    first, second = office.deliver("Prizes"), office.deliver("Prizes")
    body = "From: pal@example.org\n\nHi"
    forward(office, body, subject="Fwd: Prizes", References=email.message_from_bytes(first)["Message-ID"])
    question = forward(office, body, subject="Fwd: Prizes")
    assert office.store.labels.counts() == (0, 1)
    assert listed(question) == ["Prizes", "Prizes"]
    office.reply(question, "spam 1")
    assert office.installation.learn([Lesson(first, True), Lesson(second, True)], BOB).new == 0


def test_an_inline_forward_that_matches_nothing_of_ones_own_gets_advice(office):
    name = email.message_from_bytes(office.deliver("Prizes", to=EVE))["Message-ID"]
    answer = forward(office, "From: pal@example.org\n\nHi", subject="Fwd: Prizes", References=name)
    assert "forward it as an attachment" in text_of(answer)
    office.deliver("Prizes")
    office.store.history.expire(0, 1e12)
    answer = forward(office, "From: pal@example.org\n\nHi", subject="Fwd: Prizes")
    assert "no longer have the original" in text_of(answer)
    assert office.store.labels.counts() == (0, 0)


def test_five_forwards_from_a_person_who_logged_in_are_five_labels(office):
    for number in range(5):
        office.post(letter("", to=SPAM_BOX, attached=[spam(f"Offer {number}")]), SPAM_BOX, login="bob")
    assert office.store.labels.counts() == (0, 5)
