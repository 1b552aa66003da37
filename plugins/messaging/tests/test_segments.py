import contextlib
import filecmp
import hashlib
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from harness import SANITIZED, step, visible_files, wait_for
from wall_clock import DAY, WallClock

MIB = 1 << 20
PARTS = [b"one ", b"two ", b"three ", b"four"]
WHOLE = b"".join(PARTS)


def write(folder="datatrans/out"):
    # Appending shows a file that is written twice.
    return step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", DestinationPath=folder, DestinationCreationMode="APPEND")


def receiver(site, **values):
    site.flow("Receive", "in", step("XPDINTEG_MESSAGE_TO_FILE", **values), write())


def put(site, *indexes, name="a", parts=PARTS, body=None, **changed):
    whole = b"".join(parts)
    headers = {"DestinationName": name, "FileId": name, "SegmentCount": len(parts), "FileSize": len(whole)}
    headers["Checksum"] = hashlib.sha256(whole).hexdigest()
    for index in indexes:
        site.put("In", body or parts[index - 1], **{**headers, "SegmentIndex": index, **changed})


def test_only_a_file_above_the_segment_size_is_split(site):
    site.send_files("Out", MessageSegmentSize=4)
    site.drop("a", b"0123")
    site.run()
    [whole] = site.take_all("Out")
    assert whole["body"] == b"0123" and "SegmentCount" not in whole["headers"]
    site.drop("b", b"012345678")
    site.run()
    segments = site.take_all("Out")
    assert [(int(one["headers"].pop("SegmentIndex")), one["body"]) for one in segments] == [
        (1, b"0123"),
        (2, b"4567"),
        (3, b"8"),
    ]
    headers = segments[0]["headers"]
    assert all(one["headers"] == headers for one in segments)
    assert (headers["DestinationName"], int(headers["SegmentCount"]), int(headers["FileSize"])) == ("b", 3, 9)
    assert headers["Checksum"] == hashlib.sha256(b"012345678").hexdigest()


def test_a_file_that_was_joined_keeps_the_turn_of_its_segments_through_a_retry(site):
    join = step("XPDINTEG_MESSAGE_TO_FILE")
    deliver = step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", DestinationPath="datatrans/out")
    site.flow("Receive", "in", join, {**deliver, "NameTemplate": "<Missing>", "When": "(Day=Monday)"}, deliver)
    put(site, 1, 2, 3, 4, Day="Monday")
    site.put("In", "Tuesday", DestinationName="a")
    site.refuse("run", "--until-idle")
    site.flow("Receive", "in", join, deliver)
    site.do("errors", "retry", "--all")
    assert "newer input has been delivered" in site.refuse("run", "--until-idle")
    assert site.delivered() == {"a": b"Tuesday"}
    site.do("errors", "retry", "--all", "--replace-newer")
    site.run()
    assert site.delivered() == {"a": WHOLE}


def test_too_many_segments_are_refused(site):
    site.send_files("Out", MessageSegmentSize=1)
    site.drop("a", b"x" * 100_001)
    site.refuse("run", "--until-idle")
    assert "the limit is 100000" in site.ask("errors", "list")[0]["reason"]


@pytest.mark.parametrize("mode", ["ordered", "sequential", "continuous"])
def test_segments_come_in_any_order_repeated_interleaved_and_across_restarts(site, mode):
    site.set_queue("In", "mode", mode)
    receiver(site)
    put(site, 4, 2)
    put(site, 2, name="b", parts=[b"x", b"y"])
    put(site, 2)
    site.put("In", "not held up", DestinationName="c")
    site.run()
    assert site.delivered() == {"c": b"not held up"}
    put(site, 1, 4, 3, 3)
    put(site, 1, name="b", parts=[b"x", b"y"])
    site.run()
    put(site, 1, 2, 3, 4)
    site.run()
    assert site.delivered() == {"a": WHOLE, "b": b"xy", "c": b"not held up"}
    assert site.ask("errors", "list") == [] and site.depth("In") == 0


def test_two_flows_each_get_the_whole_file(site):
    receiver(site)
    site.flow("Second", "in", step("XPDINTEG_MESSAGE_TO_FILE"), write("datatrans/copy"))
    put(site, 2, 1, 4, 3)
    site.run()
    assert site.delivered() == visible_files(site.path / "datatrans/copy") == {"a": WHOLE}


def test_two_sites_may_use_the_same_file_id(site):
    receiver(site)
    for index in (1, 2):
        put(site, index, name="north", parts=[b"n", b"o"], FileId="1", LocationId="north")
        put(site, index, name="south", parts=[b"s", b"o"], FileId="1", LocationId="south")
    site.run()
    assert site.delivered() == {"north": b"no", "south": b"so"}


def test_a_damaged_file_is_parked_whole_and_can_be_sent_again(site):
    receiver(site)
    put(site, 1, body=b"ONE ")
    put(site, 2, 3, 4)
    site.refuse("run", "--until-idle")
    [error] = site.ask("errors", "list")
    assert "Checksum" in error["reason"] and site.delivered() == {}
    put(site, 1, 2, 3, 4)
    site.run()
    assert site.delivered() == {"a": WHOLE}


def test_an_incomplete_file_is_parked_as_one_entry_and_completed_after_a_retry(site):
    receiver(site, SegmentTimeout="200ms")
    put(site, 4, 1, 2)
    with site.running():
        [error] = wait_for(lambda: site.ask("errors", "list"))
    assert "1 of 4 segments" in error["reason"] and "is 3" in error["reason"] and error["name"] == "a"
    assert site.delivered() == {}
    receiver(site)
    put(site, 3)
    site.do("errors", "retry", error["id"])
    site.run()
    assert site.delivered() == {"a": WHOLE}


def test_a_clock_that_leaps_ahead_ends_no_wait_for_segments(site):
    receiver(site)
    clock = WallClock(site)
    put(site, 1, 2)
    site.run()
    clock.shift(20 * DAY)
    site.run(env=clock.env)
    put(site, 3, 4)
    site.run()
    assert site.delivered() == {"a": WHOLE}


def test_files_that_an_earlier_release_began_are_completed_or_given_up(site):
    receiver(site)
    put(site, 1, 2, 3)
    site.run()
    receiver(site, SegmentTimeout="5s")
    put(site, 1, name="b")
    site.attempt("run", "--until-idle")
    # Format 1 has the state of each file, and no schedule.
    with contextlib.closing(sqlite3.connect(site.path / "var/sluice.db")) as store, store:
        assert store.execute("DELETE FROM state WHERE key GLOB 'messaging/[is]*'").rowcount > 0
    put(site, 4)
    with site.running():
        assert wait_for(lambda: site.ask("errors", "list"))[0]["name"] == "b"
        assert wait_for(site.delivered) == {"a": WHOLE}


def test_the_time_limit_holds_across_a_restart(site):
    receiver(site, SegmentTimeout="2s")
    put(site, 1)
    site.attempt("run", "--until-idle")
    with site.running():
        assert "3 of 4 segments" in wait_for(lambda: site.ask("errors", "list"))[0]["reason"]


@pytest.mark.parametrize(
    "name, value",
    [
        ("SegmentIndex", "0"),
        ("SegmentIndex", "5"),
        ("SegmentCount", "99999999999"),
        ("FileSize", "-1"),
        ("Checksum", "abc"),
        ("FileId", ""),
        ("FileId", "x" * 201),
        ("SegmentRanges", "1-4:4"),
        ("SegmentRanges", "1-99999999999:0"),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_segment_header_is_invalid_and_named(site, name, value):
    receiver(site)
    put(site, 1, **{name: value})
    site.refuse("run", "--until-idle")
    assert f"header {name}" in site.ask("errors", "list")[0]["reason"]


def test_a_segment_that_contradicts_the_others_is_refused_alone(site):
    receiver(site)
    put(site, 1)
    put(site, 2, SegmentCount=2)
    put(site, 2, 3, 4)
    site.refuse("run", "--until-idle")
    assert site.delivered() == {"a": WHOLE}
    assert len(site.ask("errors", "list")) == 1


def test_two_gibibytes_go_through_in_little_memory_and_never_appear_in_part(site):
    source, count = site.path / "source", 2048
    with source.open("wb") as file:
        for number in range(count):
            os.pwrite(file.fileno(), b"%8d" % number, (number + 1) * MIB - 8)
    os.link(source, site.inbox / "big")
    site.send_files("In", MessageSegmentSize=MIB)
    site.flow("Receive", "in", step("XPDINTEG_MESSAGE_TO_FILE"), {**write(), "DestinationCreationMode": "CREATE"})
    site.do("flow", "pause", "Receive")
    try:
        with site.running() as host:
            wait_for(lambda: site.depth("In") == count, 200)
            withheld = site.ask("queue", "get", "In")
            site.do("flow", "resume", "Receive")
            wait_for(lambda: site.depth("In") == 0, 200)
            assert list(site.outbox.iterdir()) == []
            site.put("In", bytes(MIB - 8) + b"%8d" % 0, **withheld["headers"])
            wait_for((site.outbox / "big").exists, 200)
            peak_kib = int(Path(f"/proc/{host.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        assert filecmp.cmp(source, site.outbox / "big", shallow=False)
        assert SANITIZED or peak_kib < 128 * 1024
    finally:
        shutil.rmtree(site.path)
