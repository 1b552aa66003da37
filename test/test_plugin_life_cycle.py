"""Installing, starting, stopping, updating and removing plugins, on a running host and on a stopped home."""
import contextlib
import signal

import pytest
from harness import KILLED, SANITIZED, crash_at, params, queue, step, wait_for
from probes import PLUGINS, install, mapped, plugin, probe, relayed, stamp_with, standing, update


@pytest.fixture(params=["running", "stopped"])
def either(request, home):
    with home.running() if request.param == "running" else contextlib.nullcontext():
        yield home


@pytest.fixture
def acme(relay):
    """A relay that passes its files through version 1 of the plugin acme."""
    install(relay, "acme 1")
    stamp_with(relay, "acme", Gate="gate")
    return relay


def copies(home):
    return sorted(path.name.rsplit("-", 1)[0] for path in (home.path / "var/plugins").iterdir())


def test_a_plugin_goes_through_its_whole_life(either):
    assert install(either, "acme 2") == "acme 2 is ACTIVE\n"
    assert "no earlier version" in either.refuse("plugin", "rollback", "acme")
    assert either.do("plugin", "stop", "acme") == "acme 2 is RESOLVED\n"
    assert either.do("plugin", "start", "acme") == "acme 2 is ACTIVE\n"
    assert update(either, "acme 3") == "acme 3 is ACTIVE\n"
    assert update(either, "acme 1") == "acme 1 is ACTIVE\n"
    assert either.do("plugin", "rollback", "acme") == "acme 3 is ACTIVE\n"
    assert copies(either) == ["acme-1", "acme-3"]
    assert either.do("plugin", "uninstall", "acme") == "acme is UNINSTALLED\n"
    assert plugin(either, "acme") is None and copies(either) == []
    assert 'no plugin "acme" is installed' in either.refuse("plugin", "start", "acme")
    either.do("plugin", "uninstall", "acme", "--if-installed")


def test_install_and_update_are_not_taken_for_each_other(home):
    assert "not installed; use `sluice plugin install`" in home.refuse("plugin", "update", probe(home.path, "acme 1"))
    install(home, "acme 1")
    install(home, "acme 1")
    second = probe(home.path, "acme 2")
    assert "already installed; use `sluice plugin update`" in home.refuse("plugin", "install", second)
    said = home.refuse("plugin", "update", second, "--expect-name=acme", "--expect-version=3")
    assert "it is acme 2, and not acme 3" in said
    assert home.do("plugin", "install", "--replace", second) == "acme 2 is ACTIVE\n"


def test_states_and_versions_outlast_the_host_and_the_original_file(acme):
    with acme.running():
        update(acme, "acme 2")
        install(acme, "other 1")
        acme.do("plugin", "stop", "other")
    for library in (acme.path / "libraries").iterdir():
        library.unlink()
    with acme.running():
        assert standing(acme, "other") == ("1", "RESOLVED")
        assert relayed(acme, "a") == "x acme-2"


def test_a_shipped_plugin_is_stopped_replaced_removed_and_brought_back(either):
    shipped = plugin(either, "file")
    assert shipped["shipped"] and shipped["state"] == "ACTIVE"
    assert "RESOLVED" in either.do("plugin", "stop", "file")
    either.do("plugin", "update", shipped["library"])
    assert not plugin(either, "file")["shipped"]
    either.do("plugin", "rollback", "file")
    assert plugin(either, "file") == shipped
    either.do("plugin", "uninstall", "file")
    assert plugin(either, "file")["state"] == "UNINSTALLED"
    assert "XPDINTEG_FILE_READ_FILE_SYSTEM" not in either.do("activity", "list")
    assert "--shipped" in either.refuse("plugin", "start", "file")
    either.do("plugin", "install", "--shipped", "file")
    assert plugin(either, "file") == shipped


def test_input_waits_for_a_stopped_plugin_and_other_flows_go_on(acme):
    with acme.running() as host:
        assert "flow Deliver now waits: flows/Deliver.flow:4" in acme.attempt("plugin", "stop", "acme").said
        assert mapped(host, acme) == set()
        acme.drop("a", "x")
        wait_for(lambda: "acme_STAMP" in str(acme.status()["problems"]))
        assert acme.depth("TransferQ") == 1 and acme.delivered() == {}
        acme.do("plugin", "start", "acme")
        assert wait_for(acme.delivered) == {"a": b"x acme-1"}


def test_show_lists_what_a_plugin_provides_and_who_uses_it(relay):
    install(relay, "acme 1 provides=texts/1")
    stamp_with(relay, "acme")
    expected = {"activities": ["acme_STAMP"], "resources": ["acme.marks"], "services": ["texts/1"]}
    expected["flows"] = ["Deliver"]
    for verb in ("start", "stop"):
        relay.do("plugin", verb, "acme")
        assert relay.ask("plugin", "show", "acme").items() >= expected.items()
    assert relay.ask("plugin", "show", "file")["flows"] == ["Deliver", "PickUp"]
    assert 'did you mean "acme"' in relay.refuse("plugin", "show", "acne")


@pytest.mark.parametrize("running", [True, False])
def test_changes_go_out_on_the_topics_of_osgi(home, running):
    home.configure(queue("Seen"))
    write = step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Seen")
    any_text = step("XPDINTEG_BROWSE_FILE_SYSTEM_DIRECTORY", DestinationPath="etc")
    home.flow("Watch", "org/osgi/framework/BundleEvent/*", any_text, write)
    with home.running() if running else contextlib.nullcontext():
        install(home, "acme 1")
        update(home, "acme 2")
        home.do("plugin", "uninstall", "acme")
    home.run()
    seen = sorted(run["name"].split("/")[-1] for run in home.ask("history"))
    assert seen == sorted("INSTALLED RESOLVED STARTED STOPPED UPDATED RESOLVED STARTED STOPPED UNINSTALLED".split())
    assert {message["headers"]["bundle.symbolicName"] for message in home.take_all("Seen")} == {"acme"}


def test_a_plugin_waits_for_its_service_and_stops_before_its_provider(home):
    with home.running():
        assert install(home, "early 1 needs=texts/1") == "early 1 is INSTALLED\n"
        assert plugin(home, "early")["notes"] == ["it waits for the service texts/1"]
        assert "waits for the service texts/1" in home.refuse("plugin", "start", "early")
        install(home, "late 1 provides=texts/1")
        assert standing(home, "early") == ("1", "ACTIVE")
        assert "early would lack the service texts/1" in home.refuse("plugin", "update", probe(home.path, "late 2"))
        home.do("plugin", "stop", "late")
        assert standing(home, "early") == ("1", "INSTALLED")
        home.do("plugin", "start", "late")
    lines = [line for line in home.log().splitlines() if line.endswith((": start 1", ": stop 1"))]
    order = [" ".join(line.split()[-3:-1]) for line in lines]
    assert order == ["late: start", "early: start", "early: stop", "late: stop"] * 2


def test_several_plugins_come_into_force_together_or_not_at_all(either):
    provider = probe(either.path, "provider 1 provides=texts/1")
    said = either.refuse("plugin", "install", probe(either.path, "user 1 needs=texts/1 throws-start"), provider)
    assert "it threw on purpose" in said and copies(either) == []
    both = either.ask("plugin", "install", probe(either.path, "user 1 needs=texts/1"), provider)
    assert [(one["name"], one["state"]) for one in both] == [("user", "ACTIVE"), ("provider", "ACTIVE")]


def altered(library, change):
    library.write_bytes(change(library.read_bytes()))
    return library


def bad_libraries(home):
    def made(description, build="probe"):
        return probe(home.path / "bad", description, build)

    return {
        "it is truncated": altered(made("acme 2"), lambda whole: whole[:9000]),
        "it is truncated: it has 20 bytes": altered(made("acme 2"), lambda whole: whole[:20]),
        "it is truncated: it has": altered(made("acme 2"), lambda whole: whole[:-1]),
        "not a shared library": altered(made("acme 2"), lambda _: b""),
        "it is not a shared library": home.path / "etc/sluice.xml",
        "does not export sluice_plugin_entry": PLUGINS / "libno-plugin.so",
        "another architecture": altered(made("acme 2"), lambda whole: whole[:18] + b"\x16\0" + whole[20:]),
        "built for ABI 2.": made("acme 2 major=2"),
        "built for ABI 1.999": made("acme 2 minor=999"),
        "libno-plugin.so: cannot open shared object file": made("acme 2", "probe-dependent"),
        "would lack the service absent/1": made("acme 2 needs=absent/1"),
        "already belongs to plugin": made("acme 2 activity=xpdinteg_message_read"),
        "its name must be": made("Acme 2"),
        "its version must be": made("acme ../2"),
        "failed while loading: it threw on purpose": made("acme 2 throws-load"),
        "failed while starting: it threw on purpose": made("acme 2 throws-start"),
        "crashed while loading": made("acme 2 crashes-load"),
        "starting or stopping (Segmentation fault)": made("acme 2 crashes-start"),
        "starting or stopping (Segm": made("acme 2 crashes-configure"),
        "while starting: it threw": made("acme 2 throws-start passes-trial"),
        "ended the process with status 0": made("acme 2 exits-start"),
        "No such file": home.path / "absent.so",
    }


def test_a_bad_library_is_refused_with_its_cause_and_the_running_version_stays(acme):
    with acme.running() as host:
        before = mapped(host, acme)
        for number, (cause, library) in enumerate(bad_libraries(acme).items()):
            said = acme.refuse("plugin", "update", library)
            assert f"{library} is refused" in said and cause in said
            assert relayed(acme, f"f{number}") == "x acme-1"
        assert mapped(host, acme) == before and copies(acme) == ["acme-1"]
        assert acme.status()["healthy"]


def test_a_version_that_cannot_start_any_more_is_not_rolled_back_to(acme):
    with acme.running():
        update(acme, f"acme 2 throws-start when={acme.path}/broken")
        update(acme, "acme 3")
        acme.write("broken", "")
        assert "failed while starting" in acme.refuse("plugin", "rollback", "acme")
        assert relayed(acme, "a") == "x acme-3"


@pytest.mark.skipif(SANITIZED, reason="without `destroy`, the probe leaks")
def test_what_an_older_plugins_struct_lacks_is_not_called(home):
    assert install(home, "acme 1 short-entry crashes-start") == "acme 1 is ACTIVE\n"


@pytest.mark.parametrize("point, version", [("plugin tried", "1"), ("plugin recorded", "2")])
def test_a_crash_during_an_update_leaves_one_whole_version(acme, point, version):
    assert acme.attempt("plugin", "update", probe(acme.path, "acme 2"), env=crash_at(point)).returncode == KILLED
    with acme.running():
        assert relayed(acme, "a") == f"x acme-{version}"
        assert copies(acme)[-1] == f"acme-{version}"


def test_a_version_that_will_not_drain_is_reported_and_stays_mapped_until_it_has(acme):
    acme.configure(f'<component name="host">{params(DrainDeadline=50)}</component>')
    acme.write("gate", "")
    with acme.running() as host:
        acme.drop("a", "x")
        wait_for((acme.path / "gate.acme").exists)
        done = acme.attempt("plugin", "update", probe(acme.path, "acme 2"))
        assert done.returncode == 0 and "plugin acme 1 has not drained" in done.said
        assert len(mapped(host, acme)) == 2 and not acme.status()["healthy"]
        (acme.path / "gate").unlink()
        wait_for(lambda: len(mapped(host, acme)) == 1)
        assert relayed(acme, "b") == "x acme-2"
        assert acme.delivered()["a"] == b"x acme-1"
        wait_for(lambda: acme.status()["healthy"])


def test_a_stop_that_does_not_drain_fails_and_says_so(acme):
    acme.configure(f'<component name="host">{params(DrainDeadline=50)}</component>')
    acme.write("gate", "")
    with acme.running():
        acme.drop("a", "x")
        wait_for((acme.path / "gate.acme").exists)
        assert "acme 1 is STOPPING" in acme.refuse("plugin", "stop", "acme")
        (acme.path / "gate").unlink()
        wait_for(lambda: standing(acme, "acme") == ("1", "RESOLVED"))
        assert wait_for(acme.delivered) == {"a": b"x acme-1"}


def test_a_version_that_will_not_unmap_is_reported_and_its_successor_runs(relay):
    stamp_with(relay, "acme")
    with relay.running():
        install(relay, "acme 1", build="probe-nodelete")
        done = relay.attempt("plugin", "update", probe(relay.path, "acme 2"))
        assert done.returncode == 0 and "acme 1 is stopped, but will not unmap" in done.said
        assert relayed(relay, "a") == "x acme-2"
        assert "will not unmap" in str(relay.status()["warnings"])


@pytest.fixture
def blocked(relay):
    """A running relay, in which an intent of version 1 of acme cannot be completed."""
    install(relay, "acme 1")
    stamp_with(relay, "acme", Mark="mark")
    relay.write("mark.blocked", "")
    with relay.running():
        relayed(relay, "a")
        wait_for(lambda: "it is blocked" in str(relay.status()["problems"]))
        yield relay


def test_open_intents_wait_for_a_stopped_plugin_and_a_newer_version_completes_them(blocked):
    assert "has 1 open intents" in blocked.refuse("plugin", "uninstall", "acme")
    assert standing(blocked, "acme") == ("1", "RESOLVED")
    (blocked.path / "mark.blocked").unlink()
    too_new = probe(blocked.path, "acme 3 format=3 oldest=2")
    assert "cannot read the open intents" in blocked.refuse("plugin", "update", too_new)
    assert blocked.status()["open_intents"] == 1
    update(blocked, "acme 2 format=2")
    wait_for(lambda: blocked.status()["open_intents"] == 0)
    assert (blocked.path / "mark").read_text() == "staged by 1 completed by 2"


@pytest.mark.parametrize("by_endpoint", [False, True])
def test_an_operator_parks_an_intent_that_keeps_failing(blocked, by_endpoint):
    (intent,) = wait_for(lambda: len(found := blocked.ask("intent", "list")) == 1 and found)
    assert intent["failures"] > 0 and "it is blocked" in intent["reason"]
    assert "no such intent" in blocked.refuse("intent", "park", intent["id"] + 1000)
    blocked.refuse("intent", "park", status=2)
    chosen = ["--endpoint", intent["endpoint"]] if by_endpoint else [intent["id"]]
    assert blocked.ask("intent", "park", *chosen) == {"parked": 1}
    assert blocked.ask("intent", "list") == blocked.status()["problems"] == []
    (parked,) = blocked.ask("errors", "list")
    assert (parked["state"], parked["name"]) == ("intent", intent["summary"])
    (blocked.path / "mark.blocked").unlink()
    blocked.do("errors", "retry", parked["id"])
    wait_for((blocked.path / "mark").exists)


def test_force_parks_the_open_intents(blocked):
    blocked.do("plugin", "uninstall", "acme", "--force")
    (parked,) = blocked.ask("errors", "list")
    assert (parked["state"], parked["reason"]) == ("intent", "plugin acme was uninstalled")
    (blocked.path / "mark.blocked").unlink()
    install(blocked, "acme 2")
    blocked.do("errors", "retry", parked["id"])
    wait_for((blocked.path / "mark").exists)


def keep_in_the_host(acme):
    """The host does not isolate a plugin by itself if other plugins could then not use its service."""
    update(acme, "acme 1 provides=texts/1")


def test_an_input_that_crashes_the_host_is_named_and_then_parked(acme):
    keep_in_the_host(acme)
    for name, content in {"a": "fine", "b": "crash", "c": "fine"}.items():
        acme.put("TransferQ", content, "--id", name, DestinationName=name)
    starts = []
    while len(starts) < 8 and (not starts or starts[-1].returncode < 0):
        starts.append(acme.attempt("run", "--until-idle"))
    assert [start.returncode for start in starts] == [-signal.SIGSEGV] * 3 + [1]
    assert "plugin acme crashed the host in acme_STAMP, on the input b" in starts[1].said
    assert acme.delivered() == {"a": b"fine acme-1", "c": b"fine acme-1"}
    (parked,) = acme.ask("errors", "list")
    assert parked["name"] == "b" and "plugin acme crashed the host 3 times" in parked["reason"]
    assert standing(acme, "acme") == ("1", "ACTIVE")


def test_a_plugin_that_crashes_on_three_inputs_is_stopped(acme):
    keep_in_the_host(acme)
    for name in "abcd":
        acme.put("TransferQ", "crash", DestinationName=name)
    assert [acme.attempt("run", "--until-idle").returncode for _ in range(10)] == [-signal.SIGSEGV] * 9 + [1]
    assert standing(acme, "acme") == ("1", "RESOLVED")
    assert acme.depth("TransferQ") + len(acme.ask("errors", "list")) == 4


def test_a_plugin_that_crashes_the_host_at_its_start_is_stopped(relay):
    install(relay, f"acme 1 crashes-start when={relay.path}/broken")
    relay.write("broken", "")
    assert relay.attempt("run", "--until-idle").returncode == -signal.SIGSEGV
    with relay.running():
        assert relayed(relay, "a") == "x"
        assert "plugin acme crashed the host in its start" in str(relay.status()["problems"])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT])
def test_being_killed_from_outside_counts_against_nobody(acme, number):
    acme.write("gate", "")
    acme.drop("a", "x")
    for _ in range(4):
        host = acme.start()
        try:
            wait_for((acme.path / "gate.acme").exists)
        finally:
            host.send_signal(number)
        assert host.wait(60) == -number
        (acme.path / "gate.acme").unlink()
    (acme.path / "gate").unlink()
    acme.run()
    assert acme.delivered() == {"a": b"x acme-1"} and "crashed" not in acme.log()


def test_a_crash_in_a_service_is_laid_to_its_provider(relay):
    install(relay, "texts 1 provides=texts/1 crashes-service")
    install(relay, "acme 1 needs=texts/1")
    stamp_with(relay, "acme")
    relay.put("TransferQ", "x", DestinationName="a")
    assert relay.attempt("run", "--until-idle").returncode == -signal.SIGSEGV
    assert "plugin texts crashed the host in a service that acme called" in relay.attempt("run", "--until-idle").said
    assert ["crashed" in str(plugin(relay, name)) for name in ("texts", "acme")] == [True, False]


def test_a_plugin_that_a_doubt_needs_is_neither_uninstalled_nor_replaced_by_one_that_cannot_settle_it(relay):
    install(relay, "acme 1")
    stamp_with(relay, "acme", Enlist="TRUE")
    relay.put("TransferQ", "x", DestinationName="a")
    relay.refuse("run", "--until-idle")
    assert "cannot settle doubt 1" in relay.refuse("plugin", "update", probe(relay.path, "acme 2 format=2 oldest=2"))
    update(relay, "acme 2 format=2")
    assert "in doubt" in relay.refuse("plugin", "uninstall", "acme")
    assert "in doubt" in relay.refuse("plugin", "uninstall", "file")
    relay.do("plugin", "uninstall", "acme", "--force")
