"""The main job: folder, queue, folder."""
import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROJECT, SANITIZED, SLUICE, Home, params, step, wait_for
from host.steps import end_delivery_with, end_pick_up_with, times_reached


def test_any_name_and_size_arrives_unchanged(relay):
    names = ["a b", "-rf", "ü€", "$(x) `y` ${env:HOME}", "<TIMESTAMP>", "line\nbreak", "back\\slash", "x" * 255,
             " padded ", "*?[", "a..b", os.fsdecode(b"latin\xe9"), "TransferQ"]
    files = {name: os.fsencode(name) for name in names}
    files |= {f"size{size}": os.urandom(size) for size in (0, 1, 65_535, 65_536, 65_537, 3_000_000)}
    for name, content in files.items():
        relay.drop(name, content)
    relay.run()
    assert relay.delivered() == files
    assert list(relay.inbox.iterdir()) == []


def test_hidden_files_and_folders_stay(relay):
    relay.drop(".hidden", "x")
    relay.drop("folder/inner", "x")
    relay.run()
    assert relay.delivered() == {}
    assert sorted(path.name for path in relay.inbox.iterdir()) == [".hidden", "folder"]


def test_a_name_that_is_dropped_again_is_sent_again(relay):
    with relay.running():
        for _ in range(20):
            relay.drop("same", "same")
            wait_for(relay.delivered)
            (relay.outbox / "same").unlink()
        wait_for(lambda: not list(relay.inbox.iterdir()))
    assert len(relay.ask("history", "same")) == 40


@pytest.mark.parametrize("change", ["replace", "append"])
def test_a_file_that_changes_after_it_was_read_is_not_removed(site, flag, change):
    site.do("flow", "pause", "Deliver")
    end_pick_up_with(site, step("TEST_GATE", While=flag))
    site.drop("t.dat", "v1")
    with site.running():
        wait_for(lambda: times_reached(flag))
        if change == "replace":
            site.drop("t.dat", "v1v2")
        else:
            with (site.inbox / "t.dat").open("a") as file:
                file.write("v2")
        flag.unlink()
        wait_for(lambda: site.depth("TransferQ") == 2 and not list(site.inbox.iterdir()))
    assert [message["body"] for message in site.take_all("TransferQ")] == [b"v1", b"v1v2"]


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory is larger")
def test_a_file_of_one_gibibyte_passes_in_48_mebibytes(relay):
    with (relay.inbox / "big").open("wb") as file:
        for mebibyte in range(0, 1024, 31):
            file.seek(mebibyte << 20)
            file.write(os.urandom(4096))
        file.truncate(1 << 30)
    digest = digest_of(relay.inbox / "big")
    with relay.running() as host:
        wait_for((relay.outbox / "big").exists, 250)
        peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{host.pid}/status").read_text())[1])
    assert digest_of(relay.outbox / "big") == digest
    (relay.outbox / "big").unlink()
    assert peak <= 48 * 1024


def digest_of(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").digest()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_rolls_back_the_run_that_is_under_way(site, flag, number):
    end_delivery_with(site, step("TEST_GATE", While=flag))
    site.drop("a", "a")
    with site.running() as host:
        wait_for(lambda: times_reached(flag))
        host.send_signal(number)
        assert host.wait(60) == 0
    assert list(site.outbox.iterdir()) == [] and site.depth("TransferQ") == 1
    flag.unlink()
    site.run()
    assert site.delivered() == {"a": b"a"}


def test_one_host_has_a_home_however_deep_it_lies(tmp_path):
    home = Home(tmp_path / ("deep " * 30) / "home").relay()
    assert "no host" in home.refuse("status")
    with home.running():
        assert "already running" in home.refuse("run")
        home.do("status")
        [socket] = [path for path in (home.path / "var").iterdir() if path.is_socket()]
        assert socket.stat().st_mode & 0o077 == 0


def test_the_demo_shows_that_each_file_arrives_once():
    done = subprocess.run([sys.executable, PROJECT / "tools/demo.py", SLUICE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 lost, 0 repeated, 0 changed" in done.stdout


def test_a_staged_file_whose_folder_is_moved_away_is_not_taken_for_delivered(site, flag):
    end_delivery_with(site, step("TEST_GATE", While=flag))
    site.drop("a", "a")
    with site.running():
        wait_for(lambda: times_reached(flag))
        site.outbox.rename(site.path / "rotated")
        site.outbox.mkdir()
        flag.unlink()
        [entry] = wait_for(lambda: site.ask("errors", "list"))
    [staged] = (site.path / "rotated").iterdir()
    assert staged.name in entry["reason"] and staged.read_text() == "a"


def test_kept_files_are_not_sent_again_after_their_volume_was_away(relay):
    relay.edit("etc/sluice.xml", '<param name="Ready"', params(ConfirmationMode="KEEP") + '<param name="Ready"')
    relay.drop("a", "a")
    relay.run()
    relay.inbox.rename(relay.path / "away")
    relay.run()
    (relay.path / "away").replace(relay.inbox)
    relay.run()
    assert [run["flows"] for run in relay.ask("history", "a")] == ["PickUp", "Deliver"]
