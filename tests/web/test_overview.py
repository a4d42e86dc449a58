"""The overview counts what really happened, and all its parts count the same mail."""

import re
import time
from collections import Counter

import pytest

from hamgate.daemon.actions import overview
from hamgate.daemon.actions.status import status
from hamgate.daemon.core.text import percent
from hamgate.daemon.web import plots
from tests.store.test_upgrade import upgraded as upgraded
from tests.support.messages import ham, spam
from tests.support.waiting import until
from tests.web.client import event

HOUR = 3600


def tiles(console):
    found = re.findall(r'(?s)data-fate="(\w+)".*?<b>(\d+)</b>', console.page("/").text)
    return {fate: int(count) for fate, count in found if count != "0"}


def test_refused_mail_and_shadow_mode_are_counted_as_they_happened(make_console, hop):
    console = make_console(shadow=True)
    name = console.take(spam())
    hop.answer = lambda step, _: step == "END" and "554 5.6.0 No"
    assert console.send(ham()) == 554
    until(lambda: tiles(console) == {"delivered": 1, "refused": 1}, "the tiles")
    assert overview.volume(console.installation, 0).spared == {"quarantine": 1}
    assert re.findall(r'class="badge (\w+)"', console.page(f"/history?q={name}").text) == ["delivered"]


def test_the_tiles_the_charts_and_status_agree_and_a_repeat_counts_once(console):
    ages = [0.1, 12, 23.5, 23.95, 24.05, 24.5]
    console.installation.store.history.record([event(f"e{age}", at=time.time() - age * HOUR) for age in ages])
    name = console.take(raw := spam())
    assert console.send(raw) == 250
    console.take(ham())
    assert tiles(console) == {"delivered": 5, "held": 1}
    assert re.findall(r'class="muted">(\d+) messages', console.page("/").text) == ["6", "6"]
    assert status(console.installation).last_day == {"deliver": 5, "quarantine": 1}
    assert len(console.installation.store.history.get(name)) == len(console.held()) == 1


@pytest.mark.parametrize("zone", ["UTC0", "IST-5:30", "NZST-12NZDT,M9.5.0,M4.1.0/3"])
def test_the_bars_hold_all_of_a_periods_mail_in_any_time_zone(make_daemon, monkeypatch, request, zone):
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    installation, now = make_daemon().installation, time.time()
    ages = [0, 23.99, 24.01, 7 * 24 - 0.01, 7 * 24 + 0.01, 30 * 24 - 0.01, 30 * 24 + 0.01]
    installation.store.history.record([event(f"e{age}", at=now - age * HOUR) for age in ages])
    for period, expected in zip(plots.PERIODS.values(), [2, 4, 6], strict=True):
        chart = plots.volume(overview.volume(installation, period.start(now)).by_hour, period, now)
        assert sum(int(re.search(r"(\d+) message", bar.hint)[1]) for bar in chart.bars) == expected


def test_a_bar_has_the_colour_of_the_action_that_was_taken(make_daemon):
    installation = make_daemon().installation
    installation.store.history.record([event("a", probability=0.9905, action="quarantine", outcome="held")])
    chart = plots.scores(overview.scores(installation, 0), {"tag": 0.7, "quarantine": 0.9901})
    assert [(int(bar.x), bar.kind) for bar in chart.bars] == [(99, "quarantine")]


def test_the_mail_of_an_old_store_is_counted_by_its_fate(upgraded):
    events = upgraded.installation.store.history.search(limit=None)
    fates = Counter("held" if one.action == "quarantine" else one.fate for one in events)
    assert overview.volume(upgraded.installation, 0).by_fate == fates and len(fates) > 1
    percents = Counter(min(int(100 * one.probability), 99) for one in events)
    assert {
        n: actions.total() for n, actions in overview.scores(upgraded.installation, 0).items()
    } == percents


def test_a_score_never_looks_higher_than_it_is():
    shown = [percent(probability) for probability in (0.98999, 0.99, 0.57, 1.0, None)]
    assert shown == ["98.9%", "99%", "57%", "100%", "unscored"]
