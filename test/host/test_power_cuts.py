"""The power fails just before each sync in turn, and just after the end. What was not synced is lost."""
import errno
import fcntl
import itertools
import os
import shutil
import struct
import subprocess

import pytest
from harness import KILLED, Home, inject, queue
from host.backlogs import fill
from host.reader import FILES, Reader
from host.steps import ASSEMBLE, WRITE
from probes import install, probe, stamp_with, standing

EXT4_IOC_SHUTDOWN = 0x8004587D
# ext4 commits its journal when it likes, so new names may reach the disk without their files' contents, or not at all.
JOURNAL = {"names-kept": 1, "names-lost": 2}


class Disk:
    """An ext4 image. It is mounted without the courtesy of writing a file out when it is renamed onto another."""

    def __init__(self, folder, journal):
        self.image, self.path, self.journal = folder / "image", folder / "disk", journal
        self.path.mkdir()
        self.mounting = ["mount", "-o", "loop,noauto_da_alloc,commit=3600", self.image, self.path]

    def sync(self):
        subprocess.run(["sync", "--file-system", self.path], check=True)

    def cut_power(self):
        root = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.ioctl(root, EXT4_IOC_SHUTDOWN, struct.pack("I", self.journal))
        finally:
            os.close(root)
        subprocess.run(["umount", self.path], check=True)
        subprocess.run(self.mounting, check=True)

    def homes(self, prepare, *words, stdin=b"", **fault):
        """Each home in which the command was cut short, and whether it had said that it was done."""
        for turn in itertools.count():
            home, mark = Home(self.path / "home").relay(), self.image.with_name(f"reached-{turn}")
            home.do("queue", "list")
            prepared = prepare(home)
            self.sync()
            done = home.attempt(*words, stdin=stdin, env=inject(calls="sync", skip=turn, mark=mark, **fault))
            assert done.returncode in ((0, 1) if fault else (0, KILLED)), done.said
            self.cut_power()
            yield home, prepared, done.returncode == 0
            shutil.rmtree(home.path)
            if not mark.exists():
                assert done.returncode == 0 and turn > 1, done.said
                return


@pytest.fixture(params=JOURNAL)
def disk(request, tmp_path):
    disk = Disk(tmp_path, JOURNAL[request.param])
    if os.geteuid() != 0:
        pytest.skip("only root can mount the image whose power is cut")
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", disk.image, "128M"], check=True, capture_output=True)
    if (mounted := subprocess.run(disk.mounting, capture_output=True, text=True)).returncode:
        pytest.skip(f"no image can be mounted here, so no power can be cut: {mounted.stderr}")
    yield disk
    subprocess.run(["umount", disk.path], check=True)
    disk.image.unlink()


# A command that goes on after a failed sync must not say that it is done, unless it has synced after all.
at_a_sync_or_after_its_failure = pytest.mark.parametrize(
    "fault", [{}, {"errno": errno.EIO, "count": 1}], ids=["at-a-sync", "after-a-failed-sync"])


def test_a_cut_loses_just_what_was_not_synced(disk):
    (disk.path / "synced").write_text("kept")
    disk.sync()
    (disk.path / "cached").write_text("lost")
    disk.cut_power()
    left = {path.name: path.read_text() for path in disk.path.iterdir() if path.is_file()}
    assert left == {"synced": "kept", **({"cached": ""} if disk.journal == JOURNAL["names-kept"] else {})}


def test_files_small_and_large_arrive_whole_and_once(disk):
    for home, reader, done in disk.homes(Reader, "run", "--until-idle"):
        reader.collect()
        assert not done or len(reader.got) == len(FILES)
        reader.finish()


@pytest.mark.parametrize("before", [b"", b"earlier lines\n"], ids=["to-a-new-file", "to-an-old-file"])
def test_each_append_is_made_once_and_in_order(disk, before):
    def prepare(home):
        home.flow("Deliver", "relay/message", ASSEMBLE,
                  {**WRITE, "DestinationName": "all", "DestinationCreationMode": "APPEND"})
        if before:
            home.write(home.outbox / "all", before)
        for name, content in FILES.items():
            home.put("TransferQ", content, SourceName=name)

    for home, _, _ in disk.homes(prepare, "run", "--until-idle"):
        home.run()
        assert os.listdir(home.outbox) == ["all"] and home.delivered()["all"] == before + b"".join(FILES.values())


@at_a_sync_or_after_its_failure
def test_a_large_message_is_whole_or_absent_and_is_there_once_acknowledged(disk, fault):
    for home, _, done in disk.homes(lambda home: None, "queue", "put", "TransferQ", stdin=FILES["large"], **fault):
        bodies = [message["body"] for message in home.take_all("TransferQ")]
        assert bodies == [FILES["large"]] or (bodies == [] and not done)


@at_a_sync_or_after_its_failure
def test_a_configuration_is_the_old_or_the_new_and_the_new_once_acknowledged(disk, tmp_path, fault):
    def prepare(home):
        home.run()
        old = (home.path / "etc/sluice.xml").read_text()
        (tmp_path / "new.xml").write_text(old.replace("</sluice>", queue("Added") + "</sluice>"))
        return old

    for home, old, done in disk.homes(prepare, "config", "apply", tmp_path / "new.xml", **fault):
        Reader(home).finish()
        text = (home.path / "etc/sluice.xml").read_text()
        assert text == (tmp_path / "new.xml").read_text() or (text == old and not done)
        assert ("Added" in home.do("queue", "list")) == (text != old)


@at_a_sync_or_after_its_failure
@pytest.mark.parametrize("verb, old", [("install", None), ("update", ("1", "ACTIVE"))])
def test_a_plugin_is_the_old_or_the_new_and_the_new_once_acknowledged(disk, tmp_path, fault, verb, old):
    library = probe(tmp_path, "acme 2")
    for home, _, done in disk.homes(lambda home: old and install(home, "acme 1"), "plugin", verb, library, **fault):
        now = standing(home, "acme")
        assert now == ("2", "ACTIVE") or (now == old and not done)
        if not now:
            home.do("plugin", "install", library)
        stamp_with(home, "acme")
        home.drop("a", "x")
        home.run()
        assert home.delivered() == {"a": f"x acme-{now[0] if now else 2}".encode()}


@pytest.mark.parametrize("disk", ["names-kept"], indirect=True)
def test_a_store_that_is_shrinking_keeps_all_that_it_holds(disk):
    def prepare(home):
        home.configure(queue("Gone"), queue("Stays"))
        fill(home, "Gone", 60, 30_000)
        rows, bodies = fill(home, "Stays", 2, 30_000), fill(home, "Stays", 2, 100_000)
        home.do("queue", "drain", "Gone")
        home.do("queue", "remove", "Stays", home.ask("queue", "browse", "Stays")[2]["id"])
        return rows + bodies[100_000:]

    for home, stays, _ in disk.homes(prepare, "store", "tidy"):
        assert b"".join(message["body"] for message in home.take_all("Stays")) == stays
        assert not list(home.path.glob("var/damaged-*"))


STRUCTURED = """<Process Name="PickUp" Trigger="relay/file">
  <Read Format="jsonl"/>
  <ForEach>
    <Try>
      <WriteFile DestinationPath="datatrans/out" DestinationName="{{body.n}}" DestinationCreationMode="CREATE"/>
      <Batch Count="2" Every="1h" Join="lines">
        <WriteFile DestinationPath="datatrans/out" DestinationName="groups" DestinationCreationMode="APPEND"/>
      </Batch>
      <Map>return body.n * body.price</Map>
      <Catch><WriteFile DestinationPath="datatrans/out" DestinationName="bad" DestinationCreationMode="APPEND"/></Catch>
    </Try>
  </ForEach>
  <Confirm/>
</Process>"""


def test_each_record_takes_effect_once_through_for_each_try_and_batch(disk):
    lines = {number: f'{{"n":{number},"price":1}}' for number in (1, 3, 4, 5)} | {2: '{"n":2}'}

    def prepare(home):
        home.write("flows/PickUp.flow", STRUCTURED)
        home.drop("a", "\n".join(lines[number] for number in (1, 2, 3, 4)))
        home.drop("b", lines[5])

    for home, _, _ in disk.homes(prepare, "run", "--until-idle"):
        home.run()
        assert {file.name: file.read_text() for file in home.outbox.iterdir()} == {
            **{str(number): lines[number] for number in (1, 3, 4, 5)}, "bad": lines[2],
            "groups": "".join(lines[number] + "\n" for number in (1, 3, 4, 5))}
        assert os.listdir(home.inbox) == []
