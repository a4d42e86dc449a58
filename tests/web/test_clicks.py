"""In Chromium: a button acts on the messages that the person meant, once, and they keep their place."""

import re
import time

import pytest
from playwright.sync_api import expect

from hamgate.daemon.core.decision import Cause
from tests.support.browser import click, tab
from tests.web.client import event

SETTINGS = {
    "policy": {
        "example.net": {"thresholds": {"quarantine": 1}},
        "own@example.com": {"thresholds": {"tag": 1}},
    }
}


def ticked(page):
    return page.locator(".rows :checked").evaluate_all("boxes => boxes.map(box => box.value)")


def tick(page, row):
    page.locator(f"[type=checkbox][value='{row.id}']").check()


@pytest.mark.parametrize("scripts", [True, False])
def test_a_tick_never_moves_to_another_message(console, browser, scripts):
    to = f"back-{scripts}@example.com".lower()
    rows = console.hold_many(["First", "Second", "Third"], to)
    with tab(browser, java_script_enabled=scripts) as page:
        page.goto(console.url + console.personal(to))
        tick(page, rows[1])
        click(page, "First", "link")
        newer = console.hold("Newer", to)
        page.go_back()
        expect(page.locator(".rows li")).to_have_count(4)
        page.wait_for_load_state()
        assert ticked(page) == [rows[1].id] * scripts
        tick(page, rows[1])
        click(page, "Delete selected")
        expect(page.locator(".rows a")).to_have_text(["Second"])
        click(page, "Cancel", "link")
        assert console.states(rows) == ["held"] * 3
        tick(page, rows[1])
        click(page, "Delete selected")
        click(page, "Delete")
        expect(page.get_by_role("status")).to_contain_text("Second")
        assert console.states([newer, *rows]) == ["held", "held", "deleted", "held"]
        click(page, "Undo")
        expect(page.locator(".rows li")).to_have_count(4)
        assert ticked(page) == []


@pytest.mark.parametrize(
    ("button", "gap", "hop_delay"),
    [("Release", 200, 0), ("Release", 500, 0), ("Release", 200, 1), ("Spam", 350, 0)],
)
def test_a_double_click_acts_once(console, page, monkeypatch, button, gap, hop_delay):
    to = f"double-{button}{gap}-{hop_delay}@example.com".lower()
    rows = console.hold_many([f"Below {to}", f"Meant {to}"], to)
    monkeypatch.setattr(console.hop, "answer", lambda step, _: time.sleep(hop_delay * (step == "END")))
    page.goto(console.url + console.personal(to))
    box = page.locator(".rows li").first.get_by_role("button", name=button).bounding_box()
    # Stop the page's animations, so that a slow machine cannot stretch the gap past the shield's time.
    page.context.new_cdp_session(page).send("Animation.setPlaybackRate", {"playbackRate": 0})
    for _ in range(2):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        time.sleep(gap / 1000)
    expect(page.get_by_role("status")).to_contain_text("Meant")
    assert console.states(rows) == ["released" if button == "Release" else "held", "held"]
    assert len(console.hop.to(to)) == (button == "Release")
    assert len(console.installation.store.labels.ids(reporter=to)) == 1


def test_ticks_on_two_pages_are_all_acted_on_and_the_place_is_kept(console, admin):
    rows = console.hold_many([f"Paged {number}" for number in range(52)], "paged@example.com")
    admin.goto(first_page := f"{console.url}/quarantine?q=to%3Apaged")
    admin.locator(".rows li").nth(40).scroll_into_view_if_needed()
    place = admin.evaluate("scrollY")
    click(admin.locator(".rows li").nth(40), "Spam")
    expect(admin.get_by_role("status")).to_be_visible()
    admin.wait_for_load_state()
    assert (admin.url, admin.evaluate("scrollY")) == (first_page, place) and place > 1000

    tick(admin, rows[3])
    admin.locator("[rel=next]").click()
    admin.wait_for_url("**page=2")
    admin.get_by_label("Select all").check()
    expect(admin.locator("[data-count]")).to_have_text(re.compile(r"3 \(1 "))
    click(admin, "Delete selected")
    expect(admin.locator(".rows li")).to_have_count(3)
    click(admin, "Delete")
    expect(admin.locator(".rows li")).to_have_count(49)
    assert [n for n, state in enumerate(console.states(rows)) if state == "deleted"] == [3, 50, 51]
    expect(admin.get_by_role("searchbox")).to_have_value("to:paged")


@pytest.mark.parametrize(
    ("reply", "later"), [("452 4.2.2 Mailbox full", True), ("550 5.1.1 No such user", False)]
)
def test_one_failure_stops_no_other_release_and_is_named(console, admin, monkeypatch, reply, later):
    group = f"five{reply[:3]}"
    for number in range(5):
        console.hold_many([f"Subject {number}"], f"{group}-{number}@example.com")
    rows = console.held(recipient=group)
    monkeypatch.setattr(console.hop, "answer", lambda step, to: step == "RCPT" and b"-3@" in to and reply)
    admin.goto(f"{console.url}/quarantine?q=to:{group}")
    admin.get_by_label("Select all").check()
    click(admin, "Release selected")
    expect(admin.get_by_role("alert")).to_contain_text(re.compile(f"4 messages.*Subject 3.*{reply}", re.S))
    said = admin.get_by_role("alert").text_content()
    assert ("later" in said) == later and rows[1].id not in said
    assert console.states(rows) == ["released", "held", "released", "released", "released"]
    admin.wait_for_load_state()
    assert ticked(admin) == [rows[1].id]


def test_the_preview_of_a_threshold_follows_the_policy_and_reaches_every_message(console, admin):
    ignored = Cause(ignored_scope="*", ignored_entry="example.org")
    moved = [event(f"p{number}", probability=0.65) for number in range(60)]
    moved += [event("domain", "a@example.net", probability=0.65, cause=Cause(scope="example.net"))]
    moved += [event("ignored", probability=0.65, cause=ignored)]
    unmoved = [event("low", probability=0.59), event("own", "own@example.com", probability=0.65)]
    console.installation.store.history.record([*moved, *unmoved])
    click(admin, "Thresholds", "link")
    admin.wait_for_load_state()
    admin.get_by_label("Tag", exact=True).fill("0.6")
    expect(admin.locator("#effect .rows a")).to_have_count(50)
    seen = admin.locator("#effect .rows a").all_text_contents()
    admin.locator("[rel=next]").click()
    expect(admin.locator("#effect .rows a")).to_have_count(12)
    assert sorted(seen + admin.locator("#effect .rows a").all_text_contents()) == sorted(e.id for e in moved)


def test_an_entry_goes_to_the_person_whose_name_was_typed(console, admin):
    def entries(scope):
        return console.installation.policy.entries(scope)

    click(admin, "Lists", "link")
    admin.get_by_label("For a person").fill("Vera@example.com")
    admin.get_by_label("Sender").fill("pest.example")
    click(admin, "Block")
    expect(admin.get_by_role("status")).to_contain_text("vera@example.com")
    assert (entries("vera@example.com"), entries("*")) == ({"pest.example": "block"}, {})
    expect(admin.get_by_role("navigation", name="Whose lists").locator("[aria-current]")).to_contain_text(
        "vera@"
    )
    expect(admin.locator(".entries")).to_contain_text("pest.example")

    admin.get_by_label("For a person").fill("")
    admin.get_by_label("Sender").fill("gmail.com")
    click(admin, "Block")
    expect(admin.get_by_role("heading")).to_have_text("Block gmail.com for the whole site?")
    assert entries("*") == {}
    click(admin, "Block")
    expect(admin.get_by_role("status")).to_contain_text("the whole site")
    assert entries("*") == {"gmail.com": "block"}
    click(admin, "Undo")
    expect(admin.locator(".entries")).not_to_contain_text("gmail.com")
    assert entries("*") == {}
