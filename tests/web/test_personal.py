"""A person's own pages: their language, plain reasons, shared mail and expired links."""

import re
from email import message_from_bytes, policy
from pathlib import Path

import pytest

from hamgate.daemon import web
from hamgate.daemon.actions import links, preferences, tokens
from hamgate.daemon.core.language import Language
from hamgate.daemon.web.rendering import CATALOGUE
from tests.bot.catalogues import problems, sentences_in
from tests.support.browser import PHONE, tab
from tests.support.messages import ham

SETTINGS = {
    "aliases": {"sales@example.com": ["una@example.com", "max@example.com"]},
    "block": ["pest.example"],
    "rules": [{"name": "kept", "if": {"subject": "for the admin"}, "then": "quarantine", "release": "admin"}],
}


@pytest.mark.parametrize("code", ["de", "fr", "es"])
def test_every_sentence_is_translated(code):
    files = [path for path in Path(web.__file__).parent.rglob("*") if path.suffix in (".py", ".html")]
    assert problems(CATALOGUE / f"{code}.po", sentences_in(files)) == []


@pytest.mark.parametrize("code", ["de", "fr", "es"])
def test_a_person_chooses_their_language(console, code):
    row = console.hold(to=f"{code}@example.com")
    base, _ = console.personal(row.owner), Language(code, CATALOGUE)
    assert console.press("/preferences", base, language=code).text == _("Your choice is saved.")
    for path in "", "/lists", "/preferences", f"/messages/{row.id}", "?state=deleted", "/messages/none":
        page = console.page(base + path)
        assert f'<html lang="{code}">' in page.text
        assert not {"the", "your", "held", "release"} & set(page.words.lower().split()), page.words
    assert (
        _("Released {mail}.", mail="").split()[0] in console.press("/act", base, do=f"release {row.id}").text
    )
    assert '<html lang="en">' in console.page(console.personal("other@example.com")).text


def test_a_person_pauses_and_resumes_their_digest(console):
    for choice, until in ("pause", preferences.UNTIL_RESUMED), ("resume", 0):
        console.press("/preferences", console.personal("away@example.com"), digest=choice)
        assert preferences.of(console.installation, "away@example.com").paused_until == until


def test_on_a_phone_the_reason_the_buttons_and_the_text_come_first(console, browser):
    console.take(ham(author="a@pest.example"), "phone@example.com")
    with tab(browser, viewport=PHONE) as page:
        page.goto(console.url + console.personal("phone@example.com"))
        row = page.locator(".rows li").inner_text()
        assert "pest.example." in row and "%" not in row
        page.locator(".rows a").click()
        tops = [page.locator(part).bounding_box()["y"] for part in (".reason", ".actions", ".preview")]
        assert tops == sorted(tops) and tops[-1] < PHONE["height"] - 100
        buttons = page.locator(".actions button").all_inner_texts()
        assert buttons == ["Release", "Delete…", "Spam", "Allow", "Block"]
        assert not re.search("%|threshold|log odds", page.locator("main").inner_text())


def test_block_beside_a_message_goes_on_that_persons_list_and_can_be_undone(console):
    row = console.hold(to="lister@example.com", author="Seller <seller@example.net>")
    base = console.personal(row.owner)
    _, path, undo = console.press("/act", base, do=f"block {row.id}").offer
    assert console.installation.policy.entries(row.owner) == {"seller@example.net": "block"}
    console.press(path, base, **undo)
    assert console.installation.policy.entries(row.owner) == {}
    assert console.press("/act", base, do=f"allow {row.id}").problems, "nothing authenticated that message"


def test_one_owner_sees_what_the_other_did_with_shared_mail(console):
    row = console.hold("For sales", "sales@example.com")
    una, max_ = console.personal("una@example.com"), console.personal("max@example.com")
    assert f"release {row.id}" in console.page(max_).commands and "Shared" in console.page(max_).words
    console.press("/act", una, do=f"release {row.id}")
    assert "For sales" not in console.page(max_).words
    assert re.search("For sales.*una@example.com", console.page(f"{max_}?state=released").words)
    again = console.press("/act", max_, do=f"release {row.id}")
    assert "For sales" in again.text and not again.problems and len(console.hop.to("sales@example.com")) == 1


def test_mail_that_only_an_admin_may_release_has_no_button_and_is_refused(console):
    row = console.hold("For the admin", "ruled@example.com")
    base = console.personal(row.owner)
    for path in "", f"/messages/{row.id}":
        assert f"release {row.id}" not in console.page(base + path).commands
    assert console.press("/act", base, do=f"release {row.id}").problems
    assert console.states([row]) == ["held"]


def test_an_expired_link_has_a_button_that_mails_a_new_one(console):
    console.hold("Still private", "late@example.com")
    old = f"/me/{tokens.issue(console.installation, 'late@example.com', links.PERSONAL, -1)}"
    page = console.page(old)
    assert page.status == 403 and "Still private" not in page.text
    [action] = re.findall('<form method="post" action="(.*?)"', page.text)
    answer = console.post(action, {})
    assert answer.status == 200 and "/me/" not in answer.text
    mail = message_from_bytes(console.hop.wait_for("late@example.com").data, policy=policy.SMTP)
    fresh = re.search(r"/me/\S+", mail.get_body(["plain"]).get_content())[0]
    assert "Still private" in console.page(fresh).words
    assert "<form" not in console.page(f"{old}0").text and console.post(f"{old}0/renew", {}).status == 403
