from datetime import datetime, timedelta

import pytest
from harness import KILLED, adapter, crash_at, queue, step, wait_for
from wall_clock import WallClock


class Timer:
    """A timer whose ticks go to a queue, on a host in Berlin."""

    def __init__(self, home, depth=10000, **values):
        self.home, self.clock = home, WallClock(home)
        home.configure(queue("Ticks", max_depth=depth), adapter("SLUICE_TIMER_ADAPTER", "Clock", "tick", **values))
        home.flow("Tick", "tick", step("XPDINTEG_MESSAGE_READ"),
                  step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Ticks"))

    def run_at(self, *moments):
        for moment in moments:
            self.clock.set(moment)
            self.home.run(env=self.clock.env)
        return self

    def ticks(self, header="TimerTime"):
        return [message["headers"][header] for message in self.home.take_all("Ticks")]


@pytest.mark.parametrize("cron, until, wanted", [
    ("*/20 9-10 * * *", "06-01", ["06-01T09:00", "06-01T09:20", "06-01T09:40", "06-01T10:00", "06-01T10:20",
                                  "06-01T10:40"]),
    ("0 6 * * fri-SUN", "06-08", ["06-01T06:00", "06-06T06:00", "06-07T06:00", "06-08T06:00"]),
    ("0 6 13 * 1", "06-16", ["06-02T06:00", "06-09T06:00", "06-13T06:00", "06-16T06:00"]),
    ("0 6 */10 * 7", "09-30", ["06-01T06:00", "08-31T06:00", "09-21T06:00"]),
    ("0 0 22 L JUN,AUG-9 ?", "12-31", ["06-30T22:00", "08-31T22:00", "09-30T22:00"]),
    (" @Monthly ", "08-15", ["07-01T00:00", "08-01T00:00"]),
])
def test_an_expression_names_the_times_that_cron_would(home, cron, until, wanted):
    timer = Timer(home, Cron=cron, Missed="ALL").run_at("2025-06-01T00:30+02:00", f"2025-{until}T23:00+02:00")
    assert timer.ticks() == [f"2025-{time}:00" for time in wanted]


def test_a_leap_day_is_found(home):
    timer = Timer(home, Cron="0 0 29 2 *").run_at("2025-06-01T00:00+02:00", "2029-01-01T00:00+01:00")
    assert timer.ticks() == ["2028-02-29T00:00:00"]


def test_a_running_host_ticks_in_the_timers_zone(home):
    timer = Timer(home, Cron="0 9 * * *", TimeZone="Asia/Kolkata").run_at("2025-06-02T03:00+00:00")
    timer.clock.set("2025-06-02T03:29:59+00:00")
    with home.running(timer.clock.env):
        wait_for(lambda: home.depth("Ticks"))
    (tick,) = home.take_all("Ticks")
    assert (tick["headers"]["TimerTime"], tick["headers"]["TimerInstant"]) == ("2025-06-02T09:00:00",
                                                                               "2025-06-02T03:30:00Z")


@pytest.mark.parametrize("values", [{"Cron": "30 2 * * *"}, {"At": "02:30"}])
def test_a_skipped_time_ticks_once_at_the_jump(home, values):
    timer = Timer(home, TimeZone="America/New_York", **values)
    assert timer.run_at("2025-03-09T01:00-05:00", "2025-03-09T01:59-05:00").ticks() == []
    assert timer.run_at("2025-03-09T03:01-04:00", "2025-03-09T03:31-04:00").ticks("TimerInstant") == [
        "2025-03-09T07:00:00Z"]


def test_a_repeated_time_ticks_once(home):
    timer = Timer(home, Cron="30 1 * * *", TimeZone="America/New_York", Missed="ALL")
    timer.run_at("2025-11-02T01:00-04:00", "2025-11-02T01:31-04:00", "2025-11-02T01:10-05:00", "2025-11-02T01:31-05:00",
                 "2025-11-03T01:31-05:00")
    assert timer.ticks("TimerInstant") == ["2025-11-02T05:30:00Z", "2025-11-03T06:30:00Z"]


@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
def test_an_hourly_expression_keeps_its_pace_when_the_clocks_change(home, day):
    timer = Timer(home, Cron="15,45 * * * *", Missed="ALL")
    timer.run_at(*(f"{day}T{time}+00:00" for time in ("00:00", "01:05", "02:50")))
    first = datetime.fromisoformat(f"{day}T00:15")
    assert timer.ticks("TimerInstant") == [(first + timedelta(minutes=30 * n)).isoformat() + "Z" for n in range(6)]


def test_a_change_of_the_clocks_on_another_day_brings_no_tick(home):
    timer = Timer(home, Cron="0 * * * SAT").run_at("2025-10-25T23:30+02:00", "2025-10-26T12:00+01:00")
    assert timer.ticks() == []


def test_a_late_tick_has_the_time_for_which_it_was_due(home):
    timer = Timer(home, Cron="55 23 * * *").run_at("2025-06-01T12:00+02:00", "2025-06-04T08:00+02:00")
    assert timer.ticks() == ["2025-06-03T23:55:00"]


def test_missed_ticks_come_once_and_in_order_through_a_crash_and_a_full_queue(home):
    timer = Timer(home, depth=2, Cron="@daily", Missed="ALL").run_at("2025-06-01T12:00+02:00")
    timer.clock.set("2025-06-06T12:00+02:00")
    assert home.attempt("run", "--until-idle", env={**timer.clock.env, **crash_at("decided:1")}).returncode == KILLED
    got = []
    for _ in range(4):
        home.attempt("run", "--until-idle", env=timer.clock.env)
        got += timer.ticks()
    assert got == [f"2025-06-0{day}T00:00:00" for day in range(2, 7)]


def test_only_the_last_thousand_are_made_up_for(home):
    timer = Timer(home, Cron="* * * * *", Missed="ALL").run_at("2025-06-01T00:00:10+02:00")
    timer.clock.set("2025-06-02T00:00:10+02:00")
    said = home.attempt("run", "--until-idle", env=timer.clock.env).said
    assert "leaves out those before 2025-06-01T07:21:00" in said
    assert home.depth("Ticks") == 1000


@pytest.mark.parametrize("values, complaint", [
    ({"Cron": "30 2 * *"}, "needs five fields"),
    ({"Cron": "0 24 * * *"}, '"24" is no hour, which is from 0 to 23'),
    ({"Cron": "*/90 * * * *"}, "must be from 1 to 59"),
    ({"Cron": "0 22-2 * * *"}, "runs backwards"),
    ({"Cron": "0, 30 2 * * *"}, "stray comma"),
    ({"Cron": "0 0 30 FEB *"}, "would never tick"),
    ({"Cron": "0 0 6 ? * 2"}, "by its name"),
    ({"Cron": "@daily", "At": "02:00"}, "either Cron, or At"),
    ({"Cron": "@daily", "TimeZone": "Europe/Berln"}, '"Europe/Berln" is not in'),
    ({"Missed": "ALL"}, "Missed needs At or Cron"),
])
def test_check_names_a_bad_expression_or_zone(home, values, complaint):
    Timer(home, **values)
    assert complaint in home.refuse("check")
