"""What digests say, to whom, and how often."""

import subprocess
import time

import pytest

from hamgate.daemon.actions import labels, preferences
from hamgate.daemon.bot import digests
from hamgate.daemon.bot.digests import LEASE, Busy, send_digests, send_owed, send_scheduled
from hamgate.daemon.bot.rescore import rescore_if_retrained
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.relay.connection import HopError
from tests.bot.office import ADMIN, BOB, EVE, from_bot, items, letter, listed, text_of
from tests.learning.site import lessons
from tests.models.invented import TURNIPS, WORK, like
from tests.support.daemon import HAMGATE
from tests.support.hop import DROP
from tests.support.messages import spam

DAY = 86400


def move_clock(monkeypatch, seconds):
    real = time.time
    monkeypatch.setattr("time.time", lambda: real() + seconds)


def test_likeliest_mistakes_first_and_only_what_is_new(make_office, database):
    office = make_office(database=database, block=["blocked.example"])
    office.hold("Blocked", "a@blocked.example", probability=0.1)
    office.hold("Sure", probability=0.9999)
    office.hold("Doubtful", probability=0.991)
    office.say("list", None)
    first = office.digest()
    assert (first["Subject"], listed(first)) == ("3 held messages for you", ["Doubtful", "Sure", "Blocked"])
    assert office.digest() is None
    office.hold("Later")
    assert listed(office.digest()) == ["Later"]
    office.reply(first, "release 1")
    assert office.subjects() == ["Blocked", "Later", "Sure"]


def test_what_does_not_fit_is_not_shown_and_so_cannot_expire(make_office):
    office = make_office(bot={"digest_size": 2})
    for number in range(3):
        office.hold(f"Offer {number}", probability=0.99 + number / 1000)
    digest = office.digest()
    assert (digest["Subject"], len(listed(digest))) == ("3 held messages for you", 2)
    time.sleep(0.01)
    office.store.quarantine.expire(time.time())
    assert office.subjects() == listed(office.digest()) == ["Offer 2"]


def test_mail_that_nobody_owns_goes_to_the_admin(office, hop):
    strays = ["out@example.net", "gone@example.com", '"odd one"@example.com', "postmaster"]
    hop.answer = lambda step, argument: "550 No such user" if argument == b"<gone@example.com>" else None
    for recipient in [*strays, BOB]:
        office.hold(f"For {recipient}", to=recipient)
    digest = office.digest(ADMIN)
    assert [message.to for message in hop.messages] == [[BOB], [ADMIN]]
    assert listed(digest) == [f"For {recipient}" for recipient in strays]
    assert office.store.quarantine.counts()["unseen"] == 0
    office.reply(digest, "release 1", ADMIN)
    assert len(hop.to("out@example.net")) == 1
    office.daemon.configure(bot={"admins": [EVE]})
    office.reply(digest, "delete 2", ADMIN)
    assert office.subjects("gone@example.com") == ["For gone@example.com"]


def test_mail_stays_unshown_if_nobody_can_be_told(office, hop):
    hop.answer = lambda step, argument: "550 No such user" if step == "RCPT" else None
    office.hold()
    assert "no owner or admin could be told of 1 message" in office.daemon.run("digest", check=False).stderr
    assert office.store.quarantine.counts()["unseen"] == 1


@pytest.mark.parametrize("fault", ["452 Mailbox full", DROP])
def test_a_run_that_is_cut_short_is_finished_without_repeats(any_office, hop, fault):
    office = any_office
    office.hold()
    office.hold(to=EVE)
    hop.answer = lambda step, argument: fault if argument == f"<{EVE}>".encode() else None
    if fault == DROP:
        with pytest.raises(HopError):
            send_digests(office.installation)
    else:
        assert send_digests(office.installation).deferred == 1
    assert office.store.quarantine.counts()["unseen"] == 1
    office.say("delete 1", EVE)
    assert len(office.subjects(EVE)) == 1
    hop.answer = lambda step, argument: None
    office.hold("For tomorrow's")
    office.hold("For tomorrow's", to="cat@example.com")
    for _ in range(2):
        send_owed(office.installation)
    assert [message.to for message in hop.messages] == [[BOB], [EVE]]


def test_a_run_that_is_locked_out_is_made_up_for(any_office):
    any_office.hold()
    assert any_office.store.bot.limits.claim(LEASE)
    with pytest.raises(Busy):
        send_scheduled(any_office.installation)
    any_office.store.bot.limits.give_up(LEASE)
    assert send_owed(any_office.installation).digests == 1


def test_it_asks_once_about_the_three_least_sure(any_office):
    office = any_office
    for probability in 0.001, 0.2, 0.35, 0.52, 0.6:
        office.deliver(f"At {probability}", probability=probability)
    office.deliver("Not yours", probability=0.5, to=EVE)
    labels.label(office.installation, office.arrive(like(WORK, "junked"), probability=0.5, held=False), True)
    assert office.digest() is None
    office.hold("Held")
    digest = office.digest()
    assert (digest["Subject"], listed(digest)) == (
        "1 held message for you",
        ["Held", "At 0.52", "At 0.6", "At 0.35"],
    )
    office.reply(digest, "2 is spam, 3 and 4 are good. Delete all.")
    assert (office.store.labels.counts(), office.subjects()) == ((2, 2), [])
    office.hold("Held")
    assert listed(office.digest()) == ["Held", "At 0.2"]


def test_a_second_chance_is_told_once(make_office, database):
    office = make_office(database=database, policy={EVE: {"block": ["meeting.example"]}})
    good = office.arrive(like(WORK, "held"), probability=0.999)
    office.arrive(like(WORK, "held"), EVE, probability=0.999)
    office.arrive(like(TURNIPS, "held"), probability=0.995)
    office.digest()
    office.installation.learn(lessons())
    assert office.installation.retrain().status == "promoted"
    rescore_if_retrained(office.installation)
    digest = office.digest()
    assert listed(digest) == [office.store.quarantine.find(good)[0].subject]
    assert (office.digest(), len(from_bot(office.hop, EVE)), len(office.subjects())) == (None, 1, 2)
    office.reply(digest, "release 1")
    assert office.store.quarantine.find(good)[0].state == "released"


def test_the_command_previews_and_sends(make_office, hop):
    office = make_office(web={"url": "https://mail.example.com"})
    office.hold()
    office.hold(to=EVE)
    office.hold(to="out@example.net")
    assert [one["to"] for one in office.daemon.json("digest", "--dry-run")] == [BOB, EVE, ADMIN]
    assert (
        office.daemon.run("digest", "--for", "Bob@example.com").stdout == "Sent 1 digest of 1 held message.\n"
    )
    assert [message.to for message in hop.messages] == [[BOB]]
    assert "https://mail.example.com/me/" in text_of(from_bot(hop, BOB)[0])


def test_a_refused_release_stays_unseen_until_the_admins_have_had_it(any_office, hop):
    office = any_office
    office.hold("Refused")
    digest = office.digest()
    hop.answer = lambda step, argument: "550 No such user" if argument == f"<{BOB}>".encode() else None
    office.say("list")
    office.say("release 1")
    office.say("list")
    assert (office.subjects(), office.store.quarantine.counts()["unseen"]) == (listed(digest), 1)
    assert listed(office.digest(ADMIN)) == ["Refused"]
    assert (office.store.quarantine.counts()["unseen"], office.digest(ADMIN)) == (0, None)


def test_mail_that_only_an_admin_may_release_is_in_both_digests(make_office):
    office = make_office(
        rules=[{"name": "strict", "if": {"subject": "x*"}, "then": "quarantine", "release": "admin"}]
    )
    name = office.hold("X-ray")
    assert office.store.quarantine.find(name)[0].cause == Cause("rule", entry="strict")
    digest = office.digest()
    assert (listed(digest), listed(office.last_mail(ADMIN))) == (["X-ray"], ["X-ray"])
    assert "release%20" not in text_of(digest, "html")
    office.reply(digest, "release 1")
    assert office.subjects() == ["X-ray"]


def test_shared_mail_is_in_each_owners_one_digest_and_one_release_serves_all(make_office, database, hop):
    sales = "sales@example.com"
    office = make_office(aliases={sales: [BOB, EVE]}, database=database)
    office.arrive(spam("An order", author="=?utf-8?q?M=C3=BCller?= <m@example.net>"), sales, probability=0.99)
    office.hold("Own")
    [own, _] = [one.reply(office.installation) for one in digests.preview(office.installation, None)]
    assert [(i.name, i.recipient, i.shared) for i in items(own)] == [("Müller", sales, True), ("", "", False)]
    bobs, eves = office.digest(), office.last_mail(EVE)
    assert (listed(bobs), listed(eves), len(hop.messages)) == (["An order", "Own"], ["An order"], 2)
    [answer] = office.post(letter("release 1", sales, answering=eves), sender=sales)
    assert (answer["To"], EVE in text_of(office.reply(bobs, "release 1")), len(hop.to(sales))) == (
        EVE,
        True,
        1,
    )


def test_a_person_can_pause_and_reschedule(office, hop, monkeypatch):
    office.hold()
    office.hold(to=EVE)
    office.say("pause my digest for 3 days")
    office.say("digest on Mondays at 5pm", EVE)
    assert preferences.of(office.installation, EVE).digest_schedule == "0 17 * * 1"
    assert (send_scheduled(office.installation).digests, office.store.quarantine.counts()["unseen"]) == (0, 2)
    move_clock(monkeypatch, 8 * DAY)
    assert [send(office.installation).digests for send in (send_owed, send_owed, send_scheduled)] == [1, 0, 1]
    assert [message.to for message in hop.messages] == [[EVE], [BOB]]


def test_a_killed_run_repeats_at_most_one_digest(office, hop, monkeypatch):
    people = [f"person{number:02}@example.com" for number in range(12)]
    for person in people:
        office.hold(to=person)

    def kill_at_the_tenth(step, argument):
        if argument == f"<{people[9]}>".encode():
            run.kill()
            return DROP
        return None

    hop.answer = kill_at_the_tenth
    with subprocess.Popen([*HAMGATE, "digest", "--config", office.daemon.config]) as run:
        assert run.wait() == -9
    hop.answer = lambda step, argument: None
    move_clock(monkeypatch, digests.LEASE_SECONDS)
    send_owed(office.installation)
    assert [message.to[0] for message in hop.messages] == people


def test_times_stored_while_the_clock_was_ahead_block_nothing(office, monkeypatch):
    with monkeypatch.context() as ahead:
        move_clock(ahead, 365 * DAY)
        office.hold("Early")
        office.digest()
        office.hold("From the future")
        office.store.bot.limits.claim(LEASE)
    send_scheduled(office.installation)
    assert listed(office.last_mail(BOB)) == ["From the future"]


def test_the_bots_mail_is_signed_when_the_domain_has_a_key(office):
    office.daemon.run("setup", "dkim")
    office.hold()
    assert "d=example.com" in office.digest()["DKIM-Signature"]
