"""Which plugins run in processes of their own, who decides that, and what is refused."""
import signal

import pytest
from harness import PROJECT, params, wait_for
from isolated_site import children_of, parked, process_of
from probes import PLUGINS, Load, install, mapped, plugin, probe, relayed, stamp_with, standing, update


@pytest.fixture
def acme(relay):
    install(relay, "acme 1")
    stamp_with(relay, "acme", Gate="datatrans/gate")
    return relay


def is_isolated(home):
    return plugin(home, "acme")["isolated"]


def test_an_operator_moves_a_plugin_either_way_under_load(acme):
    update(acme, "acme 2")
    with acme.running() as host, Load(acme) as load:
        for _ in range(5):
            assert "it is isolated, and may change datatrans" in acme.do("plugin", "isolate", "acme")
            assert children_of(host) == [process_of(acme, "acme")["id"]] and not mapped(host, acme)
            acme.do("plugin", "unisolate", "acme")
            assert not children_of(host) and mapped(host, acme) and not is_isolated(acme)
    assert load.stamps() == {" acme-2"}
    assert "acme 1 is ACTIVE" in acme.do("plugin", "rollback", "acme")


def test_isolation_outlasts_updates_rollbacks_stops_and_restarts(acme):
    acme.do("plugin", "stop", "acme")
    acme.do("plugin", "isolate", "acme")
    assert standing(acme, "acme") == ("1", "RESOLVED") and is_isolated(acme)
    acme.do("plugin", "start", "acme")
    update(acme, "acme 2")
    with acme.running() as host:
        assert relayed(acme, "a") == "x acme-2" and not mapped(host, acme)
        acme.do("plugin", "rollback", "acme")
        assert relayed(acme, "b") == "x acme-1" and not mapped(host, acme)


def test_an_old_version_drains_in_its_own_process(acme):
    acme.configure(f'<component name="host">{params(DrainDeadline="100ms")}</component>')
    acme.do("plugin", "isolate", "acme")
    acme.write("datatrans/gate", "")
    with acme.running() as host:
        acme.drop("a", "x")
        wait_for((acme.path / "datatrans/gate.acme").exists)
        update(acme, "acme 2")
        assert len(children_of(host)) == 2 and "has not drained" in str(plugin(acme, "acme")["notes"])
        (acme.path / "datatrans/gate").unlink()
        wait_for(lambda: len(children_of(host)) == 1)
        assert acme.delivered() == {"a": b"x acme-1"} and relayed(acme, "b") == "x acme-2"


@pytest.mark.parametrize("trait, cause", [
    ("crashes-load", "crashed with SIGSEGV"), ("exits-start", "exited with status 0"),
    ("crashes-configure", "crashed with SIGSEGV"), ("throws-start", "it threw on purpose"),
    ("major=2", "built for ABI 2"), ("needs=texts/1", "it needs the service texts/1, which cannot be used"),
    ("provides=sluice.users/1", "other plugins could not use its service sluice.users/1"),
])
def test_a_bad_version_is_refused_with_its_cause_and_the_running_one_stays(acme, trait, cause):
    acme.do("plugin", "isolate", "acme")
    assert cause in acme.refuse("plugin", "update", probe(acme.path, f"acme 2 {trait}"))
    assert standing(acme, "acme") == ("1", "ACTIVE") and is_isolated(acme)


@pytest.mark.parametrize("name, reason", [
    ("configuration", "it reads the site's secrets"), ("housekeeping", "it reads the settings of other plugins"),
    ("web", "it runs the host's commands"), ("lua", "other plugins could not use its service sluice.expressions/1"),
])
def test_a_plugin_that_cannot_be_isolated_says_why(home, name, reason):
    assert f"it cannot be isolated, because {reason}" in home.refuse("plugin", "isolate", name)
    assert home.ask("plugin", "show", name)["cannot_be_isolated_because"].startswith(reason)
    assert plugin(home, name)["state"] == "ACTIVE" and not plugin(home, name)["isolated"]


def test_a_provider_stays_in_the_host_while_another_plugin_needs_its_service(home):
    install(home, "texts 1 provides=texts/1")
    install(home, "acme 1 needs=texts/1")
    assert "could not use its service texts/1" in home.refuse("plugin", "isolate", "texts")
    home.do("plugin", "uninstall", "acme")
    home.do("plugin", "isolate", "texts")


def test_a_plugin_that_crashes_the_host_is_isolated_from_the_next_start(acme):
    for name, content in {"a": "fine", "b": "crash", "c": "fine"}.items():
        acme.put("TransferQ", content, "--id", name, DestinationName=name)
    assert acme.attempt("run", "--until-idle").returncode == -signal.SIGSEGV
    with acme.running():
        wait_for(lambda: parked(acme) and len(acme.delivered()) == 2)
        assert "it is isolated, because it crashed the host in acme_STAMP, on the input b" in acme.do("plugin", "list")
        # It has never said what it needs, so it keeps what it had.
        assert "connect to any port" in plugin(acme, "acme")["rights"]
        acme.do("plugin", "isolate", "acme")
        assert plugin(acme, "acme")["rights"] == ["change datatrans"]
        acme.do("plugin", "unisolate", "acme")
        assert plugin(acme, "acme")["notes"] == []
    assert acme.delivered() == {"a": b"fine acme-1", "c": b"fine acme-1"} and list(parked(acme)) == ["b"]


@pytest.mark.parametrize("ends", [False, True], ids=["hangs", "is only slow"])
def test_a_plugin_that_hangs_the_host_is_isolated_from_the_next_start(acme, ends):
    acme.configure(f'<component name="host">{params(StepTimeout="100ms")}</component>')
    acme.write("datatrans/gate", "")
    acme.drop("a", "x")
    host = acme.start()
    try:
        wait_for((acme.path / "datatrans/gate.acme").exists)
        wait_for(lambda: "isolated from its next start, because it hung the host" in str(plugin(acme, "acme")["notes"]))
        if ends:
            (acme.path / "datatrans/gate").unlink()
            wait_for(lambda: acme.delivered() and not plugin(acme, "acme")["notes"])
    finally:
        host.kill()
        host.wait()
    assert is_isolated(acme) != ends


def test_a_feature_says_which_of_its_plugins_are_isolated(home):
    home.write("pricing+1/acme.so", probe(home.path, "acme 1").read_bytes())
    site = '<site><feature id="pricing" version="1"><plugin url="acme.so" isolated="{}"/></feature></site>'
    home.write("pricing+1/site.xml", site.format("perhaps"))
    assert "isolated" in home.refuse("feature", "install", home.path / "pricing+1")
    home.write("pricing+1/site.xml", site.format("true"))
    home.do("feature", "install", home.path / "pricing+1")
    assert is_isolated(home)


@pytest.mark.parametrize("name", ["tickets", "line-count", "stamp"])
def test_an_example_is_sound_and_passes_its_tests_through_crashes_when_isolated(home, name):
    library, folder = PLUGINS / f"{name}.so", PROJECT / "examples" / name
    assert "started in a process of its own" in home.do("plugin", "verify", "--isolated", library)
    if list(folder.glob("*.flowtest")):
        assert "exactly once through" in home.do("test", "--crash", "--isolated", "--plugin", library, folder)
