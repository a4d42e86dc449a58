"""The admin's pages for rules, lists, comparing filters, handing over and campaigns."""

import re

from playwright.sync_api import expect

from hamgate.daemon.actions import comparing, labels, rules
from tests.support.browser import click
from tests.support.messages import ham, spam
from tests.support.waiting import until

SETTINGS = {"block": ["listed.example"], "rules": [{"name": "fixed", "if": {"size": "over 9 MB"}, "then": 2}]}


def names(console):
    return [listed.rule.name for listed in rules.listing(console.installation)]


def test_write_preview_save_and_remove_a_rule(console, admin):
    console.take(ham("Fire drill at ten"))
    console.take(ham("Lunch"))
    click(admin, "Rules", "link")
    editor = admin.get_by_label("Write a rule")
    editor.fill("name: drill\nif:\n  subjct: fire drill*\nthen: quarantine")
    click(admin, "Preview")
    expect(admin.get_by_role("alert")).to_contain_text(re.compile("3.*subjct"))
    editor.fill(text := "name: drill\nif:\n  subject: fire drill*\nthen: quarantine")
    click(admin, "Preview")
    expect(admin.locator("#effect .rows a")).to_have_text(["Fire drill at ten"])
    admin.wait_for_load_state()
    editor.fill(text + " ")
    expect(admin.get_by_role("button", name="Save the rule")).to_be_disabled()
    click(admin, "Preview")
    assert names(console) == ["fixed"]
    click(admin, "Save the rule")
    expect(admin.get_by_role("status")).to_contain_text("drill")
    until(
        lambda: console.take(ham("Fire drill again")) and console.held(subject="drill"), "the rule to apply"
    )
    admin.reload()
    expect(admin.get_by_role("listitem").filter(has_text="fire drill*").locator(".score")).to_have_text(
        "1 hit"
    )
    expect(admin.get_by_role("link", name="Remove fixed")).to_have_count(0)

    console.press("/rules", save="{name: second, if: {subject: never}, then: tag}")
    console.press("/rules", earlier="second")
    assert names(console) == ["fixed", "second", "drill"]
    click(admin, "Remove drill", "link")
    expect(admin.locator("#effect .rows a").last).to_have_text("Fire drill at ten")
    click(admin, "Remove the rule")
    expect(admin.get_by_role("status")).to_be_visible()
    assert names(console) == ["fixed", "second"]


def test_an_entry_in_the_config_is_marked_and_never_called_removed(console):
    page = console.page("/lists")
    assert re.search("listed.example In the config file", page.words) and "Remove listed" not in page.text
    console.press("/lists", kind="block", sender="listed.example")
    notice = console.press("/lists", kind="remove", sender="listed.example")
    assert not notice.text and "config" in notice.problems[0]
    assert console.installation.policy.entries("*") == {"listed.example": "block"}


def test_release_to_another_address(console):
    row = console.hold(to="gone@example.com")
    assert console.press("/act", do=f"release {row.id}", to="not an address").problems
    assert not console.press("/act", do=f"release {row.id}", to="heir@example.com").problems
    assert [len(console.hop.to(f"{name}@example.com")) for name in ("gone", "heir")] == [0, 1]


def test_handing_over_asks_first(console):
    row, fields = (
        console.hold(to="left@example.com"),
        {"leaver": "left@example.com", "successor": "new@example.com"},
    )
    assert console.press("/hand-over", **fields).status == 200 and not console.held(owner="new@example.com")
    assert not console.press("/hand-over", **fields, confirmed=1).problems
    assert f"release {row.id}" in console.page(console.personal("new@example.com")).commands


def test_a_campaign_lists_its_delivered_copies(console):
    text = "Your parcel could not be delivered. Pay the customs fee of two euros within a day to get it. " * 3
    people = [f"{name}@example.com" for name in ("ida", "jon", "kim")]
    copies = [console.take(ham("Customs fee", text, "fees@parcel.example"), person) for person in people]
    for name, person in zip(copies[:2], people, strict=False):
        labels.label(console.installation, name, True, owner=person)
    page = console.page("/campaigns")
    assert re.findall(r'href="/messages/(\w+)', page.text) == [copies[2]]
    console.press("/campaigns", label=re.search(r'name="label" value="(\d+)"', page.text)[1])
    newest = labels.recent(console.installation)[0]
    assert (newest.reporter, newest.spam, newest.subject) == ("", True, "Customs fee")
    [named] = console.json("why", copies[2])[0]["labels"]
    assert (
        named["subject"] == "Customs fee"
        and f"Label {named['id']}:" in console.page(f"/messages/{copies[2]}").words
    )


def test_one_click_says_which_filter_was_right(make_console):
    console = make_console(shadow=True)
    console.take(ham(headers="X-Spam-Status: No, score=0.1\n"))
    old_only = console.take(ham("Only theirs", headers="X-Spam-Status: Yes, score=7\n"))
    ours_only = console.take(spam("Only ours", headers="X-Spam-Status: No, score=1\n"))
    buttons = re.findall(r'name="(\w+)" value="(\w+)"[^>]*>hamgate was right', console.page("/compare").text)
    assert buttons == [("spam", ours_only), ("ham", old_only)]
    for name, value in buttons:
        console.press("/compare", **{name: value})
    score = comparing.compare(console.installation)
    assert (score.ours, score.old, score.undecided) == ((0, 0), (1, 1), 0)
    assert re.findall(r"<b>(\d+)</b>", console.page("/compare").text) == ["1", "2", "0", "2"]
