"""What an operator can see of the work: counts, timings, waiting messages and silence."""
from harness import step, wait_for
from host.steps import WRITE, end_delivery_with
from wall_clock import WallClock


def test_runs_and_failures_are_counted_for_each_flow_and_step(relay):
    copy = {"DestinationPath": "datatrans/copies", "DestinationCreationMode": "CREATE", "When": "(SourceName=bad)"}
    end_delivery_with(relay, WRITE | {"Name": "Skipped", "When": "(SourceName=x)"}, WRITE | {"Name": "Copy", **copy})
    relay.write("datatrans/copies/bad", "is there")
    assert "no host" in relay.refuse("stats")
    with relay.running():
        for name in ("a", "b", "bad"):
            relay.drop(name, "x")
        wait_for(lambda: relay.status()["parked"] == 1 and len(relay.delivered()) == 2)
        stats = relay.ask("stats")
        runs = [run for run in relay.ask("history", "bad") if run["flows"] == "Deliver"]
    deliver, pick_up = stats["flows"]
    failures = len(runs)
    assert (pick_up["runs"], pick_up["failures"], sum(pick_up["histogram"])) == (3, 0, 3)
    assert (deliver["runs"], deliver["failures"]) == (2 + failures, failures)
    assert [(one["name"], one["runs"], one["failures"]) for one in deliver["steps"]] == [
        ("Step1", 2 + failures, 0), ("Step2", 2 + failures, 0), ("Skipped", 0, 0), ("Copy", failures, failures)]
    assert deliver["microseconds"] == sum(one["microseconds"] for one in deliver["steps"]) > 0
    assert next(one for one in stats["sources"] if one["name"] == "Transfer")["outcomes"]["parked"] == 1
    assert [(one["flow"], one["step"], one["failed"]) for one in runs[-1]["steps"]] == [
        ("Deliver", "Step1", False), ("Deliver", "Step2", False), ("Deliver", "Copy", True)]


def test_a_flow_is_shown_with_its_steps_and_without_its_secrets(relay):
    end_delivery_with(relay, step("XPDINTEG_FILE_WRITE_TO_FTP", FtpPassword="sesame", When="(Till=7)"))
    shown = relay.ask("flow", "show", "deliver")
    assert shown["adapters"] == ["Transfer"] and shown["steps"][1]["plugin"] == "file"
    assert (shown["steps"][2]["when"], shown["steps"][2]["parameters"]) == ("(Till=7)", {"FtpPassword": "********"})
    assert 'did you mean "Deliver"' in relay.refuse("flow", "show", "Delivr")


def test_one_message_can_be_read_and_removed_by_its_id(relay):
    for name, priority in (("first", 0), ("second", 9), ("third", 4)):
        relay.put("Transfer", name.upper(), "--id", name, "--priority", priority)
    assert relay.ask("queue", "list")[0]["oldest"] == relay.ask("queue", "peek", "Transfer", "first")["created"]
    assert relay.do("queue", "peek", "Transfer", "third") == "THIRD"
    relay.do("queue", "remove", "Transfer", "third")
    assert "no message" in relay.refuse("queue", "remove", "Transfer", "third")
    assert [message["id"] for message in relay.take_all("Transfer")] == ["second", "first"]
    assert relay.ask("queue", "list")[0]["oldest"] is None


def test_silence_is_unhealthy_until_input_comes_and_outlasts_a_restart(relay):
    def overdue():
        return any(problem.startswith("Inbox: input was due by") for problem in relay.status()["problems"])

    relay.edit("etc/sluice.xml", "<interval>1000</interval>", "<due>1h</due>")
    clock = WallClock(relay)
    with relay.running(env=clock.env):
        assert not overdue()
        clock.shift(3700)
        assert overdue()
        relay.drop("a", "x")
        wait_for(relay.delivered)
        assert relay.status()["healthy"]
    clock.shift(7500)
    with relay.running(env=clock.env):
        assert overdue()


def test_a_due_time_that_cannot_be_read_is_a_fault(relay):
    relay.edit("etc/sluice.xml", "<interval>1000</interval>", "<due>half past six</due>")
    assert "etc/sluice.xml:10: due: " in relay.refuse("check")
