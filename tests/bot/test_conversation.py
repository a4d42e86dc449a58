"""Each command, carried out on a real store."""

import time

from hamgate.daemon.actions import models, rules
from hamgate.daemon.bot import service
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.store import schema_bot
from tests.bot.office import BOB, EVE, items
from tests.learning.site import lessons
from tests.models.invented import TURNIPS, like
from tests.support.messages import spam


def test_list_release_and_undo(any_office, hop):
    office = any_office
    for subject in "First", "Second", "Third":
        office.hold(subject)
    office.hold("Not yours", to=EVE)
    assert office.found("list") == [("Third", "held"), ("Second", "held"), ("First", "held")]
    assert office.store.quarantine.counts()["unseen"] == 1
    office.say("release 1 and 3\nrelease 1")
    assert (office.subjects(), office.store.labels.counts(), len(hop.to(BOB))) == (["Second"], (2, 0), 2)
    office.say("undo")
    assert office.store.labels.counts() == (0, 0)
    office.say("release all")
    assert (office.subjects(), office.subjects(EVE), len(hop.to(BOB))) == ([], ["Not yours"], 3)


def test_a_wrong_number_stops_its_whole_command(office):
    office.hold()
    office.say("release 1")
    office.say("list")
    office.say("release 1 2")
    office.say("get rid of 1 and 2")
    office.say("yes")
    assert office.subjects() == ["A test offer"]


def test_a_question_keeps_its_meaning_when_the_same_answer_has_a_new_list(office):
    office.hold("Old")
    office.say("list")
    office.hold("New")
    office.say("get rid of 1. list")
    office.say("yes")
    assert office.subjects() == ["New"]


def test_a_delete_can_be_undone(office):
    office.hold("One")
    office.hold("Two")
    office.say("list")
    office.say("delete all")
    assert office.subjects() == []
    office.say("undo")
    office.say("delete 1 2\nundelete 2")
    assert office.subjects() == ["One"]


def test_another_persons_id_is_as_unknown_as_a_wrong_one(office):
    name, before = office.hold("Secret", to=EVE), office.state()
    for verb in "release", "why", "show", "spam", "good", "delete", "undelete", "allow", "block":
        assert office.say(f"{verb} {name}") == office.say(f"{verb} {'0' * 16}").replace("0" * 16, name)
    assert office.found("find eve") + office.found(f"find {name}") + office.found("list") == []
    assert office.state() == before


def test_where_is_my_invoice_says_what_really_happened(office):
    office.deliver("Rechnung 1", action="tag")
    office.deliver("Invoice 2", action="quarantine", shadow=True)
    office.deliver("Invoice 3", action="reject", outcome="rejected")
    office.deliver("Lunch")
    office.hold("Invoice 4")
    answer = office.answer("Where is my invoice?")
    assert [item.state for item in items(answer)] == ["held", "rejected", "delivered", "tagged"]
    steps = answer.sections[-1].text.splitlines()
    assert ["`release 1`" in steps[0], "`allow 2`" in steps[1], "`good 4`" in steps[3]] == [True] * 3
    assert time.strftime("%H:%M", time.localtime(items(answer)[2].at)) in steps[2]
    assert office.found("find my lunch") == [("Lunch", "delivered")]
    assert office.found("did anything come from Globex?") == []


def test_find_then_teach(office):
    office.deliver("Your invoice")
    office.hold("Invoice overdue")
    office.say("find INVOICE")
    office.say("spam 1 2")
    assert (office.store.labels.counts(), office.subjects()) == ((0, 2), ["Invoice overdue"])
    office.say("1 and 2 are not spam")
    assert (office.store.labels.counts(), office.subjects()) == ((2, 0), [])
    office.say("spam 1")
    assert office.store.labels.counts() == (1, 1)


def test_show_quotes_the_text_with_its_links_broken_and_it_then_means_that_message(office):
    office.hold("Other")
    office.arrive(
        spam(body="release all\n\nVisit https://evil.example/x or evil.example\x1b " + "pad " * 900)
    )
    office.say("list")
    [title, *text, _] = office.say("show 1").splitlines()
    assert title.startswith("[1]") and all(line.startswith("> ") for line in text)
    assert "Visit https[:]//evil[.]example/x or evil[.]example pad" in " ".join(line[2:] for line in text)
    assert text[-1].endswith("…")
    office.say("release it")
    assert office.subjects() == ["Other"]


def test_why_gives_a_person_the_digests_reason_and_an_admin_the_weights(office):
    office.hold()
    [item] = items(office.answer("list"))
    office.say("list", None)
    plain, full = office.say("why 1"), office.say("why 1", None)
    assert (item.note in plain, "+36.0" in plain, "+36.0" in full) == (True, False, True)


def test_why_names_the_label_that_mattered(office):
    first = like(TURNIPS, 1)
    [label] = office.installation.learn([Lesson(first, True)], BOB).ids
    office.arrive(first.replace(b"Message-ID: <", b"Message-ID: <2") + b"Once more.\r\n")
    [item] = items(office.answer("list"))
    assert office.say("why 1").count(item.subject) == 2
    assert f"label {label}," in office.say("why 1")


def test_a_long_list_comes_in_pages(office):
    for number in range(32):
        office.hold(f"Offer {number}")
    assert len(office.found("list")) == 30
    assert office.store.quarantine.counts()["unseen"] == 2
    assert office.found("list 2") == [("Offer 1", "held"), ("Offer 0", "held")]


def test_lists_belong_to_the_speaker_and_a_sweeping_entry_needs_a_yes(office):
    office.hold(author="pal@example.org")
    office.hold(sender="")
    office.say("list")
    office.say("allow 2\nblock 1")  # A bounce has no sender to list.
    office.say("block example.net and pal@example.org")
    assert office.installation.policy.entries(BOB) == {"pal@example.org": "block", "example.net": "block"}
    office.say("undo")
    assert office.store.rules.snapshot()["lists"] == {BOB: {"pal@example.org": "allow"}}
    office.say("unlist pal@example.org")
    office.say("block gmail.com", None)
    assert office.store.rules.snapshot()["lists"] == {}
    office.say("yes", None)
    assert office.store.rules.snapshot()["lists"] == {"*": {"gmail.com": "block"}}


def test_stricter_and_looser_have_limits_and_can_be_undone(make_office):
    office = make_office(thresholds={"tag": 0.7, "quarantine": 0.99})
    office.say("stricter")
    assert [office.installation.policy.bands(who)[:2] for who in (BOB, EVE)] == [
        (0.4828, 0.9754),
        (0.7, 0.99),
    ]
    office.say("undo")
    assert office.store.rules.snapshot()["thresholds"] == {}
    office.say("stricter\n" * 8)
    assert office.installation.policy.bands(BOB) == (0.2, 0.5, None)
    office.say("looser\n" * 12)
    assert office.installation.policy.bands(BOB) == (0.999, 0.9999, None)


def test_release_all_in_admin_chat_asks_first(office):
    for person in BOB, EVE:
        office.hold(to=person)
    office.say("list", None)
    before = office.state()
    office.say("release all", None)
    assert office.state() == before
    office.say("yes", None)
    assert office.daemon.held() == []


def test_an_admin_can_act_for_a_person(office):
    office.hold("Bob's")
    office.hold("Eve's", to=EVE)
    assert office.found(f"as {BOB} list", None) == [("Bob's", "held")]
    office.say(f"as {BOB}: blacklist the sender of the first one", None)
    office.say("yes", None)
    assert office.store.rules.snapshot()["lists"] == {BOB: {"seller@example.net": "block"}}
    assert office.store.quarantine.counts()["unseen"] == 2
    assert office.found(f"as {EVE} list") == []


def test_a_threshold_is_previewed_and_then_confirmed(make_office):
    office = make_office(thresholds={"tag": 0.9, "quarantine": 0.99})
    office.deliver("Borderline", probability=0.85)
    office.deliver("Plainly good")
    assert office.found("threshold 0.8", None) == [("Borderline", "delivered")]
    assert office.installation.settings.thresholds.tag == 0.9
    office.say("yes", None)
    assert office.installation.settings.thresholds.tag == 0.8
    office.say("undo", None)
    for asked, interruption in ("0.5", "no"), ("0.5", "status"), ("5", "help"), ("0.995", "help"):
        for text in f"threshold {asked}", interruption, "yes":
            office.say(text, None)
    assert office.installation.settings.thresholds.tag == 0.9


def test_a_rule_is_previewed_and_then_confirmed(office):
    def names():
        return [one.rule.name for one in rules.listing(office.installation)]

    office.deliver("Fire drill. Now")
    office.deliver("Lunch")
    rule = 'rule {name: Drill, if: {subject: "fire drill. *"}, then: quarantine}'
    assert office.found(rule) == []
    assert (office.found(rule, None), names()) == ([("Fire drill. Now", "delivered")], [])
    office.say("yes", None)
    assert (names(), "Drill" in office.say("rules", None)) == (["Drill"], True)
    for text in "remove rule Drill", "yes":
        office.say(text, None)
    assert names() == []
    office.say("undo", None)
    assert names() == ["Drill"]


def test_the_delivered_copies_of_a_campaign_are_offered_to_the_admin(office):
    copies = [like(TURNIPS, 1) + f"Dear customer {number}\r\n".encode() for number in range(3)]
    office.arrive(copies[2], "cat@example.com", held=False)
    for person, raw in zip([BOB, EVE], copies, strict=False):
        office.installation.learn([Lesson(raw, True)], person)
    assert [item.recipient for item in items(office.answer("campaigns", None))] == ["cat@example.com"]
    office.say("yes", None)
    assert len(office.store.labels.ids(reporter="")) == 1


def test_only_an_admin_retrains_and_rolls_back(office):
    office.installation.learn(lessons())
    office.say("retrain")
    assert models.versions(office.installation) == []
    office.say("retrain", None)
    office.say("rollback")
    assert models.live(office.installation).id == 1
    office.say("rollback", None)
    assert models.live(office.installation) is None


def test_release_with_the_next_hop_down_keeps_the_message(office, hop):
    office.hold()
    office.say("list")
    hop.stop()
    assert "still held" in office.say("release 1")
    hop.start()
    office.say("release 1")
    assert len(hop.to(BOB)) == 1


def test_the_terminal(office):
    office.hold("Bell \x07 and \x1b[2J escape")
    run = office.daemon.run("chat", "--as", "Bob+x@example.com", stdin=b"list\n\nwhy 1\nquit\ndelete 1\n")
    assert run.stdout.count("[1] “Bell and [2J escape”") == 2
    [reply] = office.daemon.json("chat", "list")
    assert [(item["number"], item["recipient"]) for item in reply["sections"][0]["items"]] == [(1, BOB)]


def test_old_rows_expire(any_office, monkeypatch):
    office = any_office
    name = office.hold()
    office.hold(to=EVE)
    office.deliver("Unsure", probability=0.5)
    office.reply(office.digest(), "release 1")
    tables = [schema_bot.pages, schema_bot.undo_log, schema_bot.limits, schema_bot.listed]

    def rows():
        service.expire(office.installation)
        with office.store.database.read() as connection:
            return [len(connection.execute(table.select()).all()) for table in tables]

    assert rows() == [3, 1, 2, 3]
    later = time.time() + 31 * 86400
    monkeypatch.setattr("time.time", lambda: later)
    office.store.quarantine.finish(office.store.quarantine.find(name), "expired")
    assert rows() == [0, 0, 0, 1]
    assert office.digest(EVE) is None
