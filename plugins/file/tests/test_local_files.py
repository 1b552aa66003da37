import errno
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import transfer_conformance as conformance
from harness import KILLED, inject, queue, step, visible_files, wait_for
from transfer_conformance import ASSEMBLE, CONFIRM, ENQUEUE, READ, RECEIVE, crash, problems, reasons


class TestLocal(conformance.Folders, conformance.Target):
    pass


class TestLocalInAProcessOfItsOwn(conformance.Folders, conformance.Target):
    @pytest.fixture(autouse=True)
    def isolated(self, home):
        home.do("plugin", "isolate", "file")


def bodies(home):
    return [message["body"] for message in home.take_all("Collected")]


def collect_to_queue(home, site, **values):
    home.configure(queue("Collected"))
    site.collect(home, READ, ENQUEUE, CONFIRM, **values)


def killed_at_each(home, calls, path, prepare):
    """Yields after a kill before each matching system call in turn, and the run that recovers from it."""
    for skip in range(100):
        prepare(skip)
        ended = home.attempt("run", "--until-idle", env=inject(calls=calls, path=path, skip=skip))
        home.run()
        yield skip
        if ended.returncode != KILLED:
            assert ended.returncode == 0 and skip > 2
            return
    pytest.fail("the calls never end")


@pytest.fixture
def other_volume(tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert os.stat(folder).st_dev != tmp_path.stat().st_dev
        yield Path(folder)


def test_a_new_file_is_heard_of_without_waiting_for_a_poll(home, site):
    site.collect(home, interval=3_600_000, Subfolders=True)
    with home.running():
        for name in ("a", "b", "new/c", "new/d"):
            site.put(f"in/{name}", b"x")
            wait_for((home.outbox / name).exists)


def test_an_empty_file_goes_once_its_own_settle_time_has_passed(home, site):
    site.collect(home, Ready="SETTLED", EmptySettleTime=300)
    site.put("in/empty", b"")
    home.run()
    assert home.delivered() == {"empty": b""}


def test_a_file_that_is_open_for_writing_is_not_settled(home, site):
    site.collect(home, Ready="SETTLED")
    with open(site.root / "in/a", "wb", 0) as writer:
        writer.write(b"first,")
        home.run()
        assert home.delivered() == {}
        writer.write(b"second")
    home.run()
    assert home.delivered() == {"a": b"first,second"}


@pytest.mark.parametrize("mode", ["DELETE", "TRUNCATE"])
def test_a_writer_that_opens_the_file_after_it_was_read_loses_nothing(home, site, mode):
    collect_to_queue(home, site, ConfirmationMode=mode)
    site.put("in/a", b"v1")
    crash(home, "decided:1")
    with open(site.root / "in/a", "ab", 0) as writer:
        assert "open for writing" in home.refuse("run", "--until-idle")
        writer.write(b"+more")
    home.run()
    assert bodies(home) == [b"v1", b"v1+more"]


def test_a_replacement_of_the_same_size_and_time_survives(home, site):
    collect_to_queue(home, site)
    for content in (b"v1", b"v2"):
        (site.root / "in/a").unlink(missing_ok=True)
        (site.root / "in/a").write_bytes(content)
        os.utime(site.root / "in/a", (1e9, 1e9))
        crash(home, "decided:1") if content == b"v1" else home.run()
    assert bodies(home) == [b"v1", b"v2"]


def test_a_file_that_changes_under_its_hidden_name_comes_back_beside_a_newer_one(home, site):
    collect_to_queue(home, site)
    site.put("in/a.csv", b"v1")
    assert home.attempt("run", "--until-idle", env=inject(calls="sync", path="far/in")).returncode == KILLED
    (hidden,) = (site.root / "in").iterdir()
    hidden.write_bytes(b"v1+more")
    site.put("in/a.csv", b"v2")
    home.run()
    assert (sorted(bodies(home)), site.files()) == ([b"v1", b"v1+more", b"v2"], {})


@pytest.mark.parametrize("call", ["rename", "unlink"])
def test_a_source_that_cannot_be_removed_is_pending_and_is_not_sent_again(home, site, call):
    collect_to_queue(home, site)
    site.put("in/a", b"once")
    for _ in range(2):
        with home.running(env=inject(calls=call, path="far/in", errno=errno.EACCES)):
            wait_for(lambda: "remove " in problems(home))
    home.run()
    assert (bodies(home), site.files()) == ([b"once"], {})


def test_flows_that_all_confirm_a_file_settle_it_once(home, site):
    collect_to_queue(home, site, ConfirmationMode="ARCHIVE", ArchivePath="datatrans/far/old")
    home.flow("Second", "far/Far", READ, RECEIVE, CONFIRM)
    site.put("in/a", b"x")
    home.run()
    assert (bodies(home), home.delivered(), site.files()) == ([b"x"], {"a": b"x"}, {"old/a": b"x"})


def test_each_of_two_files_that_one_run_reads_is_confirmed(home, site):
    first, second = (step("XPDINTEG_FILE_READ_FILE_SYSTEM", **site.source(name)) for name in ("one", "two"))
    site.serve(home, first, RECEIVE, CONFIRM)
    home.flow("Second", "request", second, RECEIVE, CONFIRM)
    for folder in ("one", "two"):
        site.put(f"{folder}/a", b"x")
    home.put("Requests", "", SourceName="a")
    home.run()
    assert (home.delivered(), site.files()) == ({"a": b"xx"}, {})


def test_two_adapters_on_one_folder_send_a_file_once_and_archive_it_across_volumes(home, site, other_volume):
    (site.root / "alias").symlink_to("in")
    site.folder("in")
    for name, folder in (("One", "in"), ("Two", "alias")):
        site.collect(home, name=name, folder=folder, ConfirmationMode="ARCHIVE", ArchivePath=other_volume)

    def prepare(_):
        for path in (*other_volume.iterdir(), *home.outbox.iterdir()):
            path.unlink()
        (other_volume / "a.csv").write_bytes(b"older")
        site.put("in/a.csv", conformance.noise(600_000))

    for _ in killed_at_each(home, "write,sync,rename,unlink", other_volume, prepare):
        assert home.delivered() == {"a.csv": conformance.noise(600_000)}
        assert conformance.Site("", other_volume).files() == {"a.csv": b"older", "a-1.csv": conformance.noise(600_000)}
        assert site.files("in") == {}


def test_appends_are_exact_and_in_order_whichever_call_the_host_dies_at(home, site):
    site.send(home, DestinationName="log", DestinationCreationMode="APPEND")

    def prepare(_):
        site.put("out/log", b"tick,")
        for name, content in (("1", "tick,"), ("2", "tick,"), ("3", "end")):
            home.drop(name, content)

    for _ in killed_at_each(home, "write,sync,unlink", "far/out", prepare):
        assert site.files() == {"out/log": b"tick,tick,tick,end"}


@pytest.mark.parametrize("meanwhile, result", [(b"old,theirs,", b"old,theirs,ours"), (b"", b"ours"),
                                               (b"old,ou", b"old,ours"), (b"old,\0\0\0\0", b"old,ours"),
                                               (b"old,o\0", b"old,ours"), (b"old,\0u\0stheirs", b"old,ourstheirs"),
                                               (b"old,\0x", b"old,\0xours")])
def test_an_append_that_was_cut_short_follows_what_has_happened_to_the_file(home, site, meanwhile, result):
    site.send(home, DestinationName="log", DestinationCreationMode="APPEND")
    site.put("out/log", b"old,")
    home.drop("a", "ours")
    assert home.attempt("run", "--until-idle", env=inject(calls="write", path="out/log")).returncode == KILLED
    (site.root / "out/log").write_bytes(meanwhile)
    home.run()
    assert site.files() == {"out/log": result}


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("call, code", [("sync", errno.EIO), ("write", errno.ENOSPC)])
def test_a_target_that_cannot_be_made_durable_leaves_the_source_in_place(home, site, call, code, count):
    site.send(home)
    site.folder("out")
    files = {f"f{number}": b"x" for number in range(count)}
    for name, content in files.items():
        home.drop(name, content)
    home.refuse("run", "--until-idle", env=inject(calls=call, path="far/out", errno=code))
    assert (visible_files(home.inbox), site.files()) == (files, {})
    home.run()
    assert site.files("out") == files


def test_a_staged_file_is_not_taken_for_delivered_while_its_volume_is_away(home, site, other_volume):
    site.send(home)
    home.drop("a", "x")
    crash(home, "decided:1")
    (site.root / "out").rename(site.root / "away")
    (site.root / "out").symlink_to(other_volume)
    assert "not mounted" in home.refuse("run", "--until-idle")
    (site.root / "out").unlink()
    (site.root / "away").rename(site.root / "out")
    home.run()
    assert site.files() == {"out/a": b"x"}


def test_a_missing_folder_outside_the_roots_is_waited_for(home, site, tmp_path):
    site.send(home, DestinationPath=tmp_path / "mount")
    home.drop("a", "x")
    assert "outside the roots" in home.refuse("run", "--until-idle")
    (tmp_path / "mount").mkdir()
    home.run()
    assert visible_files(tmp_path / "mount") == {"a": b"x"}


def test_links_and_paths_in_a_message_do_not_lead_out(home, site, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_text("secret")
    (site.folder("out") / "folder").symlink_to(outside)
    (site.root / "out/file").symlink_to(outside / "secret")
    site.serve(home, ASSEMBLE, site.write(DestinationCreationMode="APPEND"))
    attempts = [{"DestinationName": "folder/a"}, {"DestinationName": "folder/new/a"}, {"DestinationName": "file"},
                {"DestinationName": "a", "DestinationPath": outside},
                {"DestinationName": "a", "DestinationPath": "datatrans/far/out/folder"}]
    for headers in attempts:
        home.put("Requests", "x", **headers)
    home.refuse("run", "--until-idle")
    home.flow("Serve", "request", conformance.step("XPDINTEG_FILE_READ_FILE_SYSTEM"), ENQUEUE)
    requests = [("datatrans/far/out", "file"), ("datatrans/far/out", "folder/secret"), (outside, "secret")]
    for path, name in requests:
        home.put("Requests", "", SourcePath=path, SourceName=name)
    home.refuse("run", "--until-idle")
    assert len(reasons(home)) == len(attempts) + len(requests)
    assert (conformance.Site("", outside).files(), bodies(home)) == ({"secret": b"secret"}, [])


def test_links_and_pipes_are_left_alone_and_reported_if_their_names_are_wanted(home, site):
    site.collect(home, meta_data="[a-z]+")
    os.mkfifo(site.root / "in/pipe")
    (site.root / "in/link").symlink_to(home.path / "etc/sluice.xml")
    (site.root / "in/UNWANTED").symlink_to("link")
    site.put("in/z", b"x")
    assert "2 names are links, pipes or devices" in home.refuse("run", "--until-idle")
    assert (home.delivered(), sorted(os.listdir(site.root / "in"))) == ({"z": b"x"}, ["UNWANTED", "link", "pipe"])


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO])
def test_an_entry_that_cannot_be_looked_at_is_reported_until_it_can(home, site, tmp_path, code):
    site.collect(home)
    for name in ("bad1", "bad2", "good"):
        site.put(f"in/{name}", b"x")
    (broken := tmp_path / "broken").touch()
    with home.running(inject(calls="look", path="in/bad", errno=code, during=broken)):
        wait_for(lambda: "2 files are listed but cannot be looked at" in problems(home) and "good" in home.delivered())
        broken.unlink()
        wait_for(lambda: len(home.delivered()) == 3 and home.status()["healthy"])


def test_an_unreadable_subfolder_is_reported_and_its_kept_files_are_not_forgotten(home, site, without):
    without("dac_override", "dac_read_search")
    site.collect(home, READ, {**RECEIVE, "DestinationName": "all"}, Subfolders=True)
    site.put("in/sub/a", b"a")
    home.run()
    (site.root / "in/sub").chmod(0)
    site.put("in/z", b"z")
    assert "1 subfolder cannot be read" in home.refuse("run", "--until-idle")
    (site.root / "in/sub").chmod(0o755)
    home.run()
    assert home.delivered() == {"all": b"az"}


@pytest.mark.parametrize("steps, left", [
    ([], {"in/a": b"x"}), ([CONFIRM], {}), ([{**CONFIRM, "When": "(SourceName=*)"}], {"in/a": b"x"}),
    ([{**CONFIRM, "ConfirmationMode": "KEEP"}], {"in/a": b"x"}),
    ([{**CONFIRM, "ConfirmationMode": "TRUNCATE"}], {"in/a": b""}),
    ([{**CONFIRM, "ConfirmationMode": "ARCHIVE", "ArchivePath": "datatrans/far/old"}], {"old/a": b"x"})])
def test_a_source_that_fails_goes_only_where_its_flow_would_have_put_it(home, site, steps, left):
    site.collect(home, READ, {**RECEIVE, "DestinationName": ".."}, *steps)
    site.put("in/a", b"x")
    for _ in range(2):
        home.attempt("run", "--until-idle")
    assert (site.files(), len(reasons(home))) == (left, 1)


@pytest.mark.parametrize("call, result", [("write", [b"old,", b"ours"]), ("sync", [b"old,ours", None])])
def test_an_append_is_not_repeated_if_a_reader_takes_the_file_after_a_crash(home, site, call, result):
    site.send(home, DestinationName="log", DestinationCreationMode="APPEND")
    site.put("out/log", b"old,")
    home.drop("a", "ours")
    assert home.attempt("run", "--until-idle", env=inject(calls=call, path="out/log")).returncode == KILLED
    taken = (site.root / "out/log").read_bytes()
    (site.root / "out/log").unlink()
    home.run()
    left = site.files()
    assert ([taken, left.pop("out/log", None)], left) == (result, {})


def test_the_rest_of_an_append_follows_the_part_that_a_reader_has_taken(home, site):
    site.send(home, DestinationName="log", DestinationCreationMode="APPEND")

    def prepare(_):
        site.put("out/log", b"old,")
        home.drop("a", "ours")
        assert home.attempt("run", "--until-idle", env=inject(calls="write", path="out/log")).returncode == KILLED
        (site.root / "out/log").write_bytes(b"old,ou")
        (site.root / "out/log").unlink()

    for _ in killed_at_each(home, "write,unlink", "far/out", prepare):
        assert site.files() == {"out/log": b"rs"}


def test_a_staged_file_that_cannot_be_removed_at_once_does_not_wait_for_the_next_start(home, site):
    site.send(home, {**RECEIVE, "DestinationName": ".."})
    home.drop("a", "x")
    with home.running(inject(calls="unlink", path="far/out", errno=errno.EIO, count=1)):
        wait_for(lambda: reasons(home) and not site.files())


@pytest.mark.parametrize("move", [{**RECEIVE, "DestinationPath": "datatrans/far/alias"},
                                  {**CONFIRM, "ConfirmationMode": "ARCHIVE", "ArchivePath": "datatrans/far/alias"}])
def test_a_move_onto_the_source_itself_is_refused(home, site, move):
    site.collect(home, READ, move, CONFIRM, ConfirmationMode="KEEP")
    (site.root / "alias").symlink_to("in")
    site.put("in/a", b"x")
    home.refuse("run", "--until-idle")
    assert (len(reasons(home)), site.files("in")) == (1, {"a": b"x"})


def test_a_watched_folder_that_is_removed_is_made_and_watched_again(home, site):
    site.collect(home, interval=3_600_000)
    with home.running():
        site.put("in/a", b"x")
        wait_for(lambda: home.delivered() and not os.listdir(site.root / "in"))
        shutil.rmtree(site.root / "in")
        wait_for((site.root / "in").is_dir)
        site.put("in/b", b"y")
        wait_for((home.outbox / "b").exists)
