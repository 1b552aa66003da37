"""A run that writes to an outside database does all of its work once, or none of it."""
import errno

import pytest
from harness import KILLED, crash_at, inject, step, wait_for
from host.steps import CONFIRM, ENQUEUE, READ, WRITE, end_pick_up_with, say

FILES = {"a": b"a", "b": b"b" * 200_000}


@pytest.fixture
def ledger(site, tmp_path):
    folder = tmp_path / "ledger"
    folder.mkdir()
    copy = {**WRITE, "DestinationPath": "datatrans/copies", "DestinationCreationMode": "CREATE"}
    site.flow("PickUp", "relay/file", READ, copy, CONFIRM)
    site.flow("Send", "relay/file", READ, ENQUEUE, step("TEST_BOOK", Ledger=folder), step("TEST_COUNT"), say())
    for name, content in FILES.items():
        site.drop(name, content)
    return folder


def rows(ledger):
    return [row for path in sorted(ledger.glob("rows-*")) for row in path.read_text().split()]


def check_done_once(site, ledger):
    site.run()
    assert rows(ledger) == ["a", "b"] and site.delivered() == FILES
    assert [message["headers"]["Count"] for message in site.take_all("Said")] == ["1", "2"]
    assert sorted(path.name for path in (site.path / "datatrans/copies").iterdir()) == ["a", "b"]
    assert list(site.inbox.iterdir()) == site.ask("doubt", "list") == []


@pytest.mark.parametrize("points", [
    ["prepared"], ["recorded"], ["committed outside"], ["decided"],
    ["recorded", "resolved"], ["committed outside", "resolved"], ["committed outside", "completed"],
])
def test_it_is_done_once_wherever_the_host_dies(site, ledger, points):
    for point in points:
        assert site.attempt("run", "--until-idle", env=crash_at(point)).returncode == KILLED
    check_done_once(site, ledger)


def test_a_lost_reply_is_not_taken_for_a_refusal(site, ledger):
    (ledger / "lose-reply").touch()
    check_done_once(site, ledger)


def test_the_runs_of_a_batch_that_did_not_commit_are_not_counted(site, ledger):
    (ledger / "refuse").touch()
    with site.running():
        wait_for(lambda: "no reply came" in site.log())
        (ledger / "refuse").unlink()
        wait_for(lambda: site.delivered() == FILES)
        assert [flow["runs"] for flow in site.ask("stats")["flows"] if flow["name"] == "Send"] == [len(FILES)]


def test_a_refused_commit_leaves_the_input_in_place(site, ledger):
    (ledger / "refuse").touch()
    site.refuse("run", "--until-idle")
    assert site.delivered() == {} and site.ask("doubt", "list") == []
    (ledger / "refuse").unlink()
    check_done_once(site, ledger)


@pytest.mark.parametrize("fault", ["refuse", "lose-reply"])
@pytest.mark.parametrize("restart", [False, True])
def test_the_source_waits_while_its_batch_is_in_doubt(site, ledger, fault, restart):
    for name in (fault, "down"):
        (ledger / name).touch()
    if restart:
        site.refuse("run", "--until-idle")
    with site.running():
        wait_for(lambda: "doubt list" in "".join(site.status()["problems"]))
        assert site.ask("doubt", "list")[0]["inputs"][0] == "a" and site.depth("Said") == 0
        for name in (fault, "down"):
            (ledger / name).unlink()
        wait_for(lambda: site.delivered() == FILES)
    check_done_once(site, ledger)


@pytest.mark.parametrize("point, answer", [("recorded", "--rolled-back"), ("committed outside", "--committed")])
def test_an_operator_settles_a_doubt_that_the_database_cannot(site, ledger, point, answer):
    (ledger / "down").touch()
    site.attempt("run", "--until-idle", env=crash_at(point))
    site.do("doubt", "settle", site.ask("doubt", "list")[0]["id"], answer)
    check_done_once(site, ledger)


@pytest.mark.parametrize("skip", range(3, 16))
def test_it_is_done_once_whichever_sync_of_the_store_fails(site, ledger, skip):
    site.attempt("run", "--until-idle", env=inject(calls="sync", path="sluice.db", errno=errno.EIO, skip=skip, count=2))
    check_done_once(site, ledger)


def test_runs_for_two_databases_take_turns_and_one_run_for_both_is_refused(site, ledger, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    site.drop("c", "c")
    site.drop("d", "d")
    (site.path / "flows/Send.flow").unlink()
    end_pick_up_with(site, step("TEST_BOOK", Ledger=ledger, When="(!(SourceName=b))"),
                     step("TEST_BOOK", Ledger=other, When="(|(SourceName=b)(SourceName=d))"))
    site.refuse("run", "--until-idle")
    assert (rows(ledger), rows(other)) == (["a", "c"], ["b"])
    [entry] = site.ask("errors", "list")
    assert entry["name"] == "d" and "one database" in entry["reason"]
