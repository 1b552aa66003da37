import subprocess

import pytest
from databases import on
from harness import SLUICE, wait_for

pytestmark = on("sqlite")

API = "SELECT id FROM vendor WHERE id > :Vendor_ID AND 'a@b' > '' ORDER BY id@sql://Default"
ADD = f"add Vendors Created\n{API}\nVendor_ID\nResult\nID\n44\n\n\n"
ADD_MANUAL = "add Customers All\nSELECT 1 AS id@sql://Default\n.\n.\n.\n.\nyes\n"


def test_the_dialogue_has_its_prompts_and_defaults(publisher):
    said = publisher.do("pubmgr", stdin=ADD + ADD_MANUAL + "change vendors created\n\n\n.\n\n20\n\n1\n"
                        "LIST\nshow Vendors Created\nhelp\nquit\nnever read\n")
    for line in (f"Polled API (method@impl): {API}", "Input key argument: Vendor_ID", "Output key argument: Result",
                 "Output key field: ID", "Most recent key value: 44", "Manually triggered (yes/no) [no]: ",
                 "Interval (minutes) [5]: ", f"Implementation [{API}]: ", "Output key argument [Result]: .",
                 "Most recent key value [44]: 20", "Customers  All      Manual", "Vendors    Created  1 minute",
                 "Update interval: 1 minute", "Time of last check: never", "Most recent key value: 20"):
        assert line in said.splitlines()
    assert "replace FILE" in said and publisher.event()["output_key"] == ""


def test_a_recorded_script_plays_back_into_another_profile(publisher, tmp_path):
    script = tmp_path / "script"
    publisher.do("pubmgr", "-r", script, stdin=ADD + ADD_MANUAL + "quit\n")
    script.write_bytes(b"\xef\xbb\xbf# saved on Windows\r\n" + script.read_bytes().replace(b"\n", b"\r\n"))
    publisher.do("pubmgr", "-p", script, "copy")
    assert publisher.do("pubmgr", "copy", "export", "-") == publisher.do("pubmgr", "export", "-")
    assert len(publisher.ask("pubmgr", "copy", "list")) == 2
    assert "exists already" in publisher.refuse("pubmgr", "-p", script, "copy")


def test_export_import_and_replace_carry_definitions_and_keys(publisher, db, tmp_path):
    file = tmp_path / "my events.xml"
    publisher.define(API.replace(" AND", ' /* <"é">\n */ AND'), input_key="Vendor_ID", key_field="id", key=0,
                     look_back=5)
    db("INSERT INTO vendor (id) VALUES (1)")
    assert publisher.published() == [[1]]
    before = {**publisher.event(), "last_check": None}
    publisher.do("pubmgr", stdin=f'export "{file}"\n' + ADD_MANUAL + "change Vendors Created --key 7\n")
    publisher.do("pubmgr", "import", file)
    assert publisher.event() == before and len(publisher.ask("pubmgr", "list")) == 2
    publisher.do("pubmgr", "replace", file)
    assert publisher.ask("pubmgr", "list") == [before] and publisher.published() == []
    file.write_text(file.read_text().replace("look-back", "lookback"))
    assert 'events.xml:3: unknown attribute "lookback"' in publisher.refuse("pubmgr", "replace", file)
    publisher.do("pubmgr", "remove", "Vendors", "Created")
    assert publisher.ask("pubmgr", "list") == []


def test_an_open_dialogue_lets_a_host_start_and_its_changes_take_effect(publisher, db):
    db("INSERT INTO vendor (id) VALUES (45)")
    command = [SLUICE, "pubmgr", "--home", publisher.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as dialogue:
        def say(lines, reply):
            dialogue.stdin.write(lines)
            assert any(line.startswith(reply) for line in dialogue.stdout)

        say(ADD_MANUAL, "added")
        with publisher.running():
            say(ADD, "added")
            wait_for(lambda: publisher.depth("EventQ") == 1)
            say("trigger Customers All\n", "triggered")
            wait_for(lambda: publisher.depth("EventQ") == 2)
            say("change Vendors Created\n\n\n\n\n", "Output key field")
            db("INSERT INTO vendor (id) VALUES (46)")
            publisher.do("pubmgr", "trigger", "Vendors", "Created")
            wait_for(lambda: publisher.depth("EventQ") == 3)
            say("\n\n1s\n", "changed")
            db("INSERT INTO vendor (id) VALUES (47)")
            wait_for(lambda: publisher.depth("EventQ") >= 4)
        dialogue.stdin.write("quit\n")
        assert dialogue.wait(60) == 0
    assert publisher.published() == [[45], [1], [46], [47]]


@pytest.mark.parametrize("values, cause", [
    ({"api": "SELECT 1"}, "METHOD@KIND://ADDRESS"),
    ({"api": "Execute@PeopleSoft://Queries/A"}, "polled-call.peoplesoft/1"),
    ({"api": "SELECT 1@sql://Absent"}, "no data source"), ({"api": "SELECT 1@sql://"}, "does not use"),
    ({"key": "."}, "such as 0"), ({"interval": 0}, "from 1 up"), ({"manual": "maybe"}, "neither yes nor no"),
    ({"key-field": "at, id"}, "2 parts"), ({"queue": "Absent"}, "no queue"), ({"outbox": "yes"}, "no output key"),
    ({"key-field": ".", "look-back": 5}, "needs an output key field")])
def test_a_definition_that_cannot_work_is_refused(publisher, values, cause):
    given = {"api": API, "input-key": "Vendor_ID", "key-field": "id", "key": 0, **values}
    assert cause in publisher.refuse("pubmgr", "add", "A", "B", *(f"--{name}={value}" for name, value in given.items()))
    assert publisher.ask("pubmgr", "list") == []


def test_wrong_usage_and_a_script_that_is_cut_short_change_nothing(publisher):
    for words in (["-x"], ["-p"], ["profile", "lsit"], ["show", "Vendors"], ["export"]):
        publisher.refuse("pubmgr", *words, status=2)
    assert "input ended" in publisher.refuse("pubmgr", stdin=ADD[:-2])
    assert "no event Vendors Created" in publisher.refuse("pubmgr", stdin="change Vendors Created\n" + ADD)
    assert publisher.ask("pubmgr", "list") == []
