"""`sluice trace`: what it shows, and that it leaves nothing behind."""
import contextlib
import json
import socket
import sqlite3

import pytest
from harness import params
from host.structured import fail, say

WRITE = '<WriteFile DestinationPath="datatrans/new/deep" DestinationName="{}"/>'
ORDERS = """<Read Format="json"/>
<Unique Key="{{body.id}}" For="7d"/>
<Map>header.Order = body.id</Map>
<ForEach In="body.lines">
  <Map>return { sku = body.sku, total = body.price * body.qty }</Map>
  <Choice>
    <Case Test="body.total > 1000"><Put Queue="Said"/></Case>
    <Otherwise><WriteFile DestinationPath="datatrans/new" DestinationName="{{header.Order}}-{{body.sku}}"/></Otherwise>
  </Choice>
</ForEach>"""
ORDER = '{"id": 7, "lines": [{"sku": "a", "price": 1.10, "qty": 3}, {"sku": "b", "price": 600, "qty": 2}]}'


def trace(home, body, *options, flow="Main"):
    return json.loads(home.attempt("trace", flow, "-", "--json", *options, stdin=body).stdout)


def everything_in(home):
    """With the rows of the store in place of its files."""
    names = {path for path in home.path.rglob("*") if not path.name.startswith("sluice.db")}
    with contextlib.closing(sqlite3.connect(home.path / "var/sluice.db")) as store:
        return names, [line for line in store.iterdump() if "host/clock" not in line]


@pytest.fixture
def listener():
    """Its `was_called` says whether anything has connected."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)

        def was_called():
            with contextlib.suppress(BlockingIOError):
                return server.accept()[0].close() or True
            return False
        yield server.getsockname()[1], was_called


def test_each_step_item_and_effect_is_shown_and_the_real_state_is_seen(flows):
    flows.main(ORDERS)
    text = flows.do("trace", "Main", "-", stdin=ORDER)
    for part in ("header Order = 7", '| {"sku":"a","total":3.30}', "Otherwise (flows/Main.flow:9): taken",
                 "taken: body.total > 1000", "put a message on Said", "set the state",
                 f"write {flows.path}/datatrans/new/7-a"):
        assert part in text, text
    assert flows.do("trace", "Main", "-", stdin=ORDER).count("write ") == 2, "a trace uses up no key"
    flows.outcome(ORDER)
    assert [step["step"] for step in trace(flows, ORDER)["steps"]] == ["Read", "Unique"]


@pytest.mark.parametrize("host", ["running", "stopped"])
def test_nothing_is_left_in_the_home(flows, host):
    flows.main("<Read/>", '<Put Queue="Said"/>', WRITE.format("a"), "<Confirm/>",
               f'<Try GiveUpAfter="1h">{say(Name="Far")}<Catch>{say("caught")}</Catch></Try>')
    flows.write("large.bin", b"\xff" * 3_000_000)
    with flows.running():
        pass
    before = everything_in(flows)
    with flows.running() if host == "running" else contextlib.nullcontext():
        for kind in ("file", "message"):
            found = flows.ask("trace", "Main", flows.path / "large.bin", "--down", "Far", "--kind", kind)
            assert [(one["sort"], one["body"]["size"]) for one in found["effects"]] == [
                ("outside", 3_000_000), ("message", 3_000_000), ("message", 6)]
            assert list((flows.path / "var/bodies").iterdir()) == []
    assert everything_in(flows) == before


def test_a_flow_file_that_is_not_installed_is_traced_in_a_home_that_has_never_run(relay, tmp_path):
    (tmp_path / "a.flow").write_text('<Process Name="A" Trigger="relay/file"><Read/><Call Flow="B"/></Process>')
    (tmp_path / "b.flow").write_text('<Process Name="B"><WriteFile DestinationPath="datatrans/out"/></Process>')
    relay.drop("prices.csv", "x" * 200_000)
    before = set(relay.path.rglob("*"))
    text = relay.do("trace", tmp_path / "a.flow", relay.inbox / "prices.csv", "--with", tmp_path / "b.flow")
    assert f"write {relay.outbox}/prices.csv" in text and len(text) < 5000
    assert "put a message on TransferQ" in relay.do("trace", "PickUp", relay.inbox / "prices.csv")
    assert set(relay.path.rglob("*")) == before


def test_no_server_or_database_is_contacted_unless_that_is_asked_for(flows, listener):
    port, was_called = listener
    with contextlib.closing(sqlite3.connect(flows.path / "a.db")) as database:
        database.execute("CREATE TABLE t (a)")
    flows.main("<Read/>",
               f'<XPDINTEG_HTTP_REQUEST Name="Get" Url="http://127.0.0.1:{port}/" Method="GET" Timeout="1s"/>',
               f'<XPDINTEG_HTTP_REQUEST Name="Post" Url="http://127.0.0.1:{port}/" Method="POST"/>',
               f'<XPDINTEG_FILE_WRITE_TO_FTP FtpServer="127.0.0.1" FtpServerPort="{port}" FtpUser="u" '
               'DestinationPath="in" DestinationName="a"/>',
               '<StatementsFromSql Name="Parse"/><RunStatements Name="Row"/>')
    source = params(**{"Default.DBURI": f"jdbc:sqlite:{flows.path}/a.db"})
    flows.configure(f'<component name="database">{source}</component>')
    sql = "INSERT INTO t VALUES (1)"
    found = trace(flows, sql)
    assert [step["step"] for step in found["steps"] if step["outcome"] != "done"] == ["Get", "Post", "Parse", "Row"]
    assert found["effects"][2]["what"].startswith("write ftp://") and not was_called()
    assert sql in found["effects"][3]["body"]["text"]
    assert trace(flows, sql, "--act", "Parse", "--act", "RunStatements")["steps"][-1]["outcome"] == "done"
    with contextlib.closing(sqlite3.connect(flows.path / "a.db")) as database:
        assert database.execute("SELECT * FROM t").fetchall() == []
    flows.write("reply", "answer")
    replied = trace(flows, "x", "--reply", f"Get={flows.path}/reply", "--reply-header", "A=b")["steps"][1]
    assert (replied["body"]["text"], replied["headers"]["A"], was_called()) == ("answer", "b", False)
    assert not trace(flows, "x", "--act", "Get")["ok"] and was_called()


def test_what_a_try_has_undone_would_not_be_written(flows):
    flows.main("<Read/>", "<Try>", WRITE.format("undone"), say("undone"), fail(), "<Catch>", WRITE.format("kept"),
               "</Catch></Try>")
    found = trace(flows, "x")
    assert [effect["what"].rsplit("/")[-1] for effect in found["effects"]] == ["kept"]
    assert found["steps"][1]["steps"][-1]["note"].startswith("caught: flows/Main.flow:6: ")


def test_of_many_items_the_first_are_shown_and_the_one_that_fails_with_its_line(flows):
    words = " ".join(f"w{number}" for number in range(1, 200))
    flows.main(f'<EachWord Words="{words}">', say(), fail(When="(Text=w150)"),
               "</EachWord>")
    said = flows.refuse("trace", "Main", "--items", "2")
    assert 'invalid: flows/Main.flow:4: step "TEST_FAIL": item 150: ' in said and "(147 more are not shown)" in said
    assert [line.strip() for line in said.splitlines() if line.strip().startswith("item")] == [
        "item 1", "item 2", "item 150"]
    flows.edit("flows/Main.flow", "w150)", "none)")
    found = flows.ask("trace", "Main")
    assert (len(found["effects"]), found["more_effects"]) == (50, 149)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_neither_secrets_nor_escapes_reach_the_terminal(flows, tmp_path, options):
    (tmp_path / "a.flow").write_text(
        '<Process Name="A" Trigger="in"><Read/><Show Url="http://127.0.0.1:1/${env:HOOK}/{{header.Id}}"/>'
        '<XPDINTEG_FILE_WRITE_TO_FTP FtpServer="127.0.0.1" FtpUser="u" FtpPassword="CANARY-1" DestinationPath="a" '
        'DestinationName="b"/></Process>')
    for body in (b"\x1b[2J\xc2\x9b\x7f" + b"." * 9 + b"CANARY-1", b"\x9b\x00\xffCANARY-1"):
        done = flows.attempt("trace", tmp_path / "a.flow", "-", "--bytes", "22", "-HId=\x1b]0;x", "-HPassword=CANARY-2",
                             *options, stdin=body, env={"HOOK": "CANARY-3"})
        assert done.returncode == 0 and "CANAR" not in done.said, done.said
        assert all(32 <= byte < 127 or byte == 10 for byte in done.stdout)


@pytest.mark.parametrize("words, status, complaint", [
    (["Mian"], 1, 'there is no flow "Mian"; did you mean "Main"?'),
    (["Main", "/nowhere/a"], 1, "/nowhere/a"),
    (["Main", "--act", "Raed"], 2, 'no step or activity "Raed"; did you mean "Read"?'),
    (["Main", "-", "--kind", "folder"], 2, "--kind is file"),
    (["Main", "--adapter", "Raeder"], 1, 'did you mean "Reader"?'),
    (["Torn"], 1, "flows/Torn.flow:1: not well-formed"),
    (["Odd"], 1, 'flows/Odd.flow:2: step "TEST_SAY": unknown parameter'),
])
def test_a_slip_is_named(flows, words, status, complaint):
    flows.main("<Read/>")
    flows.write("flows/Torn.flow", "<Process")
    flows.callable("Odd", say(Txt="a"))
    assert complaint in flows.refuse("trace", *words, status=status)


def test_a_mail_and_a_group_are_shown_and_a_missing_reply_is_explained(flows):
    flows.main('<Read Format="json"/>', f'<Batch Count="1">{say("later")}</Batch>')
    assert "its steps run later" in flows.do("trace", "Main", "-", stdin="{}")
    assert flows.outcome("{}") == ["later"]
    flows.configure(f'<component name="mail">{params(SmtpServer="127.0.0.1", SmtpServerPort=1)}</component>')
    flows.main('<Read Format="json"/>',
               '<Mail From="a@example.com" To="b@example.com" Subject="Order {{body.id}}"/>',
               '<Http Method="GET" Url="http://127.0.0.1:1/{{body.id}}"/>', "<Map>return { price = body.price }</Map>")
    said = flows.refuse("trace", "Main", "-", stdin='{"id": 7}')
    assert "with Subject = Order 7" in said and 'step "Http" was not carried out; if its result' in said
