"""Input past a limit of docs/limits.md is refused clearly, by a process with little memory and little CPU time."""
import socket
import struct

import pytest
from harness import SANITIZED, SLUICE, step
from mq_messages import Form, mqrfh2
from passing_site import PassingSite

MIB = 1 << 20
ENDLESS = "/dev/zero"
LOOK = step("SLUICE_XPATH_HEADERS", **{"Header.Count": "count(/*)"})
TO_CSV = step("SLUICE_BINDING_WRITE", Binding="csv")


@pytest.fixture
def site(tmp_path):
    home = PassingSite(tmp_path / "home")
    # A sanitizer reserves terabytes, and is many times slower.
    caps = "--cpu=180" if SANITIZED else f"--cpu=30 --data={384 * MIB}"
    home.binary = tmp_path / "capped"
    home.binary.write_text(f'#!/bin/sh\nexec prlimit {caps} "{SLUICE}" "$@"\n')
    home.binary.chmod(0o700)
    return home


def numbered(pattern, count):
    return "".join(pattern.format(number) for number in range(count))


def reason_for(site, body, **headers):
    """Why a message is parked, while the one behind it goes through."""
    site.put("In", body, **headers)
    assert len(site.results("<a><r><b>1</b></r></a>")) == 1
    [reason] = site.reasons()
    return reason


@pytest.mark.parametrize("command, refusal", [("config apply", "8 MiB"), ("draft check flows/A.flow", "8 MiB"),
                                              ("acl apply", "8 MiB"), ("polled import", "4 MiB")])
def test_a_file_without_end_is_not_read_to_its_end(site, command, refusal):
    assert refusal in site.refuse(*command.split(), ENDLESS)


def test_the_headers_of_a_message(site):
    headers = [f"-HName{number}={'x' * 110_000}" for number in range(10)]
    assert "the limit is 1048576" in site.refuse("queue", "put", "In", *headers)
    assert site.depth("In") == 0


@pytest.mark.parametrize("values, refusal", [({"When": "(!" * 500_000}, "more than 32 levels"),
                                             ({"SegmentTimeout": "3661d"}, "SegmentTimeout")], ids=["filter", "time"])
def test_the_values_of_a_step(site, values, refusal):
    site.through(step("XPDINTEG_MESSAGE_TO_FILE", **values))
    assert refusal in site.refuse("check")


def test_a_statement_of_sql(site):
    site.configure('<component name="database"><param name="Default.DBURI" value="jdbc:sqlite:a.db"/></component>')
    assert "a statement is longer than 32 MiB" in site.refuse("db", "run", "-", stdin="SELECT '" + "x" * 33 * MIB)


def test_a_frame_on_the_control_socket(site, monkeypatch):
    site.through()
    with site.running(), socket.socket(socket.AF_UNIX) as client:
        monkeypatch.chdir(site.path)
        client.settimeout(60)
        client.connect("var/control.sock")
        client.sendall(b"q" + struct.pack("<I", 4 * MIB + 1))
        assert client.makefile("rb").read() == b"r\0\0\0\0"
        assert site.status()["healthy"]


XML = {
    "nesting": (lambda: "<a>" * MIB, "depth"),
    "attributes": (lambda: "<a" + numbered(" a{}=''", 1001) + "/>", "more than 1000 attributes"),
    "attributes without end": (lambda: "<a" + numbered(" a{}='>'", 500_000) + "/>", "more than 1000 attributes"),
    "namespaces": (lambda: "<a" + numbered(" xmlns:a{}='u'", 500_000) + "/>", "more than 1000 attributes"),
    "a default namespace": (lambda: f"<!DOCTYPE a [<!ATTLIST b xmlns CDATA '{'u' * MIB}'>]><a>{'<b/>' * MIB}</a>",
                            "a default for an attribute"),
    "a text": (lambda: "<a>" + "x" * 11_000_000 + "</a>", "huge text node"),
    "a name": (lambda: "<" + "a" * 50_001 + "/>", "Name too long"),
}


@pytest.mark.parametrize("activity", [LOOK, TO_CSV], ids=["tree", "stream"])
@pytest.mark.parametrize("case", XML)
def test_xml(site, activity, case):
    document, refusal = XML[case]
    site.through(activity)
    assert refusal in reason_for(site, document())


def test_xml_just_within_the_limits_is_read(site):
    site.through(LOOK)
    assert len(site.results("<a" + numbered(" a{}='" + "=" * 200 + "'", 1000) + "/>", "<a>" * 256 + "</a>" * 256)) == 2


def test_a_record_in_a_stream_of_xml(site):
    site.through(TO_CSV)
    assert "a record is longer than 16 MiB" in reason_for(site, "<a><r>" + f"<b>{'x' * MIB}</b>" * 17)


def test_the_columns_of_written_csv(site):
    site.through(TO_CSV)
    assert "a column too many" in reason_for(site, "<a><r>" + numbered("<c{}/>", 16_385) + "</r></a>")


def test_the_effort_of_an_xpath(site):
    site.through(step("SLUICE_XPATH_HEADERS", **{"Header.Count": "count(//b[count(//c) > 0])"}))
    assert "takes too long" in reason_for(site, "<a>" + "<b/>" * 20_000 + "</a>")


def test_the_recursion_of_a_stylesheet(site):
    site.write("etc/xml/a.xsl", """<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
        <template match="loop"><apply-templates select="."/></template></stylesheet>""")
    site.through(step("XPDINTEG_VALIDATE_TRANSFORM_ACTIVITY", XSLTLocation="etc/xml/a.xsl"))
    assert "recursion" in reason_for(site, "<loop/>")


@pytest.mark.parametrize(
    "folders, refusal",
    [(["<a/>"] * 101, "more than 100 folders"), (["<a>" + numbered("<p{}/>", 751) + "</a>"], "than 750 properties"),
     (["x" * MIB], "from 36 to 1 MiB")], ids=["folders", "properties", "size"])
def test_an_mqrfh2(site, folders, refusal):
    site.through(step("SLUICE_BINDING_READ"))
    assert refusal in reason_for(site, mqrfh2(Form(), Form(), folders), FirstHeader="mq-rfh2")


def test_a_chain_of_headers_to_write(site):
    site.through(step("SLUICE_BINDING_WRITE"))
    assert "more than 10 headers" in reason_for(site, "x", HeaderChain="mq-dlh," * 10_000)
