"""What digests say, to whom, and how often."""

import re
import time

import pytest

from hamgate.daemon.bot.chances import rescore_if_retrained
from hamgate.daemon.bot.digests import LEASE, Busy, send_digests, send_owed
from hamgate.daemon.relay.connection import HopError
from tests.bot.office import ADMIN, BOB, EVE, from_bot, text_of
from tests.learning.test_loop import TURNIPS, WORK, lessons, like
from tests.support.hop import DROP


def listed(digest):
    return re.findall(r"(?m)^\[\d+\] “(.*)”$", text_of(digest))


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
    assert "Released 1, “Doubtful”" in text_of(office.reply(first, "release 1"))


def test_what_does_not_fit_is_not_shown_and_so_cannot_expire(make_office):
    office = make_office(bot={"digest_size": 2})
    for number in range(3):
        office.hold(f"Offer {number}", probability=0.99 + number / 1000)
    assert "1 more will be in later digests" in text_of(office.digest())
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
    assert "to out@example.net" in text_of(office.reply(digest, "release 1", ADMIN))
    office.daemon.configure(bot={"admins": [EVE]})
    assert "cannot find" in text_of(office.reply(digest, "delete 2", ADMIN))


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
    assert "there is no message 1" in office.say("delete 1", EVE).lower()
    hop.answer = lambda step, argument: None
    office.hold("For tomorrow's")
    office.hold("For tomorrow's", to="cat@example.com")
    for _ in range(2):
        send_owed(office.installation)
    assert [message.to for message in hop.messages] == [[BOB], [EVE]]


def test_a_run_that_is_locked_out_is_made_up_for(any_office):
    any_office.hold()
    assert any_office.store.bot.turns.take(LEASE)
    with pytest.raises(Busy):
        send_digests(any_office.installation)
    any_office.store.bot.turns.give_back(LEASE)
    assert send_owed(any_office.installation).digests == 1


def test_it_asks_once_about_the_three_least_sure(any_office):
    office = any_office
    for probability in 0.001, 0.2, 0.35, 0.52, 0.6:
        office.deliver(f"At {probability}", probability=probability)
    office.deliver("Not yours", probability=0.5, to=EVE)
    assert office.digest() is None
    office.hold("Held")
    digest = office.digest()
    assert (digest["Subject"], listed(digest)) == (
        "1 held message for you",
        ["Held", "At 0.52", "At 0.6", "At 0.35"],
    )
    office.reply(digest, "2 is spam, 3 and 4 are good. Delete all.")
    assert (office.store.labels.counts(), office.subjects()) == ((2, 1), [])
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
    assert "now look good" in text_of(digest)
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
