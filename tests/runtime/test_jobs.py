"""Scheduled jobs under a clock that is wrong, a daemon that was stopped, and a job that fails."""

import os
import time

import pytest

from hamgate.daemon.actions import health
from hamgate.daemon.actions.jobs import Job
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.runtime.jobs import Scheduler, Turns
from tests.support.waiting import until

HOUR, DAY = 3600, 86400
NOON = time.mktime((2027, 1, 5, 12, 0, 0, 0, 0, -1))


@pytest.fixture
def installation(make_daemon):
    return make_daemon().installation


def runs(installation, schedule, moments, **options):
    """Whether the job ran at each moment, in a daemon that has just started."""
    turns, found = Turns(installation), []
    job = Job("test", schedule, lambda _: found.append(not found.pop()), **options)
    for moment in moments:
        found.append(False)
        turns.take(job, schedule, moment)
    return found


def test_jobs_resume_after_the_clock_was_a_year_ahead(installation):
    moments = [NOON, NOON + 365 * DAY, NOON + 60, NOON + DAY]
    assert runs(installation, "0 8 * * *", moments) == [False, True, False, True]


def test_a_job_is_not_repeated_when_the_clock_goes_back_an_hour(installation):
    moments = [NOON - HOUR, NOON, NOON - HOUR, NOON, NOON + DAY]
    assert runs(installation, "0 12 * * *", moments) == [False, True, False, False, True]


def test_nothing_is_deleted_by_a_clock_that_has_leapt_ahead(installation):
    moments = [NOON, NOON + 600, NOON + 365 * DAY, NOON + 365 * DAY + 600]
    assert runs(installation, "@every 10m", moments, deletes=True) == [False, True, False, False]


def test_a_missed_job_is_reported_and_runs_at_the_next_start_unless_its_schedule_changed(installation):
    def levels(now):
        return [finding.level for finding in health.jobs(installation, now)]

    runs(installation, "0 8 * * *", [NOON])
    assert (levels(NOON + HOUR), levels(NOON + DAY)) == (["ok"], ["problem"])
    assert runs(installation, "0 8 * * *", [NOON + DAY] * 2) == [True, False]
    assert levels(NOON + DAY) == ["ok"]
    assert runs(installation, "0 9 * * *", [NOON + DAY, NOON + 2 * DAY]) == [False, True]
    installation.store.shared.keep_jobs([])
    assert levels(NOON + 9 * DAY) == ["ok"]


def test_a_failure_is_reported_until_the_job_works_again(installation):
    def run(_):
        if causes:
            raise HamgateError(causes.pop())

    causes, turns, job = ["no ink"], Turns(installation), Job("print", "@every 1h", run)
    for hours, level in enumerate(["ok", "warning", "ok"]):
        turns.take(job, job.schedule, NOON + hours * HOUR)
        [finding] = health.jobs(installation, NOON + hours * HOUR)
        assert (finding.level, "no ink" in finding.text) == (level, level == "warning")


def test_the_scheduler_follows_the_clock_back(installation, monkeypatch):
    ran, scheduler, true_time = [], Scheduler(installation), time.time
    job = Job("test", "@every 1h", ran.append)

    def due():
        scheduler.update([job])
        return installation.store.shared.jobs().get("test", (None, 0))[1]

    try:
        until(due, "the first turn")
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: true_time() + 365 * DAY)
            until(lambda: due() > true_time() + DAY and ran, "the wrong turn")
        until(lambda: due() <= true_time(), "the right turn")
    finally:
        scheduler.close()


def test_jobs_run_under_a_posix_time_zone(make_daemon):
    daemon = make_daemon().start(env={**os.environ, "TZ": "UTC0"})
    until(lambda: "digests" in daemon.installation.store.shared.jobs(), "the jobs")
    assert "Traceback" not in daemon.log and "replacing it" not in daemon.log
