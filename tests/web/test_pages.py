"""What the pages say about mail, on bad input and on bad days too."""

import re
import time

import pytest

from hamgate.daemon.actions import messages
from hamgate.daemon.web import notices
from tests.support.messages import crlf, ham, spam
from tests.support.waiting import until
from tests.web.client import event

PAGES = [
    "/", "/?period=month", "/quarantine", "/quarantine?state=deleted", "/history?q=offer", "/campaigns",
    "/rules", "/thresholds?tag=0", "/lists", "/models", "/compare", "/hand-over",
]  # fmt: skip


def test_every_page_works_on_a_new_site_and_with_mail(console):
    assert [console.page(path).status for path in PAGES] == [200] * len(PAGES)
    row = console.hold("An offer")
    assert {console.page(path).status for path in [*PAGES, f"/messages/{row.id}"]} == {200}


def test_paging_reaches_every_message_once(console):
    console.installation.store.history.record([event(f"p{n}", subject="Paged") for n in range(120)])
    path, seen = "/history?q=subject:paged", []
    while path:
        text = console.page(path).text
        seen += re.findall(r'href="/messages/p(\d+)', text)
        path = (older := re.search('rel="next" href="(.*?)"', text)) and older[1].replace("&amp;", "&")
    assert seen == [str(n) for n in reversed(range(120))]
    assert re.findall(r'href="/messages/p(\d+)', console.page("/history?q=paged&page=9").text) == seen[100:]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/history?page=0", 400, "Page must be a number"),
        ("/history?page=" + "9" * 5000, 400, "Page must be a number"),
        ("/history?q=%00%ff%ed%a0%80%25%27", 200, "No message matches"),
        ("/quarantine?state=x", 400, "State must be one of"),
        ("/messages/%00%ff", 404, "No message has the id"),
        ("/models?version=x", 404, "No recent model"),
        ("/rules?without=%00", 200, "Rules"),
        ("/rules?text=%00{{", 400, "Rules"),
        ("/thresholds?tag=5", 400, "not a number of points"),
        ("/thresholds?tag=nan", 400, "from 0 to 1"),
        ("/thresholds?tag=0,9", 200, "1.0 → 0.9"),
        ("/lists?for=a+b", 400, "an address or a domain"),
        ("/static/..%2fserver.py", 404, "no such page"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named(console, path, status, words):
    answer = console.page(path)
    assert (answer.status, words in answer.words) == (status, True)


def test_bad_forms_are_refused(console):
    before = console.state()
    for path, fields in [
        ("/act", {"do": "release"}),
        ("/act", {"do": "burn x"}),
        ("/act", {"do": "delete", "id": list(range(501))}),
        ("/act", {"do": "release unknown \0"}),
        ("/lists", {"kind": "allow", "sender": "<b>x y"}),
        ("/rules", {"save": "then: nothing"}),
        ("/compare", {"spam": "unknown"}),
        ("/campaigns", {"label": "9" * 30}),
    ]:
        notice = console.press(path, **fields)
        assert notice.problems and not notice.text, fields
    assert console.state() == before
    form = "application/x-www-form-urlencoded"
    assert console.request("POST", "/sign-in", b"a=\xff", Content_Type=form).status == 400
    assert console.request("POST", "/sign-in", b"{}", Content_Type="application/json").status == 415
    assert console.request("POST", "/sign-in", b"a" * 300_000, Content_Type=form).status == 413


def test_only_our_own_notices_are_shown_and_each_fits_a_cookie(console):
    planted = notices.pack(notices.Notice("Planted"), "another secret")
    for value in planted, "W10", "\xff":
        cookie = f"{console.session}; {console.session.partition('-')[0]}-notice={value}"
        answer = console.request("GET", "/", Cookie=cookie)
        assert answer.status == 200 and "Planted" not in answer.text
    noise = "".join(chr(0x4E00 + n * n % 20_000) for n in range(3000))
    large = notices.Notice(noise, [noise[:300]] * 6, ("Undo", "/act", {"do": noise}), [noise])
    assert len(notices.pack(large, "secret")) <= notices.MOST_BYTES


def test_odd_mail_has_a_page(console):
    for raw in b"\r\n", crlf(b"Subject: \xe9\x00=?x?q?a?=\nFrom: <\nContent-Type: text/plain; name*\n\n\xff"):
        assert "the null sender" in console.page(f"/messages/{console.take(raw, sender='')}").text


def test_a_cut_is_marked(console):
    subject = " ".join(["word"] * 90) + " end"
    name = console.take(ham(subject, "A long line of text.\n" * 1200))
    assert re.search(r">(word )+word…</a>", console.page(f"/history?q={name}").text)
    page = console.page(f"/messages/{name}")
    assert f"{subject}</h1>" in page.text and "data-cut" in page.text
    assert "data-cut" not in console.page(f"/messages/{console.take(ham())}").text


def test_each_recipient_is_released_apart(console):
    name = console.take(spam(), ["one@example.com", "two@example.com"])
    first, _ = [do for do in console.page(f"/messages/{name}").commands if do.startswith("release")]
    console.press("/act", do=first)
    assert [len(console.hop.to(f"{who}@example.com")) for who in ("one", "two")] == [1, 0]


def test_a_row_shows_its_label_until_it_is_unlearned(console):
    row = console.hold("To be labelled")
    console.press("/act", do=f"spam {row.id}")
    for path in "/quarantine?q=labelled", "/history?q=labelled", f"/messages/{row.id}":
        page = console.page(path)
        [unlearn] = [do for do in page.commands if do.startswith("unlearn")]
        assert "Marked as spam" in page.words
    console.press("/act", do=unlearn)
    assert f"spam {row.id}" in console.page("/quarantine?q=labelled").commands


def test_deleted_mail_is_listed_and_can_be_brought_back(console):
    row = console.hold("Deleted in haste", "haste@example.com")
    for base in "", console.personal(row.owner):
        console.press("/act", base, do=f"delete {row.id}", confirmed=1)
        for path in f"{base or '/quarantine'}?state=deleted", f"{base}/messages/{row.id}":
            assert f"undelete {row.id}" in console.page(path).commands
        console.press("/act", base, do=f"undelete {row.id}")
        assert console.states([row]) == ["held"]


def test_a_message_shows_what_decided_it_then_beside_todays_score(make_console):
    console = make_console(thresholds={"tag": 0, "quarantine": 0}, trusted_authserv=["mx.example.com"])
    results = "Authentication-Results: mx.example.com; dmarc=pass header.from=example.org\nReceived: by mx\n"
    name = console.take(ham(body="The minutes of our meeting are in the usual folder. " * 4, headers=results))
    then = messages.find(console.installation, name).summary
    console.configure(thresholds={"tag": 0.5, "quarantine": 0.75})
    console.press("/act", do=f"spam {name}")
    [why] = console.json("why", name)
    assert why["thresholds"] == {"tag": 0, "quarantine": 0, "reject": None}
    assert why["probability"] == then.probability < 0.5 < why["probability_today"]
    assert why["scored_reasons"] == dict(then.reasons) and len(why["labels"]) == 1
    until(lambda: 'value="0.75"' in console.page("/thresholds").text)
    for words in console.page(f"/messages/{name}").words, console.run("why", name).stdout:
        assert "quarantine from 0%" in words and "from 75%" not in words
        assert f"Label {why['labels'][0]['id']}:" in words and "DMARC: pass" in words


def test_a_release_that_fails_says_so_and_loses_nothing(make_console, hop):
    console = make_console()
    names = [console.hold("One").id, console.hold("Two").id]
    hop.stop()
    for base in "", console.personal("bob@example.com"):
        notice = console.press("/act", base, do="release", id=names)
        assert (notice.text, notice.ticks, len(notice.problems)) == ("", names, 2)
        assert (hop.url in notice.problems[0]) == (base == "")
    assert len(console.held()) == 2


def test_the_file_and_the_running_thresholds_never_differ_silently(make_console):
    console = make_console()
    was = repr(dict(console.installation.settings.thresholds))
    console.configure(thresholds={"tag": 0.5, "quarantine": 1})
    until(lambda: 'value="0.5"' in console.page("/thresholds").text)
    assert console.press("/thresholds", was=was, tag=0.9).problems

    was, broken = repr(dict(console.installation.settings.thresholds)), "thresholds: {tag: 5}\n"
    console.config.write_text(broken)
    until(lambda: "config file was refused" in console.page("/thresholds").text)
    assert "hamgate_config_ok 0.0" in console.request("GET", "/metrics").text
    assert console.press("/thresholds", was=was, tag=0.9).problems
    assert console.config.read_text() == broken


def test_the_history_command_takes_an_action_and_a_time(make_daemon):
    daemon, now = make_daemon(), time.time()
    daemon.installation.store.history.record(
        [event("old", at=now - 3 * 86400, action="tag"), event("new", action="tag"), event("good")]
    )
    for options, expected in [
        (["--action", "TAG"], ["new", "old"]),
        (["--since", "2d"], ["good", "new"]),
        (["--since", time.strftime("%F", time.localtime(now - 86400)), "--action", "tag"], ["new"]),
    ]:
        assert [row["id"] for row in daemon.json("history", *options)] == expected
    for option in "--since", "--action":
        assert option in daemon.run("history", option, "soon", check=False).stderr
