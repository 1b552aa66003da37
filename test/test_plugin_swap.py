"""Plugins are replaced while work flows through them. Run these under the sanitizers too."""
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import SANITIZED, adapter, params, step, wait_for
from probes import Load, footprint, install, mapped, plugin, probe, stamp_with, standing


def test_s29_a_library_that_is_overwritten_in_place_harms_nothing_and_bad_ones_are_refused(relay):
    library = probe(relay.path, "acme 1")
    second = probe(relay.path, "acme 2").read_bytes()
    stamp_with(relay, "acme")
    relay.do("plugin", "install", library)
    with relay.running() as host, Load(relay) as load:
        piece = len(second) // 5 + 1
        with library.open("wb", buffering=0) as same_file:
            for start in range(0, len(second), piece):
                assert "is refused" in relay.refuse("plugin", "update", library)
                delivered = len(load.received)
                wait_for(lambda: len(load.received) > delivered)
                same_file.write(second[start:][:piece])
        assert load.stamps() == {" acme-1"}
        relay.do("plugin", "update", library)
        wait_for(lambda: " acme-2" in load.stamps())
        library.write_bytes(second[:9000])
        assert "truncated" in relay.refuse("plugin", "update", library)
        library.write_bytes(probe(relay.path, "acme 3 major=2").read_bytes())
        assert "ABI 2" in relay.refuse("plugin", "update", library)
        first_after = f"f{len(load.sent)}"
        wait_for(lambda: (first_after, f"{first_after} acme-2") in load.received)
        assert [name[:7] for name in mapped(host, relay)] == ["acme-2-"]
    assert load.stamps() == {" acme-1", " acme-2"}


def folder_flow(home, name, activity):
    """Files of datatrans/NAME pass through an activity that waits at NAME.gate, and go to the outbox."""
    home.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", name, name, SourcePath=f"datatrans/{name}", Ready="RENAMED"))
    (home.path / "datatrans" / name).mkdir()
    home.flow(
        name,
        name,
        step("XPDINTEG_FILE_READ_FILE_SYSTEM"),
        step(activity, Gate=f"{name}.gate"),
        step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", DestinationPath="datatrans/out"),
        step("XPDINTEG_FILE_TRANSFER_CONFIRMATION"),
    )


@pytest.mark.timeout(900)
def test_s30_a_plugin_is_uninstalled_while_one_flow_is_inside_it_and_another_holds_its_object(home):
    home.configure(f'<component name="host">{params(DrainDeadline="5min")}</component>')
    folder_flow(home, "inside", "maker_STAMP")
    folder_flow(home, "holding", "user_STAMP")
    install(home, "user 1 needs=texts/1")
    expected = {}
    with home.running() as host, ThreadPoolExecutor() as pool:
        for turn in range(200):
            install(home, f"maker {turn} provides=texts/1")
            wait_for(lambda: len(os.listdir(home.outbox)) == len(expected) == len(home.delivered()))
            for flow, activity in (("inside", "maker"), ("holding", "user")):
                home.write(f"{flow}.gate", "")
                home.write(f"datatrans/{flow}/{flow}{turn}", "")
                wait_for((home.path / f"{flow}.gate.{activity}").exists)
                (home.path / f"{flow}.gate.{activity}").unlink()
            uninstall = pool.submit(home.do, "plugin", "uninstall", "maker")
            wait_for(lambda: standing(home, "maker")[1] == "STOPPING")
            # Whichever of the two lets go first, the other keeps the code mapped.
            first, last = ("inside", "holding") if turn % 2 else ("holding", "inside")
            (home.path / f"{first}.gate").unlink()
            wait_for((home.outbox / f"{first}{turn}").exists)
            assert any(name.startswith("maker-") for name in mapped(host, home)) and not uninstall.done()
            (home.path / f"{last}.gate").unlink()
            uninstall.result()
            assert mapped(host, home) == set()
            home.write(f"datatrans/holding/waited{turn}", "")
            expected[f"inside{turn}"] = f" maker-{turn}".encode()
            expected[f"holding{turn}"] = f" user-1+{turn}".encode()
            expected[f"waited{turn}"] = f" user-1+{turn + 1}".encode()
        install(home, "maker 200 provides=texts/1")
        wait_for(lambda: len(home.delivered()) == len(expected))
    assert home.delivered() == expected


def test_the_plugins_of_the_adapters_themselves_are_replaced_under_load(relay):
    with relay.running() as host, Load(relay) as load:
        shipped = {name: plugin(relay, name)["library"] for name in ("file", "messaging")}
        for _ in range(10):
            for name, library in shipped.items():
                relay.do("plugin", "update", library)
                assert len(mapped(host, relay)) == 1 and library not in Path(f"/proc/{host.pid}/maps").read_text()
                relay.do("plugin", "rollback", name)
            delivered = len(load.received)
            wait_for(lambda: len(load.received) > delivered)
        assert mapped(host, relay) == set()
    assert load.stamps() == {""}


@pytest.mark.timeout(900)
def test_a_thousand_updates_under_load_leave_nothing_behind(relay):
    stamp_with(relay, "acme")
    install(relay, "acme 0")
    libraries = [probe(relay.path, "acme 1"), probe(relay.path, "acme 2")]

    def update_often(count):
        with Load(relay, pause=0.02) as load:
            for turn in range(count):
                relay.do("plugin", "update", libraries[turn % 2])
        return load

    with relay.running() as host:
        update_often(20)
        before = footprint(relay, host)
        load = update_often(1000)
        # The thread and the socket of the last command may take a moment to go.
        wait_for(lambda: all(now <= then for now, then in zip(footprint(relay, host)[:2], before)))
        after = footprint(relay, host)
        print(f"descriptors, threads and KiB: {before} before, {after} after; {len(load.sent)} files")
        assert SANITIZED or after[2] - before[2] < 5 * 1024
        assert len(mapped(host, relay)) == 1
    assert load.stamps() == {" acme-1", " acme-2"}
