"""`sluice schema`, as libxml2's validator reads it."""
import re
import subprocess

import pytest
from harness import PROJECT, Home, fixture_library


def complaints(schema, *files):
    done = subprocess.run(["xmllint", "--nonet", "--noout", "--schema", schema, *files], capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr
    return done.stderr if done.returncode else ""


def schema_of(home):
    home.write("sluice.xsd", home.do("schema"))
    return home.path / "sluice.xsd"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("schema")).relay()
    home.do("plugin", "install", fixture_library("holders"))
    schema_of(home)
    return home


def verdict(site, text):
    site.write("tried.xml", text)
    return complaints(site.path / "sluice.xsd", site.path / "tried.xml")


def test_all_shipped_and_example_files_are_valid(home):
    folders = [PROJECT / name for name in ("flows", "etc", "examples")]
    flows = [file for folder in folders for file in folder.rglob("*.flow")]
    configurations = [file for folder in folders for file in folder.rglob("sluice.xml")]
    # These use the plugins beside them, which a test of their own builds.
    flows = [file for file in flows if file.parent.name not in ("line-count", "tickets", "counter")]
    assert len(flows) > 50 and len(configurations) > 4
    for number, file in enumerate(flows):
        home.write(f"flows/samples/{number}.flow", file.read_bytes())
    home.write("etc/sluice.xml", (PROJECT / "etc/sluice.xml").read_bytes())
    assert complaints(schema_of(home), *flows, *configurations) == ""


def test_every_attribute_is_documented(site):
    assert re.findall(r"<xs:attribute [^>]*/>", (site.path / "sluice.xsd").read_text()) == []


def test_a_flow_with_every_form_is_valid_and_the_host_takes_the_pointer_to_the_schema(site):
    flow = """<Process Name="All" Trigger="all" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
                       xsi:noNamespaceSchemaLocation="../sluice.xsd">
      <Read Format="json">
      </Read>
      <Map><![CDATA[ header.Small = body.n < 3 ]]></Map>
      <Repeat Times="{{body.n}}" Timeout="5 min"><SLUICE_READ When="(A=1)"/></Repeat>
      <ForEach In="body.lines"><Choice>
        <Case Test="body.n > 1"><Put Queue="TransferQ"/></Case>
        <Case Test="true"><Show Value.a="1">for {{body.n}}</Show></Case>
        <Otherwise><Try GiveUpAfter="${env:PATIENCE}"><Call Flow="Other"/><Catch/></Try></Otherwise>
      </Choice></ForEach>
      <WriteFile DestinationPath="out" DestinationName="{{body.n}}" DestinationCreationMode=" append "/>
      <XPDintegActivity Name="Long" ActivityName="XPDINTEG_FILE_TRANSFER_CONFIRMATION" ConfirmationMode="DELETE"/>
    </Process>"""
    assert verdict(site, flow) == ""
    faults = site.attempt("draft", "check", "flows/All.flow", "-", stdin=flow).said
    assert "xsi" not in faults and 'no flow "Other"' in faults


@pytest.mark.parametrize("steps, named", [
    ("<Raed/>", "Raed"),
    ('<WriteFile DestinatonPath="a"/>', "DestinatonPath"),
    ('<WriteFile DestinationCreationMode="APEND"/>', "APEND"),
    ('<Read Format="{{header.Format}}"/>', "Format"),
    ("<Read>json</Read>", "json"),
    ("<Read><Confirm/></Read>", "Read"),
    ("<ForEach/>", "Missing child"),
    ('<Repeat Times="two"><Read/></Repeat>', "two"),
    ('<Read Timeout="5 minutes"/>', "5 minutes"),
    ('<Case Test="true"/>', "Case"),
    ("<Choice><Case/></Choice>", "Test"),
    ('<Choice><Otherwise/><Case Test="true"/></Choice>', "Otherwise"),
    ("<Try><Read/></Try>", "Missing child"),
    ("<Try><Catch/><Read/></Try>", "Read"),
    ("<Call/>", "Flow"),
    ('<XPDintegActivity Name="A" ActivityName="XPDINTEG_FILE_RAED"/>', "XPDINTEG_FILE_RAED"),
    ('<XPDintegActivity ActivityName="SLUICE_READ"/>', "Name"),
    ('<XPDintegActivity Name="A" ActivityName="SLUICE_READ" Fromat="json"/>', "Fromat"),
])
def test_a_slip_in_a_flow_is_found(site, steps, named):
    assert named in verdict(site, f'<Process Name="A" Trigger="a">{steps}</Process>')


@pytest.mark.parametrize("entries, named", [
    ('<qeue purpose="A"/>', "qeue"),
    ('<queue purpose="A"><mode>orderd</mode></queue>', "orderd"),
    ('<queue purpose="A"><max-dept>3</max-dept></queue>', "max-dept"),
    ('<adapter type="XPDINTEG_FILE_ADPTER" name="A"/>', "XPDINTEG_FILE_ADPTER"),
    ('<adapters><adapter type="XPDINTEG_FTP_ADAPTER"/></adapters>', "name"),
    ('<adapter type="XPDINTEG_FTP_ADAPTER" name="A"><polling><interval>soon</interval></polling></adapter>', "soon"),
    ('<component name="hots"/>', "hots"),
    ('<component name="host"><param name="LogLevel">debug</param></component>', "value"),
])
def test_a_slip_in_the_configuration_is_found(site, entries, named):
    assert named in verdict(site, f"<sluice>{entries}</sluice>")
