"""Each command, carried out on a real store."""

import re

from hamgate.daemon.bot import service
from hamgate.daemon.store import schema_bot
from tests.bot.office import BOB, EVE
from tests.learning.test_loop import lessons


def test_list_why_release_and_undo(any_office, hop):
    office = any_office
    for subject in "First", "Second", "Third":
        office.hold(subject)
    office.hold("Not yours", to=EVE)
    listing = office.say("list")
    assert re.findall(r"\[(\d)\] “(.*)”", listing) == [("1", "Third"), ("2", "Second"), ("3", "First")]
    assert office.store.quarantine.counts()["unseen"] == 1
    assert "standard test string" in office.say("why 2")
    answer = office.say("release 1 and 3")
    assert answer.count("has learned that it is good") == 2
    assert (office.subjects(), office.store.labels.counts(), len(hop.to(BOB))) == (["Second"], (2, 0), 2)
    assert office.say("release 1") == "Message 1 was already released."
    assert "forgotten what it learned from 2 messages" in office.say("undo")
    assert (office.store.labels.counts(), office.say("undo")) == ((0, 0), "There is nothing to undo.")
    office.say("release all")
    assert (office.subjects(), office.subjects(EVE), len(hop.to(BOB))) == ([], ["Not yours"], 3)


def test_a_wrong_number_stops_its_whole_command(office):
    office.hold()
    assert "say `list`" in office.say("release 1")
    office.say("list")
    assert office.say("release 1 2") == "There is no message 2: the list goes up to 1."
    assert office.say("release") == "Say which message, as in `release 1`."
    assert "Did you mean `release 1`?" in office.say("relase 1")
    assert office.subjects() == ["A test offer"]


def test_another_persons_id_is_as_unknown_as_a_wrong_one(office):
    name, before = office.hold("Secret", to=EVE), office.state()
    for verb in "release", "why", "spam", "good", "delete", "allow", "block":
        wrong = office.say(f"{verb} {'0' * 16}")
        assert office.say(f"{verb} {name}") == wrong.replace("0" * 16, name)
    assert "Secret" not in office.say("find eve") + office.say(f"find {name}") + office.say("list")
    assert office.state() == before


def test_find_then_teach(office):
    office.deliver("Your invoice")
    office.deliver("Lunch")
    office.hold("Invoice overdue")
    assert re.findall(r"\] “(.*)”", office.say("find INVOICE")) == ["Invoice overdue", "Your invoice"]
    assert office.say("release 2") == "Message 2 is not held: it was delivered."
    assert office.say("spam 1 2").count("has learned") == 2
    assert "already knew" in office.say("spam 2")
    assert (office.store.labels.counts(), office.subjects()) == ((0, 2), ["Invoice overdue"])
    assert "Released 1" in office.say("1 and 2 are not spam")
    assert (office.store.labels.counts(), office.subjects()) == ((2, 0), [])


def test_released_mail_can_be_called_spam_after_all(office):
    office.hold()
    office.say("list")
    office.say("release 1")
    assert "has learned" in office.say("spam 1")
    assert office.store.labels.counts() == (0, 1)


def test_a_long_list_comes_in_pages(office):
    for number in range(32):
        office.hold(f"Offer {number}")
    assert "say `list 2`" in office.say("list")
    assert office.store.quarantine.counts()["unseen"] == 2
    office.say("list 2")
    assert "Deleted 2, “Offer 0”" in office.say("delete 2")
    assert office.say("undo") == "Deleted mail cannot be brought back."


def test_lists_belong_to_the_speaker(office):
    office.hold(author="pal@example.org")
    office.say("list")
    assert "still held" in office.say("allow 1")
    office.say("block example.net and pal@example.org")
    assert office.installation.policy.entries(BOB) == {"pal@example.org": "block", "example.net": "block"}
    assert "Blocked: example.net, pal@example.org." in office.say("settings")
    office.say("undo")
    assert office.store.rules.snapshot()["lists"] == {BOB: {"pal@example.org": "allow"}}
    office.say("unlist pal@example.org")
    office.say("block example.net", owner=None)
    assert office.store.rules.snapshot()["lists"] == {"*": {"example.net": "block"}}


def test_no_list_entry_is_made_for_a_bounce(office):
    office.hold(sender="")
    office.say("list")
    assert "bounce" in office.say("allow 1")
    assert "bounce" in office.say("block 1")
    assert office.installation.policy.entries(BOB) == {}


def test_stricter_and_looser_have_limits_and_can_be_undone(make_office):
    office = make_office(thresholds={"tag": 0.7, "quarantine": 0.99})
    assert "tagged from 48.28%, held from 97.54%" in office.say("stricter")
    assert office.installation.policy.bands(EVE) == (0.7, 0.99, None)
    office.say("undo")
    assert office.store.rules.snapshot()["thresholds"] == {}
    assert office.say("stricter\n" * 8).endswith("cannot be made any stricter.")
    assert office.installation.policy.bands(BOB) == (0.2, 0.5, None)
    office.say("looser\n" * 12)
    assert office.installation.policy.bands(BOB) == (0.999, 0.9999, None)


def test_a_threshold_is_previewed_and_then_confirmed(make_office):
    office = make_office(thresholds={"tag": 0.9, "quarantine": 0.99})
    office.deliver("Borderline", probability=0.85)
    office.deliver("Plainly good")
    preview = office.say("threshold 0.8", None)
    assert "1 tagged instead of delivered" in preview
    assert re.findall(r"\] “(.*)”", preview) == ["Borderline"]
    assert office.installation.settings.thresholds.tag == 0.9
    office.say("yes", None)
    assert "tag: 0.8" in office.daemon.config.read_text()
    assert office.say("yes", None) == "Nothing is waiting to be confirmed."
    office.say("undo", None)
    for interruption in "no", "status":
        office.say("threshold 0.5", None)
        office.say(interruption, None)
        office.say("yes", None)
    assert office.installation.settings.thresholds.tag == 0.9
    assert "from 0 to 1" in office.say("threshold 5", None)
    assert "must not be above" in office.say("threshold 0.995", None)


def test_admin_commands(office):
    for command in "status", "retrain", "rollback", "threshold 0.5":
        assert office.say(command).endswith("is for admins.")
    office.installation.learn(lessons())
    assert "20 ham, 20 spam" in office.say("status", None)
    assert office.say("retrain", None).startswith("Model 1 was promoted")
    assert office.say("rollback", None) == "Rolled back model 1. The starter model is live."


def test_release_with_the_next_hop_down_keeps_the_message(office, hop):
    office.hold()
    office.say("list")
    hop.stop()
    assert (
        office.say("release 1") == "Message 1 is still held: the mail server is unavailable. Try again later."
    )
    hop.start()
    assert "Released 1" in office.say("release 1")


def test_the_terminal(office):
    office.hold("Bell \x07 and \x1b[2J escape")
    lines = office.daemon.run(
        "chat", "--as", "Bob+x@example.com", stdin=b"list\n\nwhy 1\nquit\ndelete 1\n"
    ).stdout
    assert "[1] “Bell and [2J escape”" in lines
    assert "standard test string" in lines
    [reply] = office.daemon.json("chat", "list")
    assert [(item["number"], item["recipient"]) for item in reply["sections"][0]["items"]] == [(1, BOB)]


def test_old_rows_expire(any_office, monkeypatch):
    office = any_office
    office.hold()
    office.hold(to=EVE)
    office.deliver("Unsure", probability=0.5)
    office.reply(office.digest(), "release 1")
    tables = [schema_bot.pages, schema_bot.deeds, schema_bot.turns, schema_bot.told]

    def rows():
        with office.store.database.read() as connection:
            return [len(connection.execute(table.select()).all()) for table in tables]

    service.expire(office.installation)
    assert rows() == [3, 1, 2, 3]
    later = service.time.time() + 31 * 86400
    monkeypatch.setattr("time.time", lambda: later)
    office.store.quarantine.finish(
        office.store.quarantine.find(office.store.bot.pages.latest(BOB).ids[0]), "expired"
    )
    service.expire(office.installation)
    assert rows() == [0, 0, 0, 1]
    assert office.digest(EVE) is None
