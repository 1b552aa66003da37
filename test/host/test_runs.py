"""What a run does with its parameters, its flows and its failures."""
import pytest
from harness import adapter, params, queue, step, wait_for
from host.steps import (ASSEMBLE, CONFIRM, ENQUEUE, READ, WRITE, end_delivery_with, end_pick_up_with, said, say,
                        times_reached)


def test_a_header_outranks_the_step_which_outranks_the_configuration(site):
    site.flow("A", "t", say(Text="step"))
    site.flow("B", "t", say())
    site.do("event", "post", "t")
    site.run()
    site.configure(f'<component name="TEST_SAY">{params(Text="configured")}</component>')
    site.do("event", "post", "t")
    site.do("event", "post", "t", "-H", "tEXT=${env:HOME}")
    site.run()
    assert said(site) == ["step", "default", "step", "configured", "${env:HOME}", "${env:HOME}"]


def test_a_locked_parameter_ignores_headers(site):
    site.flow("A", "t", say(Text=""), say(Text="a", Fixed="b"))
    site.do("event", "post", "t", "-H", "Fixed=forged")
    site.run()
    assert "forged" not in "".join(bodies := said(site)) and bodies[1] == "ab"


def test_an_ill_typed_header_parks_its_input_by_name(site):
    site.flow("A", "t", say())
    site.do("event", "post", "t", "-H", "Number=10")
    site.refuse("run", "--until-idle")
    [entry] = site.ask("errors", "list")
    assert "header Number" in entry["reason"] and (entry["flow"], entry["step"]) == ("A", "Step1")


def test_flows_on_one_trigger_run_in_name_order_and_commit_together(site, flag):
    site.flow("Second", "t/*", say(Text="2"), step("TEST_FAIL", Kind="invalid", While=flag))
    site.flow("First", "other, t/x", say(Text="1"))
    site.flow("Never", "t/x", say(Text="3"), When="(Absent=*)")
    site.do("event", "post", "t/x")
    site.refuse("run", "--until-idle")
    assert said(site) == []
    flag.unlink()
    site.do("errors", "retry", "--all")
    site.run()
    assert said(site) == ["1", "2"]


@pytest.mark.parametrize("kind, attempts", [("invalid", 1), ("failed", 3)])
def test_a_run_fails_alone_and_its_file_is_parked_and_can_be_retried(site, flag, kind, attempts):
    end_pick_up_with(site, step("TEST_COUNT"), say(), step("TEST_FAIL", Kind=kind, While=flag, When="(SourceName=b)"))
    for name in "abc":
        site.drop(name, name * 100_000)
    site.refuse("run", "--until-idle")
    assert sorted(site.delivered()) == ["a", "c"] and times_reached(flag) == attempts
    assert [message["headers"]["Count"] for message in site.take_all("Said")] == ["1", "2"]
    assert list(site.inbox.iterdir()) == []
    [entry] = site.ask("errors", "list")
    assert (entry["name"], entry["flow"], entry["reason"]) == ("b", "PickUp", "trouble on purpose")
    assert site.do("errors", "show", entry["id"], "--body") == "b" * 100_000
    flag.unlink()
    site.do("errors", "retry", entry["id"])
    site.run()
    assert site.delivered()["b"] == b"b" * 100_000 and site.ask("errors", "list") == []


def test_a_discarded_entry_takes_its_body_with_it(site, flag):
    end_delivery_with(site, step("TEST_FAIL", Kind="invalid", While=flag))
    site.drop("a", "a" * 100_000)
    site.refuse("run", "--until-idle")
    site.do("errors", "discard", "--all")
    assert site.ask("errors", "list") == [] and list((site.path / "var/bodies").iterdir()) == []
    assert [run["outcome"] for run in site.ask("history", "a")] == ["done", "parked", "discarded"]


def test_input_waits_in_order_for_as_long_as_its_destination_is_unavailable(site, flag):
    site.configure(f'<component name="host">{params(MaxBackoff=10)}</component>')
    site.flow("Deliver", "relay/message", ASSEMBLE, step("TEST_FAIL", Kind="unavailable", While=flag), say())
    for name in "abc":
        site.put("TransferQ", name, DestinationName=name)
    site.refuse("run", "--until-idle")
    with site.running():
        wait_for(lambda: times_reached(flag) > 10)
        assert "trouble on purpose" in site.refuse("status")
        flag.unlink()
        wait_for(lambda: site.depth("Said") == 3 and site.status()["healthy"])
    assert [message["headers"]["DestinationName"] for message in site.take_all("Said")] == list("abc")


def test_a_slow_flow_holds_up_no_other(site, flag):
    site.configure(queue("SlowQ"))
    site.configure(adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Slow", "slow", JndiDestinationKey="SlowQ"))
    site.flow("Slow", "slow", ASSEMBLE, WRITE, step("TEST_GATE", While=flag))
    site.put("SlowQ", "slow", DestinationName="slow")
    with site.running():
        wait_for(lambda: times_reached(flag))
        site.drop("quick", "quick")
        wait_for(lambda: site.delivered() == {"quick": b"quick"})


def test_two_sources_that_share_a_counter_never_give_a_number_twice(site):
    site.flow("PickUp", "relay/file", READ, step("TEST_COUNT"), say(), ENQUEUE, CONFIRM)
    site.flow("Deliver", "relay/message", ASSEMBLE, step("TEST_COUNT"), say(), WRITE)
    with site.running():
        for number in range(40):
            site.drop(str(number), "")
        wait_for(lambda: len(site.delivered()) == 40)
    counts = [int(message["headers"]["Count"]) for message in site.ask("queue", "browse", "Said")]
    assert sorted(counts) == list(range(1, 81))


def test_a_secret_shows_nowhere(site):
    env = {"TILL": "from-the-environment"}
    site.write("secret.txt", "from-a-file\n")
    site.configure(f'<component name="TEST_SAY">{params(Phrase="typed-in-plain")}</component>')
    for name, values in enumerate([{}, {"Phrase": "${env:TILL}"}, {"Phrase": "${file:secret.txt}"}]):
        site.flow(f"F{name}", f"t{name}", say(**values))
        site.do("event", "post", f"t{name}", env=env)
    shown = site.refuse("run", "--until-idle", env=env)
    for words in (["errors", "list"], ["history"], ["config", "show"], ["flow", "list"], ["check"]):
        shown += site.do(*words, "--json", env=env)
    assert shown.count("the server refused") == 9
    assert not any(secret in shown for secret in ("typed-in-plain", "from-the-environment", "from-a-file"))


def test_a_message_that_arrives_behind_a_consumer_goes_next(site, flag):
    site.flow("Deliver", "relay/message", ASSEMBLE, step("TEST_GATE", While=flag), say())
    for name in ("first", "last"):
        site.put("TransferQ", "", Text=name, DestinationName=name)
    with site.running():
        wait_for(lambda: times_reached(flag))
        site.put("TransferQ", "", "--priority", "9", Text="urgent", DestinationName="urgent")
        flag.unlink()
        wait_for(lambda: site.depth("Said") == 3)
    assert said(site) == ["first", "urgent", "last"]


def test_a_sequential_queue_keeps_the_order_of_each_of_its_producers(site):
    site.configure(queue("Strict", mode="sequential"),
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Strict", "strict", JndiDestinationKey="Strict"))
    site.flow("Fill", "fill", READ, {**ENQUEUE, "JndiDestinationKey": "Strict"})
    site.flow("Empty", "strict", say())
    for producer in "ABC":
        site.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", producer, "fill", SourcePath=f"datatrans/{producer}",
                               Ready="RENAMED"))
        for number in range(1500):
            site.write(f"datatrans/{producer}/{producer}{number:04}", "")
    site.run()
    names = [message["headers"]["SourceName"] for message in site.ask("queue", "browse", "Said", "--limit", 5000)]
    assert len(names) == 4500 and sorted(names, key=lambda name: name[0]) == sorted(names)


def test_a_retried_file_gets_its_adapters_extra_parameters_again(site, flag):
    site.write("place", "datatrans/right")
    site.edit("etc/sluice.xml", '<param name="Ready"', params(DestinationPath="${file:place}") + '<param name="Ready"')
    site.flow("PickUp", "relay/file", READ, step("TEST_FAIL", Kind="invalid", While=flag), WRITE)
    site.drop("a", "a")
    site.refuse("run", "--until-idle")
    flag.unlink()
    site.do("errors", "retry", "--all")
    site.run()
    assert (site.path / "datatrans/right/a").read_text() == "a"


def test_the_number_of_headers_is_limited_where_they_come_in(site):
    def many(count):
        return {f"H{number}": "" for number in range(count)}

    assert "the limit of 4096" in site.refuse("queue", "put", "TransferQ", *(f"-H{name}=" for name in many(4097)))
    end_delivery_with(site, step("TEST_COUNT"))
    site.put("TransferQ", "few", DestinationName="few", **many(4000))
    site.put("TransferQ", "many", DestinationName="many", **many(4095))
    site.refuse("run", "--until-idle")
    [parked] = site.ask("errors", "list")
    assert "the limit of 4096" in parked["reason"] and site.delivered() == {"few": b"few"}
    assert site.do("errors", "show", parked["id"], "--body") == "many"


def test_a_sent_event_reaches_a_plugins_handler_while_it_subscribes_and_its_filter_holds(site):
    site.flow("Announce", "t", step("TEST_ANNOUNCE"), say())
    for count in (1, 2):
        site.do("event", "post", "t", "-H", f"Properties={count}")
    site.run()
    assert [message["headers"]["Heard"] for message in site.take_all("Said")] == ["0", "1"]


def test_an_event_that_a_plugin_posts_outside_a_run_starts_flows(site):
    site.flow("Announce", "t", step("TEST_ANNOUNCE", By="post", Properties="1"))
    site.flow("Announced", "test/announced", say())
    site.do("event", "post", "t")
    site.run()
    assert [message["headers"]["P0"] for message in site.take_all("Said")] == ["yes"]


@pytest.mark.parametrize("by", ["send", "post"])
def test_the_limit_on_headers_holds_for_an_event_from_a_plugin(site, by):
    site.flow("Announce", "t", step("TEST_ANNOUNCE", By=by, Properties="4097"))
    site.do("event", "post", "t")
    site.refuse("run", "--until-idle")
    [parked] = site.ask("errors", "list")
    assert "the limit of 4096" in parked["reason"]
