"""`sluice test`: what it passes, what it fails, and what it leaves alone."""
import json

import pytest
from harness import queue, step
from probes import install, probe, stamp_with

ADAPTERS = '<adapter name="Inbox"/><adapter name="Transfer"/>'
DROP = '<file path="datatrans/in/a" text="one"/>'


def write_test(home, given, expect, adapters=ADAPTERS):
    """The <expect> is on line 3, and what it holds on line 4."""
    text = f'<test name="t"><given>{adapters}\n{given}</given>\n<expect>\n{expect}</expect></test>'
    home.write("flows/Deliver.flowtest", f"<flow-tests>{text}</flow-tests>")


@pytest.mark.parametrize(
    "content, same",
    [
        ('text="a&#10;b"', 'base64="YQpi"'),
        ('base64="AP8="', 'from="bytes.bin"'),
        ('text="a"', 'base64=" YQ== "'),
        ('text="ab"', 'contains="b"'),
        ('generated="300000"', 'generated="300000"'),
        ('text="${env:WORD} $${env:WORD}"', 'base64="bWlsayAke2VudjpXT1JEfQ=="'),
        ('text=""', ""),
    ],
)
def test_each_way_to_give_content_means_the_same_bytes(relay, content, same):
    relay.write("flows/bytes.bin", b"\0\xff")
    write_test(relay, f'<file path="datatrans/in/a" {content}/>', f'<file path="datatrans/out/a" {same}/>')
    assert relay.do("test", env={"WORD": "milk"}) == "ok    Deliver: t\n1 of 1 passed\n"


@pytest.mark.parametrize(
    "expect, complaint",
    [
        ('<file path="datatrans/out/a">two</file>', ':4: datatrans/out/a is "one", and should be "two"'),
        ('<file path="datatrans/out/a" contains="w"/>', 'should contain "w"'),
        ('<file path="datatrans/out/b*"/>', ":4: datatrans/out/b* is missing"),
        ('<no-file path="datatrans/out/?"/>', ":4: datatrans/out/? exists"),
        ('<folder path="datatrans/out"/>', ":4: datatrans/out also holds a"),
        ('<message queue="TransferQ"/>', ":4: TransferQ has no message 1"),
        ('<message queue="TransfrQ"/>', 'did you mean "TransferQ"'),
        ("<parked/>", ":4: no such input was parked"),
        ("<waiting/>", ":4: no input was left waiting"),
        ('<command line="flow list" contains="Absent"/>', 'should contain "Absent"'),
        ('<command line="flow pause Absent"/>', 'there is no flow "Absent"'),
    ],
)
def test_an_expectation_that_does_not_hold_fails_at_its_line(relay, expect, complaint):
    write_test(relay, DROP, expect)
    said = relay.refuse("test")
    assert complaint in said and "0 of 1 passed" in said


@pytest.mark.parametrize(
    "expect, complaint",
    [
        ('<message queue="Transfer" text="m" count="2"><headers till="7"/><no-header name="X"/></message>', None),
        ('<message queue="Transfer"><header name="Till"/></message><ignore queue="Transfer"/>', None),
        ('<message queue="Transfer"/>', ':3: TransferQ holds 1 more than expected, first "m" Till=7; no adapter ran'),
        ('<message queue="Transfer" text="n"/>', 'message 1 of Transfer is "m", and should be "n"'),
        ('<message queue="Transfer"><headers Till="8"/></message>', 'a header Till that is "7", and should be "8"'),
        ('<message queue="Transfer"><header name="Shift"/></message>', "lacks the header Shift"),
        ('<message queue="Transfer"><no-header name="Till"/></message>', "has the header Till"),
    ],
)
def test_messages_are_matched_in_order_and_none_may_be_left(relay, expect, complaint):
    write_test(relay, '<message queue="TransferQ" count="2"><headers Till="7"/>m</message>', expect, adapters="")
    assert complaint in relay.refuse("test") if complaint else relay.do("test")


def test_parked_and_waiting_input_must_be_expected(relay):
    nameless = '<message queue="TransferQ"><headers DestinationName="../up"/></message>'
    write_test(relay, nameless, "")
    assert '../up was parked (flow "Deliver", step "Write")' in relay.refuse("test")
    write_test(relay, nameless, '<parked name="up" flow="Deliver" step="Write"/>')
    relay.do("test", "--crash")
    (relay.path / "flows/Deliver.flow").unlink()
    write_test(relay, DROP, '<message queue="TransferQ"/>')
    assert "input was left waiting" in relay.refuse("test")
    write_test(relay, DROP, '<message queue="TransferQ"/><waiting reason="relay/message"/>')
    relay.do("test")


def test_the_home_is_untouched_and_its_adapters_run_only_when_named(relay, tmp_path):
    real = tmp_path / "real"
    real.mkdir()
    (real / "order").write_text("real")
    relay.edit("etc/sluice.xml", "datatrans/in", str(real))
    write_test(relay, DROP, '<file path="datatrans/in/a"/><folder path="datatrans/out"/>', '<adapter name="Transfer"/>')
    (tmp_path / "scratch").mkdir()
    before = sorted(tmp_path.rglob("*"))
    relay.do("test", env={"TMPDIR": str(tmp_path / "scratch")})
    assert sorted(tmp_path.rglob("*")) == before


def test_rounds_follow_each_other_in_one_home(relay):
    later = '</expect><given><file path="datatrans/in/b"/></given><expect><file path="datatrans/out/b"/>'
    write_test(relay, DROP, f'<no-file path="datatrans/out/b"/>{later}<file path="datatrans/out/a" text="one"/>')
    relay.do("test", "--crash")


def test_a_test_brings_its_own_configuration_flows_and_events(home):
    home.configure(queue("Out", max_depth=1))
    write = step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Out")
    home.flow("Tell", "shop/closing", step("XPDINTEG_BROWSE_FILE_SYSTEM_DIRECTORY", DestinationPath="etc"), write)
    home.write("flows/samples/Tell.flow", (home.path / "flows/Tell.flow").read_text())
    home.flow("Tell", "other/topic")
    event = '<event topic="shop/closing"><header name="Till" value="7"/></event>'
    given = f'<config>{queue("Out")}</config><flow from="samples/Tell.flow"/>{event}{event}'
    write_test(home, given, '<message queue="Out" count="2"><headers Till="7"/></message>', adapters="")
    home.do("test")


def test_a_given_file_can_be_dated_back(relay):
    relay.edit("etc/sluice.xml", "<configuration>", '<configuration><param name="SortBy" value="MODIFIED"/>')
    given = '<file path="datatrans/in/a" text="new"/><file path="datatrans/in/b" text="old" age="2h"/>'
    expect = '<message queue="TransferQ" text="old"/><message queue="TransferQ" text="new"/>'
    write_test(relay, given, expect, '<adapter name="Inbox"/>')
    relay.do("test")


def test_a_folder_outside_is_borrowed_only_while_it_is_empty(relay, tmp_path):
    outside = tmp_path / "server/in"
    relay.edit("etc/sluice.xml", "datatrans/in", str(outside))
    file = f'<file path="{outside}/a" text="one"/>'
    write_test(relay, file, "")
    assert "its <folder> must be given first" in relay.refuse("test")
    write_test(relay, f'<folder path="{outside}/"/>{file}', '<file path="datatrans/out/a" text="one"/>')
    relay.do("test", "--crash")
    assert not outside.exists()
    outside.mkdir()
    (outside / "precious").write_text("mine")
    assert "must be missing or empty" in relay.refuse("test")
    assert (outside / "precious").read_text() == "mine"


@pytest.mark.parametrize(
    "given, complaint",
    [
        ('<fil path="a"/>', 'flowtest:2: <given> cannot hold <fil>; did you mean "file"?'),
        ('<file path="a" txt=""/>', 'flowtest:2: <file> has no attribute "txt"; did you mean "text"?'),
        ("<file/>", 'flowtest:2: <file> needs the attribute "path"'),
        ('<file path="a" text="1">2</file>', "flowtest:2: <file> gives its content in more than one way"),
        ('<file path="a" base64="a*b"/>', "flowtest:2: base64: this is not base 64"),
        ('<file path="a" generated="9999999999"/>', 'flowtest:2: generated: "9999999999" is not a whole number'),
        ('<file path="a" from="absent"/>', "flowtest:2: cannot open"),
        ('<file path="${env:NOT_SET}"/>', "flowtest:2: the environment variable NOT_SET is not set"),
        ('<adapter name="Inbx"/>', 'flowtest:2: the home has no adapter "Inbx"; did you mean "Inbox"?'),
        ('<config><queue purpose="Q"><mode>odd</mode></queue></config>', 'flowtest:2: mode: "odd" is not one of'),
        ("<config><qeue>Q</qeue></config>", "flowtest:2: unknown element <qeue>"),
        ('<message queue="TransferQ"><header value="7"/></message>', 'flowtest:2: <header> needs the attribute "name"'),
    ],
)
def test_a_mistake_in_a_test_is_named_with_its_line(relay, given, complaint):
    write_test(relay, given, "")
    assert complaint in relay.refuse("test")


def test_a_mistake_in_the_flow_is_named_in_its_own_file(relay):
    relay.edit("flows/Deliver.flow", "DestinationPath", "DestinatonPath")
    write_test(relay, DROP, "")
    assert 'home/flows/Deliver.flow:4: step "Write": unknown parameter' in relay.refuse("test")


def test_to_find_no_test_is_a_failure(relay):
    assert "there is no *.flowtest file" in relay.refuse("test")
    write_test(relay, DROP, "")
    assert "no test of that name" in relay.refuse("test", "--name", "other")
    relay.do("test", "--name", "t")


def test_the_home_of_a_failed_test_can_be_kept(relay, tmp_path):
    write_test(relay, DROP, "<parked/>")
    (result,) = json.loads(relay.attempt("test", "--keep", "--json", env={"TMPDIR": str(tmp_path)}).stdout)
    assert not result["passed"] and result["problems"][0]["line"] == 4
    assert (tmp_path / result["home"] / "datatrans/out/a").read_text() == "one"


def test_the_plugins_of_a_running_home_take_part(relay):
    install(relay, "acme 1")
    stamp_with(relay, "acme")
    with relay.running():
        write_test(relay, DROP, '<file path="datatrans/out/a" text="one acme-1"/>')
        relay.do("test")
        write_test(relay, DROP, '<file path="datatrans/out/a" text="one acme-2"/>')
        relay.do("test", "--plugin", probe(relay.path, "acme 2"))


def test_crashes_find_an_effect_that_repeats_unless_it_is_declared(relay):
    stamp_with(relay, "acme", Tally="datatrans/tally")
    write_test(relay, DROP, '<file path="datatrans/tally" text="|"/>')
    careless = probe(relay.path, "acme 1")
    relay.do("test", "--plugin", careless)
    said = relay.refuse("test", "--crash", "--plugin", careless)
    assert "not exactly once: after a crash at point" in said and 'is "||", and should be "|"' in said
    (result,) = relay.ask("test", "--crash", "--plugin", probe(relay.path, "acme 1 repeats"))
    assert result["guarantee"] == "at least once" and result["crashes"] > 12
