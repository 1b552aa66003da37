"""Kills and updates under load lose nothing, repeat nothing, and leave nothing behind in the host."""
import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import PROJECT, SANITIZED, adapter, params, visible_files, wait_for
from isolated_site import children_of, is_running, parked, process_of, python_plugin
from probes import PLUGINS, Load, footprint, probe, stamp_with

STAMP = '''
    @plugin.activity(takes=sluice.Kind.FILE)
    def stamp(run: sluice.Run) -> None:
        run.body.append(f" acme-{plugin.version}")
'''


def kill_children(host, count, dice):
    """Each is killed at any moment from its start to some way into its work."""
    killed = set()
    while len(killed) < count:
        for child in filter(is_running, set(children_of(host)) - killed):
            time.sleep(dice.uniform(0, 0.04))
            os.kill(child, signal.SIGKILL)
            killed.add(child)
        time.sleep(0.001)
    wait_for(lambda: not is_running(child))


def assert_steady(home, host, before):
    wait_for(lambda: all(now <= then for now, then in zip(footprint(home, host)[:2], before)))
    after = footprint(home, host)
    print(f"descriptors, threads and KiB: {before} before, {after} after")
    assert SANITIZED or after[2] - before[2] < 5 * 1024
    assert len(children_of(host)) == 1 and len(os.listdir(home.path / "var/isolated")) == 1


@pytest.mark.timeout(900)
def test_a_thousand_kills_under_load(relay):
    relay.configure(f'<component name="host">{params(MaxBackoff="10ms", MaxAttempts=1000)}</component>')
    relay.do("plugin", "install", "--isolated", probe(relay.path, "acme 1"))
    stamp_with(relay, "acme")
    dice = random.Random(1)
    with relay.running() as host:
        with Load(relay, pause=0.01):
            kill_children(host, 20, dice)
        before = footprint(relay, host)
        with Load(relay, pause=0.01) as load:
            kill_children(host, 1000, dice)
        assert load.stamps() == {" acme-1"} and not parked(relay)
        assert process_of(relay, "acme")["restarts"] == 1020
        assert_steady(relay, host, before)


def test_tickets_are_printed_once_through_kills_of_their_adapter_resource_and_step(home):
    home.configure(f'<component name="host">{params(MaxBackoff="10ms", MaxAttempts=1000)}</component>')
    home.do("plugin", "install", "--isolated", PLUGINS / "tickets.so")
    home.write("flows/Tickets.flow", (PROJECT / "examples/tickets/Tickets.flow").read_text())
    home.configure(adapter("EXAMPLE_TICKET_ROLL", "Roll", "example/ticket", Last=600))
    folder, dice, seen = home.path / "datatrans/tickets", random.Random(1), []
    folder.mkdir()

    def take():
        for name in visible_files(folder):
            seen.append(int(Path(name).stem))
            (folder / name).unlink()
        return len(seen) >= 600 and not os.listdir(folder)

    with home.running() as host:
        for _ in range(30):
            kill_children(host, 2, dice)
            count = len(seen)
            wait_for(lambda: take() or len(seen) > count)
        wait_for(take)
    assert sorted(seen) == list(range(1, 601)) and not parked(home)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("language, updates", [("c++", 100), ("python", 10)])
def test_updates_under_load(relay, language, updates):
    versions = [probe(relay.path, f"acme {number}") if language == "c++" else
                python_plugin(relay.path / f"version{number}", STAMP, version=number) for number in (1, 2)]
    relay.do("plugin", "install", "--isolated", versions[1])
    stamp_with(relay, "acme")

    def update_often(count):
        with Load(relay, pause=0.02) as load:
            for turn in range(count):
                relay.do("plugin", "update", versions[turn % 2])
        return load

    with relay.running() as host:
        update_often(4)
        before = footprint(relay, host)
        assert update_often(updates).stamps() == {" acme-1", " acme-2"}
        assert_steady(relay, host, before)
