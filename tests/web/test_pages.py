"""What the pages say, on bad input and on bad days too."""

import re
import time

import pytest

from hamgate.daemon.core.text import percent
from hamgate.daemon.web import plots
from tests.support.messages import crlf, ham, spam
from tests.support.waiting import until


def test_every_page_works_on_a_new_site_and_with_mail(make_console, database):
    console = make_console(database=database)
    paths = [
        "/",
        "/?period=month",
        "/quarantine",
        "/history?q=offer",
        "/thresholds?tag=0",
        "/lists",
        "/models",
    ]
    assert [console.page(path).status for path in paths] == [200] * len(paths)
    row = console.hold("An offer")
    assert [console.page(path).status for path in [*paths, f"/messages/{row.id}"]] == [200] * (len(paths) + 1)
    assert "1 held messages have been shown to nobody" in console.page("/").text
    assert "Released 1 message" in console.press("/act", do="release", id=row.id).text
    assert "was already released" in console.press("/act", do="release", id=row.id).text


def test_paging_reaches_every_message_once(console):
    [event] = console.installation.store.history.get(console.take(ham()))
    console.installation.store.history.record(
        [event._replace(id=f"p{n}", subject="Paged") for n in range(120)]
    )
    path, seen = "/history?q=subject:paged", []
    while path:
        text = console.page(path).text
        seen += re.findall(r'href="/messages/p(\d+)"', text)
        path = (older := re.search('rel="next" href="(.*?)"', text)) and older[1].replace("&amp;", "&")
    assert seen == [str(n) for n in reversed(range(120))]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/history?page=0", 400, "Page must be a number"),
        ("/history?page=" + "9" * 5000, 400, "Page must be a number"),
        ("/history?q=%00%ff%ed%a0%80%25%27", 200, "No message matches"),
        ("/messages/%00%ff", 404, "No message has the id"),
        ("/models?version=x", 404, "No recent model"),
        ("/thresholds?tag=5", 400, "not a number of points"),
        ("/thresholds?tag=nan", 400, "from 0 to 1"),
        ("/thresholds?tag=0,9", 200, "1.0 → 0.9"),
        ("/lists?for=a+b", 400, "Expected an address or a domain"),
        ("/static/..%2fserver.py", 404, "no such page"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named(console, path, status, words):
    answer = console.page(path)
    assert (answer.status, words in answer.text) == (status, True)


def test_bad_forms_are_refused(console):
    assert "Tick at least one" in console.press("/act", do="release").text
    assert "at most 100" in console.press("/act", do="delete", id=list(range(101))).text
    assert "Expected an address" in console.press("/lists", kind="allow", sender="<b>x y").text
    form = "application/x-www-form-urlencoded"
    assert console.request("POST", "/sign-in", b"a=\xff", Content_Type=form).status == 400
    assert console.request("POST", "/sign-in", b"{}", Content_Type="application/json").status == 415
    assert console.request("POST", "/sign-in", b"a" * 300_000, Content_Type=form).status == 413
    spoiled = console.session.partition("-")[0] + "-notice=W10"
    assert console.request("GET", "/", Cookie=f"{console.session}; {spoiled}").status == 200


def test_odd_mail_has_a_page(console):
    for raw in b"\r\n", crlf(b"Subject: \xe9\x00=?x?q?a?=\nFrom: <\nContent-Type: text/plain; name*\n\n\xff"):
        assert "the null sender" in console.page(f"/messages/{console.take(raw, sender='')}").text


def test_each_recipient_is_released_apart(console):
    name = console.take(spam(), ["one@example.com", "two@example.com"])
    first, _ = re.findall('value="(release \\w+)"', console.page(f"/messages/{name}").text)
    console.press("/act", do=first)
    assert [len(console.hop.to(f"{who}@example.com")) for who in ("one", "two")] == [1, 0]


def test_the_admin_keeps_the_sites_lists(console):
    assert "is now held" in console.press("/lists", kind="block", sender="pest.example").text
    assert console.installation.policy.entries("*") == {"pest.example": "block"}
    assert "Remove pest.example" in console.page("/lists").text
    console.press("/lists", kind="remove", sender="pest.example")
    assert console.installation.policy.entries("*") == {}


def test_a_message_page_names_the_rule_that_decided(make_console):
    console = make_console(trusted_authserv=["mx.example.com"])
    failed = "Authentication-Results: mx.example.com; dmarc=fail header.from=x.example\n"

    def judged():
        name = console.take(spam(author="a@x.example", headers=failed), "ruled@example.com")
        return console.page(f"/messages/{name}").text

    for kind, words in ("block", "block x.example"), ("allow", "the site&#39;s thresholds; allow x.example"):
        console.press("/lists", kind=kind, sender="x.example", **{"for": "ruled@example.com"})
        until(lambda words=words: f"Decided by: {words}" in judged(), "the rule")


def test_a_release_that_fails_says_so_and_loses_nothing(make_console, hop):
    console = make_console()
    names = [console.hold().id, console.hold().id]
    hop.stop()
    text = console.press("/act", do="release", id=names).text
    assert "2 of 2 were not done" in text and hop.url in text
    mine = console.personal("bob@example.com")
    done = console.post(
        f"{mine}/act", {"csrf": console.request("GET", mine).csrf, "do": "release", "id": names}
    )
    text = console.request("GET", done.headers["Location"], Cookie=done.cookie).text
    assert "Nothing is lost" in text and hop.url not in text
    assert len(console.held()) == 2


def test_the_file_and_the_running_thresholds_never_differ_silently(make_console):
    console = make_console()
    was = repr(dict(console.installation.settings.thresholds))
    console.configure(thresholds={"tag": 0.5, "quarantine": 1})
    until(lambda: 'value="0.5"' in console.page("/thresholds").text)
    assert "have changed since that preview" in console.press("/thresholds", was=was, tag=0.9).text

    was, broken = repr(dict(console.installation.settings.thresholds)), "thresholds: {tag: 5}\n"
    console.config.write_text(broken)
    until(lambda: "config file was refused" in console.page("/thresholds").text)
    assert "hamgate_config_ok 0.0" in console.request("GET", "/metrics").text
    assert "Applied" not in console.press("/thresholds", was=was, tag=0.9).text
    assert console.config.read_text() == broken


@pytest.mark.parametrize("zone", ["UTC0", "IST-5:30", "NZST-12NZDT,M9.5.0,M4.1.0/3"])
def test_the_charts_count_the_periods_mail(console, make_daemon, monkeypatch, request, zone):
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    installation, [event] = (
        make_daemon().installation,
        console.installation.store.history.get(console.take(ham())),
    )
    ages = [(0, "tag", 0.75), (3, "deliver", 0.1), (3 * 24, "deliver", None), (20 * 24, "quarantine", 1.0)]
    installation.store.history.record(
        [event._replace(at=event.at - 3600 * h, action=a, probability=p) for h, a, p in ages]
    )
    assert [plots.volume(installation, period).totals.total() for period in plots.PERIODS.values()] == [
        2,
        3,
        4,
    ]
    spread = plots.spread(installation, 30 * 86400, {"tag": 0.7, "quarantine": 0.99, "reject": None})
    assert [(int(bar.x), bar.action) for bar in spread.bars] == [
        (10, "deliver"),
        (75, "tag"),
        (99, "quarantine"),
    ]


def test_a_score_never_looks_higher_than_it_is():
    assert [percent(p) for p in (0.98999, 0.99, 0.57, 1.0, None)] == [
        "98.9%",
        "99%",
        "57%",
        "100%",
        "unscored",
    ]
