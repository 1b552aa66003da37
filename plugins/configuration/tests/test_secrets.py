"""A message can neither read a secret of the site into a setting, nor have one sent to another place."""
import socket

import pytest
from harness import adapter, attributes, params, step

LIST = {"ResourceCmd": "ConfigParamList"}
TILL = {"FtpServer": "127.0.0.1", "FtpUser": "till", "FtpPassword": "CANARY"}


def mapping(kind, **values):
    return f'<resource-mapping type="{kind}">{params(**values)}</resource-mapping>'


@pytest.fixture
def port():
    """One that is the test's own, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def outcomes(site, bodies, **headers):
    for body in bodies:
        site.send("ConfigUpdate", body, RevertAfter=0, **headers)
    return [reply["body"].decode().strip() for reply in site.replies()]


def all_refused(site, reason, bodies, **headers):
    before = site.config()
    for body, outcome in zip(bodies, outcomes(site, bodies, **headers), strict=True):
        assert outcome.startswith("FAILED") and reason in outcome and "CANARY" not in outcome, body
    assert site.config() == before


def all_done(site, bodies, **headers):
    assert outcomes(site, bodies, **headers) == ["DONE"] * len(bodies)


def test_a_reference_is_neither_added_nor_moved(managed):
    managed.write("private", "CANARY")
    managed.configure(mapping("Till", Note="${file:private}"))
    all_refused(managed, "by message, because", [
        "adapter/Send/DestinationName=${file:private}",
        "resource-mapping/Till/Note=x${file:private}",
        "-resource-mapping/Till/Note\nresource-mapping/Other/Note=${file:private}",
        "resource-mapping/Other/SshKeyFile=private",
        "component/database/A.DBURI=jdbc:postgresql://127.0.0.1/a?passfile=private",
        "component/database/A.DBURI=jdbc:odbc:Driver=datatrans/x.so",
    ], **LIST)
    text = managed.config()
    all_refused(managed, "would read a file or a secret", [
        text.replace("site-0001", "${file:private}"),
        text.replace('name="Note"', 'name="DestinationName"'),
        text.replace("</sluice>", '<component name="x"><param name="a" value="&#36;{env:PATH}"/></component></sluice>'),
    ])
    all_done(managed, [text.replace("site-0001", "site-0002")])


def test_what_stands_beside_a_secret_stays_unless_it_is_known_to_be_harmless(managed, port):
    managed.configure(adapter("XPDINTEG_FTP_ADAPTER", "Till", "idle", SourcePath="out", FtpTls="EXPLICIT",
                              FtpServerPort=port, **TILL),
                      adapter("SLUICE_MQTT_SENDER", "Up", "idle", Url=f"mqtts://127.0.0.1:{port}", User="a",
                              Password="CANARY", Queue1="LogQ", Address1="a", Timeout="1s"))
    managed.component("database", **{"A.DBURI": "jdbc:postgresql://127.0.0.1/a", "A.PASSWORD": "CANARY"})
    all_refused(managed, "could then go elsewhere", [
        "adapter/Till/FtpServer=localhost", "adapter/Till/FtpServerPort=2121", "adapter/Till/FtpUser=other",
        "-adapter/Till/FtpTls", "adapter/Till/FtpCaFile=datatrans/ca.pem", "adapter/Up/Url=mqtt://127.0.0.1",
        "adapter/Up/User=b\nadapter/Up/Password=********", "component/database/A.DBURI=jdbc:postgresql://localhost/a",
    ], **LIST)
    shown = managed.do("config", "show")
    tls = params(FtpTls="EXPLICIT")
    all_refused(managed, "could then go elsewhere",
                [shown.replace("mqtts:", "mqtt:"), shown.replace(tls, f'<param name="Note" value="">{tls}</param>')])
    all_done(managed, [
        "adapter/Till/SourcePath=other\nadapter/Till/TimeoutSeconds=9\nadapter/Till/Note=a\nadapter/Till/interval=1h",
        "adapter/Up/Timeout=1100ms\nadapter/Up/Address1=b\ncomponent/database/B.DBURI=jdbc:postgresql://localhost/b",
        "adapter/Till/FtpServer=localhost\nadapter/Till/FtpPassword=another",
        f"adapter/Up/Url=mqtt://127.0.0.1:{port}\n-adapter/Up/Password",
        "resource-mapping/New/FtpServer=localhost",
    ], **LIST)


def test_a_reference_does_not_show_that_the_sender_knows_the_secret(managed):
    managed.write("private", "CANARY")
    managed.configure(mapping("Till", **{**TILL, "FtpPassword": "${file:private}"}))
    all_refused(managed, "could then go elsewhere", [managed.config().replace("127.0.0.1", "localhost")])


@pytest.mark.parametrize("holder", ["step", "short step in a Try", "mapping", "component"])
def test_a_secret_is_not_redirected_from_another_section(managed, holder):
    if holder == "step":
        managed.flow("Put", "put", step("XPDINTEG_BROWSE_FTP_DIRECTORY", DestinationPath="a", **TILL))
    elif holder == "short step in a Try":
        short = managed.ask("activity", "show", "XPDINTEG_BROWSE_FTP_DIRECTORY")["short_name"]
        managed.write("flows/Put.flow", f'<Process Name="Put" Trigger="put"><Try><{short} DestinationPath="a"'
                                        f"{attributes(TILL)}/><Catch/></Try></Process>")
    elif holder == "mapping":
        managed.configure(mapping("Till", **TILL))
    else:
        managed.component("ftp", **TILL)
    all_refused(managed, "could then go elsewhere", [
        "adapter/FtpWork/FtpServerPort=2121", "outbound-mapping/Till/FtpServerPort=2121",
        "component/XPDINTEG_BROWSE_FTP_DIRECTORY/FtpServerPort=2121",
    ], **LIST)
    own = "\n".join(f"resource-mapping/New/{name}=other" for name in TILL)
    unrelated = "component/host/LogLevel=error\nresource-mapping/Scale/DestinationPath=datatrans/a"
    all_done(managed, [own, unrelated], **LIST)
    managed.do("plugin", "stop", "ftp")
    all_refused(managed, "could then go elsewhere", ["adapter/FtpWork/FtpServerPort=2121"], **LIST)


def test_a_section_cannot_drop_its_own_secret_to_borrow_the_components(managed):
    managed.component("ftp", **TILL)
    managed.configure(mapping("Other", FtpServer="localhost", FtpPassword="other"))
    all_refused(managed, "FtpPassword of component/ftp", ["-resource-mapping/Other/FtpPassword"], **LIST)
    all_done(managed, ["-resource-mapping/Other"], **LIST)


def test_a_secret_in_resourcecmd_is_not_shown_or_parked(managed):
    managed.send("ConfigUpdate", ResourceCmd="adapter/Absent/FtpPassword=CANARY")
    assert "CANARY" not in managed.do("queue", "browse", "CtrlQ", "--json")
    assert managed.statuses() == ["FAILED"]
    managed.do("errors", "retry", managed.ask("errors", "list")[0]["id"])
    assert "CANARY" not in repr(managed.take_all("CtrlQ"))
    assert managed.order("ConfigUpdate", ResourceCmd="resource-mapping/A/FtpPassword=CANARY") == "DONE"
    assert "CANARY" in managed.config()


@pytest.mark.parametrize("command, body", [("ConfigParamList", "adapter/Absent/FtpPassword=CANARY"),
                                           ("UserConfig", '<users><user name="a b" password="CANARY"/></users>')])
def test_an_update_that_is_refused_is_parked_without_its_secrets(managed, command, body):
    assert managed.order("ConfigUpdate", body, ResourceCmd=command).startswith("FAILED")
    (entry,) = managed.ask("errors", "list")
    assert managed.do("errors", "show", entry["id"], "--body") == body.replace("CANARY", "********")
    managed.do("errors", "retry", entry["id"])
    assert b"were masked" in managed.replies()[0]["body"]
