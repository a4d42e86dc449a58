import random
from datetime import UTC, datetime, timedelta

import pytest

from hamgate.daemon.actions.jobs import trigger_for
from hamgate.daemon.config.cron import parse_schedule

FRIDAY = datetime(2027, 1, 1, 12, tzinfo=UTC)


def firings(schedule, count):
    trigger, moments, now = trigger_for(schedule, UTC), [], FRIDAY
    while len(moments) < count:
        moments.append(trigger.get_next_fire_time(None, now))
        now = moments[-1] + timedelta(seconds=1)
    return moments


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
        ("@every 6h", ["Fri 01 12:00", "Fri 01 18:00"]),
    ],
)
def test_schedules_mean_what_cron_means(schedule, expected):
    assert [f"{moment:%a %d %H:%M}" for moment in firings(schedule, len(expected))] == expected


def test_random_schedules_are_refused_or_fire_on_the_days_that_match():
    rng, accepted = random.Random(2), 0
    fields = [
        "*",
        "*",
        "*",
        "*/2",
        "1",
        "0",
        "7",
        "2-5",
        "1-7/3",
        "3,6",
        "5-2",
        "mon",
        "feb",
        "31",
        "*/0",
        "-",
        "1,",
    ]
    for _ in range(600):
        schedule = "0 0 " + " ".join(rng.choices(fields, k=3))
        try:
            cron = parse_schedule(schedule)
        except ValueError:
            continue
        accepted += 1
        days = (FRIDAY + timedelta(days=n, hours=12) for n in range(20_000))
        both = any if cron.day_or_weekday else all
        first = next(
            day
            for day in days
            if day.month in cron.months
            and both([day.day in cron.days, day.isoweekday() % 7 in cron.weekdays])
        )
        assert firings(schedule, 1) == [first], schedule
    assert accepted > 50
