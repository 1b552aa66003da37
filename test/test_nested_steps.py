"""What shows, masks or edits flows must know steps that are short, nested and without a name."""
import zipfile

import pytest
from harness import wait_for
from host.structured import fail, say

FTP = "XPDINTEG_FILE_WRITE_TO_FTP"


def upload(server, password, more=""):
    return f'<{FTP} FtpServer="{server}" FtpUser="u" FtpPassword="{password}" DestinationPath="in"{more}/>'


def test_history_statistics_and_flow_show_have_each_step_at_its_depth(flows):
    flows.main('<EachWord Words="a b c">', '<Call Flow="Part"/>', "</EachWord>", "<Show>one\ntwo</Show>")
    flows.callable("Part", "<Try>", fail(When="(Text=b)"), f"<Catch>{say()}</Catch>", "</Try>")
    with flows.running():
        flows.put("In", "")
        [run] = wait_for(lambda: [one for one in flows.ask("history") if one["flows"] == "Main"])
        stats = wait_for(lambda: [one for one in flows.ask("stats")["flows"] if one["name"] == "Part" and one["runs"]])
        assert "\n    TEST_FAIL " in flows.do("stats", "--steps")
    assert [(step["flow"], step["step"], step["depth"], step["runs"], step["failures"]) for step in run["steps"]] == [
        ("Main", "EachWord", 0, 1, 0), ("Main", "Call", 1, 3, 0), ("Part", "Try", 2, 3, 0),
        ("Part", "TEST_FAIL", 3, 1, 1), ("Part", "Catch", 3, 1, 0), ("Part", "TEST_SAY", 4, 1, 0),
        ("Main", "Show", 0, 1, 0)]
    assert [(step["depth"], step["runs"]) for step in stats[0]["steps"]] == [(0, 3), (1, 1), (1, 1), (2, 1)]
    assert "\n      Call (calls Part): " in flows.do("history", "--steps")
    shown = flows.do("flow", "show", "Main")
    assert "    Call\n      Flow = Part\n  Show\n    | one\n    | two\nsteps of Part:\n  Try\n" in shown
    assert flows.ask("plugin", "show", "trouble")["flows"] == ["Main", "Part"]


def edited(flows, steps, change):
    flows.main("<Read/>", *steps)
    draft = flows.do("draft", "open", "flows/Main.flow")
    assert "CANARY" not in draft
    return flows.attempt("draft", "save", "flows/Main.flow", "-", stdin=change(draft))


def test_steps_without_names_keep_their_own_secrets_when_they_are_moved(flows):
    first, second = upload("one", "********"), upload("two", "********")
    done = edited(flows, ["<Try>", upload("one", "CANARY-1"), "<Catch>", upload("two", "CANARY-2"), "</Catch></Try>"],
                  lambda draft: draft.replace(first, "@").replace(second, first).replace("@", second))
    assert done.returncode == 0, done.said
    saved = (flows.path / "flows/Main.flow").read_text()
    assert saved.index(upload("two", "CANARY-2")) < saved.index(upload("one", "CANARY-1"))


@pytest.mark.parametrize("name", ["", ' Name="Send"'])
def test_the_only_step_of_its_kind_or_one_with_a_name_keeps_its_secret_through_an_edit(flows, name):
    moved = upload("one", "********", name + ' DestinationName="b"')
    edited(flows, [upload("one", "CANARY", name)],
           lambda draft: draft.replace(upload("one", "********", name), f'<Repeat Name="R">{moved}</Repeat>'))
    assert moved.replace("********", "CANARY") in (flows.path / "flows/Main.flow").read_text()


@pytest.mark.parametrize("steps, old, new", [
    ([upload("one", "CANARY")], "<Read/>", "<Read/>" + upload("two", "********")),
    ([upload("one", "CANARY")], FTP, "XPDINTEG_BROWSE_FTP_DIRECTORY"),
    ([upload("one", "CANARY-1"), upload("two", "CANARY-2")], '"two"', '"three"'),
    ([upload("one", "CANARY-1"), upload("one", "CANARY-2")], "<Read/>", "<Read />"),
    (['<Repeat Name="R">', upload("one", "CANARY"), "</Repeat>"], "</R", upload("two", "********") + "</R"),
])
def test_a_mask_is_not_restored_into_what_may_be_another_step(flows, steps, old, new):
    done = edited(flows, steps, lambda draft: draft.replace(old, new))
    assert done.returncode == 1 and "FtpPassword is masked" in done.said and "CANARY" not in done.said


def test_a_nested_secret_is_neither_shown_nor_archived_and_a_text_brings_in_none(flows, monkeypatch):
    monkeypatch.setenv("WORD", "CANARY-2")
    flows.main("<Show>${env:WORD} {{1}}</Show>")
    assert flows.outcome() == ["${env:WORD} 1"]
    flows.main("<Read/>", f"<Repeat>{upload('one', 'CANARY-1')}<Show>https://u:CANARY-3@h/ CANARY-1</Show></Repeat>")
    assert "CANARY" not in flows.do("flow", "show", "Main") + flows.do("flow", "show", "Main", "--json")
    with zipfile.ZipFile(flows.ask("support")["file"]) as archive:
        assert b"FtpPassword" in archive.read("flows/Main.flow")
        assert [name for name in archive.namelist() if b"CANARY" in archive.read(name)] == []
