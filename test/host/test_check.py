"""`sluice check`, and the files as editors save them."""
import pytest
from harness import adapter, queue, step
from host.steps import ASSEMBLE, CONFIRM, READ, WRITE, end_delivery_with, say


def faults(home):
    done = home.attempt("check")
    assert done.returncode == 1, done.said
    return [line for line in done.said.splitlines() if line.startswith(("flows/", "etc/")) and "warning:" not in line]


def test_all_mistakes_are_reported_in_one_pass(site):
    site.flow("Bad", "no topic",
              step("XPDINTEG_FILE_READ_FILE_SISTEM"),
              {**WRITE, "DestinatonName": "x"},
              step("TEST_SAY"),
              say(Number="many"),
              step("TEST_SAY", To="Sad"),
              {**CONFIRM, "Name": "step1"},
              say(When="(a=b"))
    site.flow("Kinds", "t", READ, ASSEMBLE)
    site.write("flows/more/Twin.flow", '<Process Name="pickup" Trigger="t"/>')
    site.configure(queue("Said"))
    expected = [
        ("etc/sluice.xml:28", "already declared at line 27"),
        ("flows/Bad.flow:1", "Trigger"),
        ("flows/Bad.flow:2", 'did you mean "XPDINTEG_FILE_READ_FILE_SYSTEM"'),
        ("flows/Bad.flow:3", 'did you mean "DestinationName"'),
        ("flows/Bad.flow:4", 'required parameter "To"'),
        ("flows/Bad.flow:5", '"many"'),
        ("flows/Bad.flow:6", 'did you mean "Said"'),
        ("flows/Bad.flow:7", "line 2 is already called"),
        ("flows/Bad.flow:8", "malformed filter"),
        ("flows/Kinds.flow:3", '"Step1" gives a file'),
        ("flows/more/Twin.flow:1", "flows/PickUp.flow"),
    ]
    found = faults(site)
    assert len(found) == len(expected), found
    for place, words in expected:
        assert any(line.startswith(place + ": ") and words in line for line in found), (place, found)


def test_each_flows_guarantee_is_printed_with_its_cause(site):
    end_delivery_with(site, step("TEST_POST", Topic="t"))
    printed = site.do("check")
    assert "PickUp: exactly once\n" in printed and 'Deliver: at least once (step "Step3"' in printed


def test_check_leaves_a_home_as_it_was(relay):
    before = sorted(relay.path.rglob("*"))
    relay.do("check")
    assert sorted(relay.path.rglob("*")) == before


def test_a_new_home_has_no_faults_and_nothing_to_do(home):
    home.default()
    assert home.ask("check")["faults"] == []
    home.run()
    assert "already a home" in home.refuse("init", home.path)


@pytest.mark.parametrize("save", [
    lambda text: b"\xef\xbb\xbf" + text.encode(),
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    lambda text: text.encode("utf-16"),
    lambda text: text.replace("UTF-8", "windows-1252").encode("cp1252"),
    lambda text: text.replace('"', "'").encode(),
    lambda text: ("\n" + text).encode(),
    lambda text: text.replace("Process", "process").replace("ActivityName", "ACTIVITYNAME").replace("queue", "Queue")
    .replace("DestinationPath", "destinationpath").replace("SourcePath", "SOURCEPATH").encode(),
], ids=["bom", "crlf", "utf-16", "utf-16 declared as utf-8", "cp1252", "apostrophes", "blank line", "letter case"])
def test_files_work_as_editors_save_them(relay, save):
    for name in ("etc/sluice.xml", "flows/PickUp.flow", "flows/Deliver.flow"):
        relay.write(name, save((relay.path / name).read_text().replace("datatrans/", "datatrans/café€/")))
    relay.write("datatrans/café€/in/a", "a")
    relay.run()
    assert (relay.path / "datatrans/café€/out/a").read_text() == "a"


@pytest.mark.parametrize("content, line, cause", [
    (b"", 1, "no <Process>"),
    (bytes(100), 1, "zero bytes"),
    (b'<Process Name="A" Trigger="t">\n<!-- caf\xe9 -->\n</Process>', 2, "not in the encoding UTF-8"),
    (b'<?xml version="1.0" encoding="Klingon"?><Process/>', 1, "not known"),
    ('<Process Name="A"\nTrigger=“t”/>'.encode(), 2, "straight quotes"),
    (b'\n<Process Name="A" Trigger="t">\n', 2, "never closed"),
    (b'<Process Name="A" Trigger="t"/>\n<Process Name="B" Trigger="t"/>', 2, "after the end"),
    (b'<Process Name="A" Trigger="t">\n<Activity/></Process>', 2, "unknown element"),
    (b"<a>" * 100_000, 1, "too deeply"),
    (b" " * (9 << 20), 1, "8 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_broken_flow_is_named_with_its_line_and_cause(relay, content, line, cause):
    relay.write("flows/Bad.flow", content)
    [fault] = faults(relay)
    assert fault.startswith(f"flows/Bad.flow:{line}: ") and cause in fault


@pytest.mark.parametrize("element, cause", [
    (queue("Q", max_depth="ten"), "not a whole number"),
    (queue("Q", max_dept=1), 'did you mean "max-depth"'),
    (adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "A", "t", "soon", SourcePath="x"), "not a time"),
    (adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "A", "t", 0, SourcePath="x"), "the least is 1 ms"),
    (adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "A", "t"), '"SourcePath" is missing'),
    (adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "A", "t", meta_data="*.csv", SourcePath="x"), "meta-data"),
    (adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "A", SourcePath="x"), "needs a <topic>"),
    (adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "A", "t", SourcePath="${env:NOT_SET}"), "NOT_SET"),
    (adapter("XPDINTEG_FILESYSTEM_ADAPTER", "A", "t"), 'did you mean "XPDINTEG_FILE_SYSTEM_ADAPTER"'),
])
def test_a_mistake_in_the_configuration_is_named_with_its_line(relay, element, cause):
    relay.configure(element)
    assert any(fault.startswith("etc/sluice.xml:27: ") and cause in fault for fault in faults(relay)), faults(relay)
