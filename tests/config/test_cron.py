"""Schedules mean what they mean to cron."""

import random
import time
from datetime import UTC, datetime

import pytest

from hamgate.daemon.config.cron import last_due, next_due, parse_schedule

FRIDAY = datetime(2027, 1, 1, 12, tzinfo=UTC).timestamp()
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture(autouse=True)
def set_zone():
    with pytest.MonkeyPatch.context() as patch:

        def set_to(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        set_to("UTC0")
        yield set_to
    time.tzset()


def firings(schedule, count, after=FRIDAY):
    return [after := next_due(schedule, after) for _ in range(count)]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("0 3 * * 0", ["Sun 03 03:00", "Sun 10 03:00"]),
        ("0 3 * * 7", ["Sun 03 03:00", "Sun 10 03:00"]),
        ("30 4 * * MON-tue", ["Mon 04 04:30", "Tue 05 04:30"]),
        ("0 0 * * fri-sun", ["Sat 02 00:00", "Sun 03 00:00", "Fri 08 00:00"]),
        ("0 0 6 * 1", ["Mon 04 00:00", "Wed 06 00:00", "Mon 11 00:00"]),
        ("0 0 */2 * 1", ["Mon 11 00:00", "Mon 25 00:00"]),
        ("@daily", ["Sat 02 00:00", "Sun 03 00:00"]),
        ("@every 6h", ["Fri 01 18:00", "Sat 02 00:00"]),
    ],
)
def test_schedules_mean_what_cron_means(schedule, expected):
    moments = firings(schedule, len(expected))
    assert [time.strftime("%a %d %H:%M", time.gmtime(moment)) for moment in moments] == expected


@pytest.mark.parametrize("day", [(2027, 3, 28), (2027, 10, 31)], ids=["forward", "back"])
def test_a_fixed_time_is_due_once_on_the_night_that_the_clocks_change(set_zone, day):
    set_zone(BERLIN)
    start = int(datetime(*day).timestamp())
    minutes = range(start, start + 6 * 3600, 60)
    assert len({last_due("30 2 * * *", now) for now in minutes} - {last_due("30 2 * * *", start)}) == 1
    assert len({last_due("*/30 * * * *", now) for now in minutes}) == 12
    for schedule in "30 2 * * *", "*/30 * * * *":
        assert all(next_due(schedule, now) > now for now in minutes)
    assert all(next_due("*/30 * * * *", now) <= now + 1800 for now in minutes)


def test_random_schedules_are_refused_or_are_due_both_ways_alike():
    rng, accepted = random.Random(2), 0
    fields = "* * * */2 1 0 7 2-5 1-7/3 3,6 5-2 mon feb 31 */0 - 1,".split()
    for _ in range(600):
        schedule = "0 0 " + " ".join(rng.choices(fields, k=3))
        try:
            parse_schedule(schedule)
        except ValueError:
            continue
        accepted += 1
        first, second = firings(schedule, 2)
        assert last_due(schedule, FRIDAY) <= FRIDAY < first == last_due(schedule, first), schedule
        assert last_due(schedule, second - 1) == first, schedule
    assert accepted > 50
