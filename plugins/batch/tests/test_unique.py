"""Unique, Stop and Fail."""
import contextlib
import sqlite3

import pytest
from harness import adapter, crash_at, visible_files, wait_for
from host.structured import fail, say

UNIQUE = '<Unique Key="{{header.Id}}" For="1h"/>'
READ = '<XPDintegActivity Name="Read" ActivityName="XPDINTEG_FILE_READ_FILE_SYSTEM"/>'
CONFIRM = '<XPDintegActivity Name="Confirm" ActivityName="XPDINTEG_FILE_TRANSFER_CONFIRMATION" {}/>'


def said_for(flows, *ids):
    for one in ids:
        flows.put("In", "", Id=one)
    flows.attempt("run", "--until-idle")
    return flows.said()


def details(flows):
    return [entry["detail"] for entry in flows.ask("history")]


def test_a_key_passes_once_also_across_restarts_and_the_history_says_so(flows):
    flows.main(UNIQUE, say("{{header.Id}}"))
    assert said_for(flows, "a", "b", "a") == ["a", "b"]
    assert said_for(flows, "b", "c", "A") == ["c", "A"]
    assert sum('duplicate: the key "a" was seen at 2' in detail for detail in details(flows)) == 1
    assert flows.depth("In") == 0


def test_long_keys_that_differ_only_at_their_end_are_told_apart(flows):
    flows.main('<Unique Key="{{(\'x\'):rep(100000)}}{{header.Id}}" For="1h"/>', say("{{header.Id}}"))
    assert said_for(flows, "a", "b", "a") == ["a", "b"]


def test_the_key_of_a_run_that_failed_is_not_seen(flows, tmp_path):
    flows.main(UNIQUE, fail(), say("{{header.Id}}"))
    assert said_for(flows, "a") == []
    (tmp_path / "flag").unlink()
    flows.do("errors", "retry", "1")
    assert said_for(flows, "a") == ["a"]


def test_a_try_undoes_the_key(flows):
    flows.main("<Try>", UNIQUE, fail(), "<Catch>", say("caught"), "</Catch></Try>")
    assert said_for(flows, "a", "a") == ["caught", "caught"]


def test_a_step_that_is_added_before_it_makes_it_forget_nothing(flows):
    flows.main(UNIQUE, say("{{header.Id}}"))
    assert said_for(flows, "a") == ["a"]
    flows.main('<Unique Key="{{header.TransactionId}}" For="1h"/>', UNIQUE, say("{{header.Id}}"))
    assert said_for(flows, "a", "b") == ["b"]


def test_two_steps_share_keys_only_by_a_scope(flows):
    flows.main(UNIQUE, UNIQUE, say("{{header.Id}}"))
    assert said_for(flows, "a") == ["a"]
    flows.main('<Unique Key="{{header.Id}}" For="1h" Scope="orders"/>', say("{{header.Id}}"))
    assert said_for(flows, "b") == ["b"]
    flows.edit("flows/Main.flow", 'Name="Main"', 'Name="Renamed"')
    flows.edit("flows/Main.flow", '{{header.Id}}" For', '{{ header.Id }}" For')
    assert said_for(flows, "b", "c") == ["c"]


def test_expired_keys_pass_again_and_leave_the_store(flows):
    def stored():
        with contextlib.closing(sqlite3.connect(f"file:{flows.path}/var/sluice.db?mode=ro", uri=True)) as store:
            return store.execute("SELECT count(*) FROM state WHERE key LIKE 'batch/%'").fetchone()[0]

    def is_forgotten():
        flows.run()
        return stored() == 0

    flows.main('<Unique Key="{{header.Id}}" For="200ms"/>', say("{{header.Id}}"))
    assert said_for(flows, "a", "b") == ["a", "b"]
    wait_for(is_forgotten)
    assert said_for(flows, "a") == ["a"]


def test_several_consumers_pass_each_key_once(flows):
    flows.edit("etc/sluice.xml", "<queue-name>In</queue-name>",
               "<queue-name>In</queue-name><mode>continuous</mode><consumers>4</consumers>")
    flows.main(UNIQUE, say("{{header.Id}}"))
    assert sorted(said_for(flows, *"aaaabbbbabab")) == ["a", "b"]


@pytest.mark.parametrize("point", ["ran:1", "prepared:1", "decided:1"])
def test_a_crash_neither_loses_nor_repeats(flows, point):
    flows.main(UNIQUE, say("{{header.Id}}"))
    for one in "aab":
        flows.put("In", "", Id=one)
    assert flows.attempt("run", "--until-idle", env=crash_at(point)).returncode < 0
    assert said_for(flows) == ["a", "b"]


@pytest.mark.parametrize("ending", ['<Unique Key="{{header.Text}}" For="1h"/>', '<Stop When="(Text=again)"/>'])
def test_within_items_only_the_item_ends(flows, ending):
    words = "a b a c" if "Unique" in ending else "a b again c"
    flows.main(f'<EachWord Words="{words}">', ending, say("{{header.Text}}"), "</EachWord>", say("end"))
    assert flows.outcome() == ["a", "b", "c", "end"]


@pytest.mark.parametrize("ending, archived", [('<Unique Key="fixed" For="1h"/>', "duplicate"), ("<Stop/>", "stopped")])
def test_a_file_that_ends_early_is_confirmed_as_the_flow_would_have(flows, ending, archived):
    flows.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "in", SourcePath="datatrans/in", Ready="RENAMED"))
    flows.main(READ, ending, CONFIRM.format('ConfirmationMode="ARCHIVE" ArchivePath="datatrans/done"'))
    flows.drop("a.csv", "1")
    flows.drop("b.csv", "2")
    flows.run()
    assert visible_files(flows.inbox) == {}
    assert sorted(visible_files(flows.path / "datatrans/done").values()) == [b"1", b"2"]
    assert any(archived in detail for detail in details(flows))


def test_a_file_that_its_flow_would_have_left_stays_and_is_not_run_again(flows):
    flows.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "in", SourcePath="datatrans/in", Ready="RENAMED"))
    flows.main(READ, '<Stop Reason="not for us"/>')
    flows.drop("a.csv", "1")
    flows.run()
    flows.run()
    assert visible_files(flows.inbox) == {"a.csv": b"1"}
    assert details(flows) == ["stopped: not for us; the file stays where it is"]


def test_fail_parks_with_its_reason_or_with_what_was_caught(flows):
    flows.main(say("undone"), '<Try><Fail Reason="no {{header.Id}}"/><Catch><Fail/></Catch></Try>')
    assert said_for(flows, "stock") == []
    [reason] = flows.parked()
    assert reason.endswith("flows/Main.flow:3: no stock")


def test_an_empty_key_is_invalid(flows):
    flows.main(UNIQUE, say("passed"))
    assert said_for(flows, " ") == []
    assert "is empty" in flows.parked()[0]


@pytest.mark.parametrize("step, fault", [
    ('<Unique Key="body.id" For="1h"/>', 'write "{{body.id}}"'),
    ('<Unique Key="{{body.id}}"/>', "For"),
    ('<Unique Key="{{body.id}}" For="0"/>', "For must be a time"),
])
def test_check_finds_slips(flows, step, fault):
    flows.main(step)
    assert fault in flows.refuse("check")
