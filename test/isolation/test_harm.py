"""What an isolated plugin does wrong ends only its own process."""
import os
import random
import signal

import pytest
from harness import SANITIZED, adapter, params, visible_files, wait_for
from isolated_site import UNRULY, children_of, is_running, parked, pass_through, process_of, send
from probes import plugin


def set_host(home, **values):
    home.configure(f'<component name="host">{params(MaxBackoff="200ms", **values)}</component>')


@pytest.fixture
def site(home):
    home.do("plugin", "install", "--isolated", UNRULY)
    return home


@pytest.mark.parametrize("body, cause, frame", [
    ("crash", "crashed with SIGSEGV (Segmentation fault)", "write_through_null"),
    ("overflow", "crashed with SIGSEGV", "recurse"),
    ("abort", "crashed with SIGABRT", "misbehave"),
    ("thread", "crashed with SIGSEGV", "write_through_null"),
    ("exit", "exited with status 0", ""),
    ("kill", "was killed with SIGKILL", ""),
    ("hog", "was ended for using more than its 100 MiB of memory", ""),
    ("garble nonsense", "was ended because it sent bytes that are no message", ""),
])
def test_the_input_that_ends_the_process_is_named_and_parked_and_the_others_arrive(site, body, cause, frame):
    if SANITIZED and body in ("hog", "overflow"):
        pytest.skip("a sanitizer has its own use of memory and of the stack")
    set_host(site, **({} if SANITIZED else {"PluginMemory": "100MiB"}))
    pass_through(site, "<Act/>")
    send(site, a="fine", bad=body, c="fine")
    done = site.attempt("run", "--until-idle")
    assert done.returncode == 1 and site.delivered() == {"a": b"fine.", "c": b"fine."}
    assert list(parked(site)) == ["bad"] and cause in parked(site)["bad"]
    assert any(cause in line and "in UNRULY_ACT, on the input bad" in line for line in done.said.splitlines())
    assert frame in done.said


@pytest.mark.parametrize("body", ["crash-in-end-run", "crash-in-prepare"])
def test_input_that_ends_the_process_after_its_last_step_is_parked_too(site, body):
    set_host(site)
    pass_through(site, "<Act/>")
    send(site, a="fine", bad=body, c="fine")
    with site.running():
        wait_for(lambda: len(site.delivered()) == 2 and parked(site))
    assert site.delivered() == {"a": b"fine.", "c": b"fine."} and "SIGSEGV" in parked(site)["bad"]


@pytest.mark.parametrize("step, host, cause", [
    ('<Act Timeout="200ms"/>', {}, "it took longer than its Timeout, 0.2 s"),
    ("<Act/>", {"StepTimeout": "300ms"}, "it made no progress for 0.3 s"),
])
def test_an_endless_loop_is_ended_and_the_log_shows_where_it_was(site, step, host, cause):
    set_host(site, MaxAttempts=1, **host)
    pass_through(site, step)
    send(site, bad="spin")
    said = site.refuse("run", "--until-idle")
    assert cause in parked(site)["bad"] and "spin_for_ever" in said


def test_a_leak_costs_a_restart_and_no_input(site):
    if SANITIZED:
        pytest.skip("a sanitizer has its own use of memory")
    set_host(site, **{"unruly.Memory": "32MiB"})
    pass_through(site, "<Act/>")
    with site.running():
        send(site, **{f"f{number}": "leak" for number in range(5)})
        wait_for(lambda: len(site.delivered()) == 5 and plugin(site, "unruly")["process"]["restarts"] > 0)
        assert process_of(site, "unruly")["memory_limit_bytes"] == 32 << 20
        assert "more than its 32 MiB" in str(site.status()["warnings"]) and not parked(site)


def test_a_call_that_only_shared_the_process_costs_no_attempt(site):
    set_host(site, MaxAttempts=1)
    pass_through(site, '<Act Gate="datatrans/gate"/>')
    pass_through(site, "<Act/>", "Other")
    pass_through(site, "", "Plain")
    site.write("datatrans/gate", "")
    with site.running():
        send(site, bystander="fine")
        wait_for((site.path / "datatrans/gate.reached").exists)
        send(site, "Other", bad="crash")
        wait_for(lambda: parked(site))
        send(site, "Plain", plain="fine")
        (site.path / "datatrans/gate").unlink()
        wait_for(lambda: site.delivered() == {"bystander": b"fine.", "plain": b"fine"})
        assert list(parked(site)) == ["bad"]


def test_what_a_crash_has_staged_is_swept_and_the_earlier_runs_of_its_batch_are_made_again(site):
    set_host(site)
    (site.path / "datatrans/copies").mkdir()
    pass_through(site, '<Act Folder="datatrans/copies"/>')
    send(site, a="one", b="two", bad="crash", c="three")
    with site.running():
        wait_for(lambda: parked(site) and sorted(os.listdir(site.path / "datatrans/copies")) == ["a", "b", "c"])
    assert site.delivered() == {"a": b"one.", "b": b"two.", "c": b"three."} and list(parked(site)) == ["bad"]


@pytest.mark.parametrize("steps, reason", [
    ('<Act Folder="datatrans/copies"/>', "crashed with SIGSEGV"),
    ("<Try><Act/><Catch/></Try>", "crashed with SIGSEGV"),
])
def test_input_of_the_plugins_own_adapter_that_crashes_it_is_parked_whole(site, steps, reason):
    set_host(site)
    (site.path / "datatrans/copies").mkdir()
    site.configure(adapter("UNRULY_WORDS", "Words", "word", Word1="one", Word2="crash", Word3="three"))
    site.write("flows/Words.flow", f'<Process Name="Words" Trigger="word"><Read/>{steps}'
                                   '<WriteFile DestinationPath="datatrans/out" DestinationCreationMode="APPEND"/>'
                                   '</Process>')
    with site.running():
        wait_for(lambda: parked(site) and len(site.delivered()) == 2)
        (entry,) = site.ask("errors", "list")
        assert entry["name"] == "2" and reason in entry["reason"]
        assert site.do("errors", "show", entry["id"], "--body") == "crash"
    assert site.delivered() == {"1": b"one.", "3": b"three."}


def test_a_try_catches_a_crash(site):
    pass_through(site, "<Try><Act/><Catch/></Try>")
    send(site, a="crash", b="fine")
    site.run()
    assert site.delivered() == {"a": b"crash", "b": b"fine."}


@pytest.mark.parametrize("kind", [0, 1], ids=["call", "posted"])
def test_no_message_on_a_line_harms_the_host(site, kind):
    set_host(site, MaxAttempts=1, StepTimeout="200ms")
    pass_through(site, "<Act/>")
    dice = random.Random(kind)
    with site.running():
        for number in dice.sample(range(170), 15):
            # The function's number, the table's, and arguments among which many are short, or are the run's handle.
            call = number.to_bytes(2, "little") + bytes(4) + b"".join(
                dice.choice([bytes(4), bytes(4), bytes(8), b"\1" + bytes(7), dice.randbytes(4)]) for _ in range(30))
            before = len(site.log()), site.status()["sources"][0]["runs"]
            site.put("Work", b"garble " + len(call).to_bytes(4, "little") + bytes([kind]) + call, DestinationName="a")
            wait_for(lambda: (len(site.log()), site.status()["sources"][0]["runs"]) != before)
            site.attempt("queue", "drain", "Work")
        send(site, last="fine")
        wait_for(lambda: "last" in site.delivered())
        assert "sent " in site.log()


def test_a_command_works_there_and_its_crash_is_its_failure(site):
    assert site.do("unruly", "say", "hello", stdin=b"!" * 2_000_000) == "hello" + "!" * 2_000_000
    with site.running():
        assert "there is nothing to say" in site.refuse("unruly", "say", "nothing")
        assert "crashed with SIGSEGV (Segmentation fault), in unruly say" in site.refuse("unruly", "say", "crash")
        assert site.do("unruly", "say", "again") == "again"


def test_a_new_process_takes_up_the_tasks_and_subscriptions_and_its_use_is_shown(site):
    pass_through(site, "<Act/>")
    with site.running() as host:
        first = process_of(site, "unruly")
        assert children_of(host) == [first["id"]] and first["memory_bytes"] > 0 and first["restarts"] == 0
        os.kill(first["id"], signal.SIGKILL)
        wait_for(lambda: process_of(site, "unruly")["id"] != first["id"])
        site.do("event", "post", "unruly/ping")
        send(site, a="fine")
        wait_for(lambda: site.delivered() and "pinged" in site.log())
        stats = site.ask("stats")
        assert [(one["plugin"], one["restarts"]) for one in stats["isolated"]] == [("unruly", 1)]
        assert stats["isolated"][0]["cpu_seconds"] > first["cpu_seconds"]
        assert {one["name"]: one["value"] for one in stats["metrics"] if one["plugin"] == "unruly"} == {"acts_total": 1}
        assert [task["name"] for task in site.status()["tasks"] if task["plugin"] == "unruly"] == ["tick"]
        assert " s CPU, 1 restarts" in site.do("plugin", "list")
    assert site.log().count("pinged") == 1 and "unruly: started" in site.log().partition("SIGKILL")[2]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_process_never_outlives_the_host_even_if_it_hangs(site, number):
    pass_through(site, '<Act Gate="datatrans/gate"/>')
    site.write("datatrans/gate", "")
    send(site, a="fine")
    host = site.start()
    try:
        wait_for((site.path / "datatrans/gate.reached").exists)
        (child,) = children_of(host)
        os.kill(child, signal.SIGSTOP)
    finally:
        host.send_signal(number)
    host.wait(60)
    wait_for(lambda: not is_running(child))
    (site.path / "datatrans/gate").unlink()
    site.run()
    assert site.delivered() == {"a": b"fine."} and not os.listdir(site.path / "var/isolated")


def test_a_large_body_passes_through_without_crossing(site):
    pass_through(site, "<Act/>")
    body = random.Random(1).randbytes(40 << 20)
    with site.running():
        send(site, big=body)
        wait_for(lambda: visible_files(site.outbox))
        process = process_of(site, "unruly")
        traffic = dict(line.split(": ") for line in open(f"/proc/{process['id']}/io"))
        assert site.delivered() == {"big": body + b"."} and int(traffic["wchar"]) < 1 << 20
        assert SANITIZED or process["memory_bytes"] < 8 << 20
