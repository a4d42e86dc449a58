"""The console as people use it, in Chromium."""

import email
import email.policy
import re
from email.message import EmailMessage

import pytest
from playwright.sync_api import expect

from hamgate.daemon.actions import preferences
from hamgate.daemon.web import access
from hamgate.models import Model
from hamgate.models.evaluation.metrics import measure
from tests.support.browser import PHONE, click, tab
from tests.support.daemon import split_stamp
from tests.support.messages import GTUBE, ham, spam
from tests.support.waiting import until


def sign_in(page, console):
    page.goto(console.url + access.sign_in_path(console.installation))


def test_find_a_message_read_why_and_release_it(console, page):
    raw = spam("Your zeppelin invoice", "Payment is due in May.")
    console.take(raw, "finder@example.com")
    console.hold("Something else")
    page.goto(console.json("console")[0]["link"])
    click(page, "Quarantine", "link")
    page.get_by_role("searchbox").fill("ZEPPELIN to:finder")
    click(page, "Search")
    expect(page.locator(".rows li")).to_have_count(1)
    click(page, "Your zeppelin invoice", "link")
    expect(page.get_by_role("region", name="When it arrived")).to_contain_text("standard test string")
    expect(page.locator("main")).to_contain_text("Decided by: the site's thresholds")
    expect(page.locator(".preview")).to_contain_text("Payment is due in May.")
    before = console.installation.store.labels.counts()
    click(page, "Release")
    expect(page.get_by_role("status")).to_contain_text("Your zeppelin invoice")
    assert [split_stamp(got.data)[1] for got in console.hop.to("finder@example.com")] == [raw]
    assert console.installation.store.labels.counts() == (before[0] + 1, before[1])
    click(page, "Unlearn")
    expect(page.get_by_role("status")).to_contain_text("Unlearned")
    assert console.installation.store.labels.counts() == before


def test_release_several_by_keyboard_alone(console, page):
    rows = [console.hold(f"Keyboard {number}", "keys@example.com") for number in range(3)]
    page.goto(f"{console.url}/quarantine")
    page.get_by_label("Credential").press_sequentially(access.credential(console.installation) + "\n")
    page.wait_for_url("**/quarantine")
    expect(page.locator(".rows")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.type("/keys@example.com\n")
    page.wait_for_url("**/quarantine?q=*")
    page.keyboard.type("jxjx")
    expect(page.locator("[data-count]")).to_have_text("Selected: 2")
    page.get_by_role("button", name="Release selected").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Released 2 messages")
    assert [row.id for row in console.held(owner="keys@example.com")] == [rows[0].id]
    assert len(console.hop.to("keys@example.com")) == 2


def test_held_mail_counts_as_shown_once_the_admin_has_it_on_screen(console, page):
    listed, other = console.hold("Listed", "seen@example.com"), console.hold("Other", "seen@example.com")
    sign_in(page, console)
    with page.expect_response("**/shown"):
        page.goto(f"{console.url}/quarantine?q={listed.id}")
    shown = {row.id: bool(row.shown_at) for row in console.held(owner="seen@example.com")}
    assert shown == {listed.id: True, other.id: False}


def test_label_and_delete_without_scripts(console, browser):
    console.take(ham("Missed offer"), "plain@example.com")
    console.hold("Unwanted", "plain@example.com")
    with tab(browser, java_script_enabled=False) as page:
        sign_in(page, console)
        page.goto(f"{console.url}/history?q=missed+offer")
        click(page, "Spam")
        expect(page.get_by_role("status")).to_contain_text("Missed offer")
        assert console.installation.store.labels.newest(1)[0][0].spam
        page.goto(f"{console.url}/quarantine?q=unwanted")
        page.get_by_label("Select: Unwanted").check()
        click(page, "Delete selected")
        click(page, "Delete")
        expect(page.get_by_role("status")).to_contain_text("Unwanted")
    assert not console.held(owner="plain@example.com")


def test_preview_and_apply_a_threshold(make_console, page):
    console = make_console(thresholds={"tag": 0.8, "quarantine": 1})
    console.config.write_text(console.config.read_text() + "# my note\n")
    [event] = console.installation.store.history.get(console.take(ham()))
    scores = {"Low": 0.3, "Middling": 0.65, "High": 0.95}
    console.installation.store.history.record(
        [event._replace(id=name, subject=name, probability=score) for name, score in scores.items()]
    )
    sign_in(page, console)
    click(page, "Thresholds", "link")
    page.wait_for_load_state()
    page.get_by_label("Move tag").press("ArrowLeft")
    expect(page.locator("#effect")).to_contain_text("Tag: 0.8 → 0.79")
    page.get_by_label("Tag", exact=True).fill("60%")
    expect(page.locator("#effect")).to_contain_text("Tag: 0.8 → 0.6.")
    expect(page.locator("#effect a", has_text=re.compile("Low|Middling|High"))).to_have_text(["Middling"])
    assert "tag: 0.8" in console.config.read_text()
    page.get_by_label("Quarantine", exact=True).fill("0.5")
    expect(page.get_by_role("alert")).to_contain_text("Out of order")
    page.get_by_label("Tag", exact=True).fill("0")
    page.get_by_label("Quarantine", exact=True).fill("0")
    expect(page.locator("#effect")).to_contain_text("Quarantine: 1.0 → 0.0.")
    click(page, "Apply")
    expect(page.get_by_role("status")).to_contain_text("Applied")
    assert re.search(r"quarantine: 0\.0\n  tag: 0\.0\n(.|\n)*# my note", console.config.read_text())
    until(lambda: console.send(ham()) == 250 and console.held(), "the workers to take it up")


def add_model(installation, reason):
    labels, scores = [False, False, True, True], [0.1, 0.8, 0.9, 0.99]
    figures = dict.fromkeys(["candidate", "live"], measure(labels, scores, 0.7).as_dict())
    held_out = {"labels": labels, "candidate": scores, "live": scores}
    facts = {"reason": reason, "features": "full", "last_label": 0, "ham": 2, "spam": 2, "figures": figures}
    installation.store.models.add(Model.starter().to_bytes(), held_out, **facts)


def test_roll_back_a_model_and_retrain_across_a_restart(make_console, page):
    console = make_console()
    add_model(console.installation, "The first was fine.")
    add_model(console.installation, "The second was no worse.")
    sign_in(page, console)
    click(page, "Models", "link")
    expect(page.locator("main")).to_contain_text("The second was no worse.")
    expect(page.locator(".figures")).to_contain_text("1 of 4 wrong")
    expect(page.get_by_role("img", name="ROC curve")).to_be_visible()
    click(page, "Roll back…")
    click(page, "Roll back")
    expect(page.get_by_role("status")).to_contain_text("Model 2 is rolled back; model 1 is live.")
    assert console.press("/models/rollback", version=2, confirmed=1).problems
    until(lambda: console.installation.store.history.get(console.take(ham()))[0].model == "1.0", "model 1")
    click(page, "Retrain now")
    expect(page).to_have_url(f"{console.url}/models")
    console.kill()
    console.start()
    page.reload()
    expect(page.get_by_role("heading", name="Model 3")).to_contain_text("Refused")
    expect(page.locator("main")).to_contain_text(console.installation.store.models.versions()[0].reason)


MARKUP = "\"'><img src=/x onerror=document.title='run'><b>{{7*7}}"


def marked_up(url):
    message = EmailMessage(email.policy.SMTP)
    message["Subject"] = f"subject {MARKUP}"
    message["From"] = '"<b>name</b><img src=/x>" <seller@example.net>'
    html = f"&lt;/pre&gt;&lt;b&gt;body&lt;/b&gt; {GTUBE}<img src='{url}/x'><script src='{url}/x'></script>"
    message.set_content(f"{html}<a href='{url}/x'>link</a>", subtype="html")
    message.add_attachment(b"x", "application", "pdf", filename="<img src=x><b>file.pdf")
    return message.as_bytes()


def test_markup_from_mail_stays_text(console, page):
    name = console.take(marked_up(console.url), "markup@example.com", sender='"<b>sender</b>"@example.net')
    mine = console.personal("markup@example.com")
    sign_in(page, console)
    details = [f"/messages/{name}", f"{mine}/messages/{name}"]
    for path in ["/quarantine", "/history", "/thresholds?quarantine=off", mine, *details]:
        page.goto(console.url + path)
        text = page.locator("main").text_content()
        assert f"subject {MARKUP}" in text
        assert page.locator("main :is(img, script, b:not(.figure), a[href^=http])").count() == 0
        if path in details:
            for piece in "<b>name</b>", "</pre><b>body</b>", "<img src=x><b>file.pdf":
                assert piece in text
    page.goto(f"{console.url}/history")
    page.get_by_role("searchbox").fill(MARKUP)
    click(page, "Search")
    expect(page.locator(".rows li")).to_have_count(1)
    expect(page.get_by_role("searchbox")).to_have_value(MARKUP)
    assert [url for _, url in page.requests_made if url.endswith("/x") or console.url not in url] == []


def test_fetching_every_link_in_a_digest_changes_nothing(console, page):
    console.hold("In the digest", "reader@example.com")
    console.run("digest", "--for", "reader@example.com")
    later = console.hold("After the digest", "reader@example.com")
    digest = email.message_from_bytes(
        console.hop.wait_for("reader@example.com").data, policy=email.policy.SMTP
    )
    text = " ".join(part.get_content() for part in digest.walk() if not part.is_multipart())
    waiting, fetched = set(re.findall(r"https?://[^\s\"<>]+", text)), set()
    before = console.state()
    while waiting:
        fetched.add(url := waiting.pop())
        assert url.startswith(f"{console.url}/me/")
        assert console.request("HEAD", url.removeprefix(console.url)).status == 200
        page.goto(url, wait_until="networkidle")
        waiting |= {link.partition("#")[0] for link in page.evaluate("[...document.links].map(a => a.href)")}
        waiting -= fetched
    assert len([url for url in fetched if "/messages/" in url]) >= 2
    assert {method for method, _ in page.requests_made} == {"GET"}
    assert console.state() == before

    page.goto(min(fetched, key=len))
    click(page.get_by_role("listitem").filter(has_text="In the digest"), "Release")
    expect(page.get_by_role("status")).to_contain_text("In the digest")
    assert [(row.id, bool(row.shown_at)) for row in console.held(owner="reader@example.com")] == [
        (later.id, True)
    ]
    assert console.installation.store.labels.newest(1)[0][0].reporter == "reader@example.com"


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_every_page_fits_a_phone(console, browser, scheme, dark):
    row = console.hold("W" * 300, f"{'long' * 15}@example.com", author=f"{'N' * 90} <{'s' * 60}@example.net>")
    preferences.set_language(console.installation, row.owner, "de" if dark else "fr")
    mine = [
        console.personal(row.owner) + path for path in ("", "/lists", "/preferences", f"/messages/{row.id}")
    ]
    pages = ["/", "/quarantine", "/history", f"/messages/{row.id}", "/thresholds?quarantine=off", "/lists"]
    with tab(browser, viewport=PHONE, color_scheme=scheme) as page:
        sign_in(page, console)
        for path in [*pages, "/rules", "/compare", "/hand-over", "/models", *mine, "/sign-in"]:
            assert page.goto(console.url + path).status == 200
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (red < 128) == dark


def test_long_text_keeps_its_start_and_hides_no_recipient(console, browser):
    subject = "بداية " + "نص طويل " * 30
    console.hold(subject, "rtl@example.com", author=f"{'long' * 15}@{'sender' * 9}.example")
    with tab(browser, viewport=PHONE) as page:
        sign_in(page, console)
        page.goto(f"{console.url}/quarantine?q=to:rtl")
        link, recipient = page.locator(".rows a"), page.locator(".to bdi")
        first_word = link.evaluate(
            "a => { const r = new Range(); r.setStart(a.firstChild, 0); r.setEnd(a.firstChild, 5);"
            " return r.getBoundingClientRect().toJSON() }"
        )
        box = link.bounding_box()
        assert box["x"] <= first_word["left"] and first_word["right"] <= box["x"] + box["width"] + 1
        assert recipient.evaluate("e => e.clientWidth > 0 && e.scrollWidth <= e.clientWidth")
