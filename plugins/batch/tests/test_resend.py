"""Keep, and `sluice resend`."""
import pytest
from harness import Home, adapter, queue, step, visible_files, wait_for
from host.structured import say

KEEP = '<Keep For="1d"/>'
WRITE = '<WriteFile DestinationPath="datatrans/out"/>'


@pytest.fixture
def files(flows):
    flows.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "in", SourcePath="datatrans/in", Ready="RENAMED"))
    flows.main(KEEP, "<Read/>", WRITE, "<Confirm/>")
    return flows


def deliver(files, name, content):
    files.drop(name, content)
    files.run()


def kept(flows):
    return flows.ask("resend", "--list")


def test_a_file_is_run_again_as_it_came_by_the_flow_as_it_is_now(files):
    files.main("<Read/>", '<Map>return "changed"</Map>', KEEP, WRITE, "<Confirm/>")
    content = b"x" * 200_000
    deliver(files, "a.csv", content)
    files.main(KEEP, "<Read/>", WRITE, "<Confirm/>")
    files.do("resend", "a.*")
    files.run()
    assert files.delivered() == {"a.csv": content}
    assert len(kept(files)) == 1
    assert sorted(entry["outcome"] for entry in files.ask("history", "a.csv")) == ["done", "done", "resent"]


def test_only_the_flow_that_kept_it_runs_and_it_has_a_new_transaction(flows):
    flows.main(KEEP, "<Read/>", say("{{header.TransactionId}} {{header.ResendOf or '-'}} {{header.Till}}"))
    flows.write("flows/Other.flow", f'<Process Name="Other" Trigger="in">{say("other")}</Process>')
    assert flows.outcome(TransactionId="t1", Till="7") == ["t1 - 7", "other"]
    flows.do("resend", "t1")
    flows.run()
    [(new, *rest)] = map(str.split, flows.said())
    assert new != "t1" and rest == ["t1", "7"]


def test_several_matches_are_listed_and_none_is_run_unless_all_are_wanted(flows):
    flows.main(KEEP, "<Read/>", '<Put Queue="Said"/>')
    assert flows.outcome("a") + flows.outcome("b") == ["a", "b"]
    first, second = kept(flows)
    said = flows.refuse("resend", "--since", "1h")
    assert first["id"] in said and second["id"] in said and "none was resent" in said
    assert "no kept input matches" in flows.refuse("resend", "--until", "1h")
    assert "say which input" in flows.refuse("resend", status=2)
    flows.do("resend", "--since", second["time"])
    flows.do("resend", first["id"])
    flows.do("resend", "--flow", "main", "--all")
    flows.run()
    assert flows.said() == ["b", "a", "a", "b"]


def test_it_replaces_what_newer_input_has_delivered_only_if_that_is_asked_for(files):
    deliver(files, "prices.csv", "monday")
    deliver(files, "prices.csv", "tuesday")
    monday = kept(files)[0]["id"]
    files.do("resend", monday)
    files.refuse("run", "--until-idle")
    assert files.delivered() == {"prices.csv": b"tuesday"}
    assert "newer input has been delivered" in files.parked()[0]
    files.do("resend", monday, "--replace-newer")
    files.run()
    assert files.delivered() == {"prices.csv": b"monday"}


def test_confirm_does_not_touch_a_new_file_of_the_same_name(files):
    deliver(files, "a.csv", "old")
    files.edit("etc/sluice.xml", 'value="datatrans/in"', 'value="datatrans/elsewhere"')
    files.write("datatrans/elsewhere/.keep", "")
    files.drop("a.csv", "new")
    files.do("resend", "a.csv")
    files.run()
    assert visible_files(files.inbox) == {"a.csv": b"new"}


def test_unique_lets_it_pass_but_still_drops_duplicates_among_its_items(flows):
    flows.main(KEEP, '<Unique Key="fixed" For="1h"/><EachWord Words="a b a">',
               '<Unique Key="{{header.Text}}" For="1h"/>', say("{{header.Text}}"), "</EachWord>")
    assert flows.outcome(TransactionId="t1") == ["a", "b"]
    for _ in range(2):
        flows.do("resend", "t1")
        flows.run()
        assert flows.said() == ["a", "b"]
    assert flows.outcome(ResendOf="t1") == []


def test_a_group_can_be_kept_and_resent(flows):
    flows.main("<Read/>", f'<Batch Count="1">{KEEP}<Put Queue="Said"/></Batch>')
    assert flows.outcome("a") == ["a\n"]
    flows.do("resend", "--flow", "Main")
    flows.run()
    assert flows.said() == ["a\n"]


def test_a_file_that_came_in_segments_is_kept_whole(flows):
    inbox = adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "file", SourcePath="datatrans/in", Ready="RENAMED")
    flows.configure(inbox)
    flows.flow("Send", "file", step("XPDINTEG_FILE_READ_FILE_SYSTEM"),
               step("XPDINTEG_FILE_TO_MESSAGE_WRITE", JndiDestinationKey="In", MessageSegmentSize=1024),
               step("XPDINTEG_FILE_TRANSFER_CONFIRMATION"))
    flows.main("<Read/>", KEEP, WRITE)
    deliver(flows, "a.csv", b"x" * 3000)
    (flows.outbox / "a.csv").unlink()
    flows.do("resend", "a.csv")
    flows.run()
    assert flows.delivered() == {"a.csv": b"x" * 3000}


@pytest.mark.parametrize("limit, left", [('MaxCount="2"', [3, 4]), ('MaxSize="5"', [4]), ('MaxSize="3"', [3])])
def test_the_oldest_copies_go_at_a_limit(flows, limit, left):
    flows.main(f'<Keep For="1d" {limit}/>', say("done"))
    with flows.running():
        for size in (1, 2, 3, 4):
            flows.put("In", "x" * size)
        wait_for(lambda: flows.depth("Said") == 4 and [copy["size"] for copy in kept(flows)] == left)


def test_copies_go_at_their_age_also_if_the_flow_has_gone(flows):
    flows.main('<Keep For="1s"/>', say("done"))
    flows.outcome()
    assert "kept as" in flows.ask("history")[0]["detail"]
    flows.main(say("done"))
    wait_for(lambda: flows.run() is not None and kept(flows) == [])


def test_copies_give_way_when_the_disk_is_nearly_full(home, mounts):
    mounts.add(home.path / "var", "-t", "tmpfs", "-o", "size=100m", "tmpfs")
    home.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "in", SourcePath="datatrans/in", Ready="RENAMED"))
    home.write("flows/Main.flow", f'<Process Name="Main" Trigger="in"><Read/>{KEEP}{WRITE}<Confirm/></Process>')
    deliver(home, "a", "1")
    assert len(kept(home)) == 1
    home.write("var/ballast", bytes(82 << 20))
    deliver(home, "b", "2")
    assert (kept(home), home.delivered()) == ([], {"a": b"1", "b": b"2"})
    assert "not kept: the disk is nearly full" in home.ask("history", "b")[0]["detail"]


def test_a_backup_has_the_copies(files, tmp_path):
    deliver(files, "a.csv", b"x" * 200_000)
    files.do("backup", tmp_path / "backup.zip")
    restored = Home(tmp_path / "restored")
    (restored.path / "etc/sluice.xml").unlink()
    restored.do("restore", tmp_path / "backup.zip")
    restored.do("resend", "a.csv")
    restored.run()
    assert restored.delivered() == {"a.csv": b"x" * 200_000}


def test_a_trace_of_keep_works_and_the_limits_of_a_draft_cost_no_copies(flows):
    flows.configure(queue("Side"),
                    adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Side", "side", JndiDestinationKey="Side"))
    flows.main("<Read/>", KEEP)
    flows.write("flows/Side.flow", '<Process Name="Side" Trigger="side"><Keep For="1d" MaxCount="1"/></Process>')
    flows.write("draft.flow", '<Process Name="Main" Trigger="in"><Read/><Keep For="1d" MaxCount="1"/></Process>')
    with flows.running():
        for body in "abc":
            flows.put("In", body * 100)
        wait_for(lambda: flows.depth("In") == 0)
        assert "nothing was committed" in flows.do("trace", flows.path / "draft.flow", "-", "--act", "*", stdin="d")
        # The larger queue is pruned first, so once this one has been, the other has been looked at.
        for body in "ef":
            flows.put("Side", body)
        wait_for(lambda: flows.depth("Side") == 0 and len(flows.ask("resend", "--list", "--flow", "Side")) == 1)
    assert len(kept(flows)) == 4
