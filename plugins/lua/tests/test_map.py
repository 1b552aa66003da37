import json
import re
from pathlib import Path

import pytest
from harness import fixture_library, wait_for
from mapping_site import MappingSite, Parked, chunk

PUT = '<Put Queue="Out"/>'


def sent(site, body):
    site.drop("one", body)
    site.run()
    [message] = site.take_all("Out")
    return message


@pytest.mark.parametrize("code, attributes, body, content_type", [
    ("return {n = body.n}", "", b'{"n":1.10}', "application/json"),
    ("return body.n", "", b"1.10", "application/json"),
    ("return 'n=' .. body.n", "", b"n=1.10", None),
    ("body = nil", "", b'{ "n": 1.10 }', "application/json"),
    ("if body.n > 2 then return 1 end", "", b'{ "n": 1.10 }', "application/json"),
    ("return {body, body}", 'As="jsonl"', b'{"n":1.10}\n{"n":1.10}\n', "application/x-ndjson"),
    ("return {{n = body.n, t = 'a;b'}}", 'As="csv" Delimiter=";"', b'n;t\r\n1.10;"a;b"\r\n', 'text/csv; delimiter=";"'),
    ("return 'ä'", 'As="text" Encoding="latin1"', b"\xe4", "text/plain; charset=latin1"),
    ("return '<p>'", 'As="text/html"', b"<p>", "text/html"),
    ("header.ContentType = 'image/png' return 'x'", "", b"x", "image/png"),
])
def test_the_result_is_the_body_and_the_content_type_tells_the_truth(site, code, attributes, body, content_type):
    site.through(chunk(code, attributes), write=PUT)
    message = sent(site, '{ "n": 1.10 }')
    assert (message["body"], message["headers"].get("ContentType")) == (body, content_type)


def test_a_text_that_is_not_of_the_format_that_as_names_is_parked(site):
    site.expect({"return '[1]'": "[1]", "return '[1'": Parked("returned a text", "JSON")}, attributes='As="json"')


def test_a_body_without_a_format_is_its_bytes(site):
    advice = Parked("body is a text", "give Read a Format")
    site.expect({"return body:upper() .. #body": '{"ID": 1}9', "return body.id": advice, "return body.len": advice,
                 "if body.id then end": advice, "header.ContentType = 'application/json' return body.id": "1"},
                '{"id": 1}', read="<Read/>")


def test_headers_keep_their_types_and_can_be_set_before_the_input_is_read(site):
    before = chunk("header.Whole, header.Money, header.Yes, header.Text = 9007199254740993, 1.10, true, '007' "
                   "header.Long, header.Gone = 0.12345678901234567890, 'x'")
    after = chunk("""
        local copy = record.merge(header)
        header.Gone = nil
        return {header.whole, header.Money, header.Yes, header.Text, header.Long, copy.Gone, header.Gone or 0}""")
    site.through('<Read Format="json"/>', after, read=before, write=PUT)
    message = sent(site, "{}")
    assert message["body"] == b'[9007199254740993,1.10,true,"007","0.12345678901234567890","x",0]'
    assert "Gone" not in message["headers"] and str(message["headers"]["Whole"]) == "9007199254740993"


def test_a_chunk_that_uses_the_body_reads_the_input_itself(site):
    site.through(chunk("return body:upper()"), read="")
    assert site.outcomes("abc") == ["ABC"]


def test_a_header_from_a_chunk_counts_as_the_senders(site):
    site.through(chunk("header.DestinationPath = body.path"),
                 write='<XPDintegActivity Name="Write" ActivityName="XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM" '
                       'DestinationPath="datatrans/out"/>')
    outside = site.path / "outside"
    outside.mkdir()
    assert site.outcomes(json.dumps({"path": str(outside)})) == [Parked("roots")]
    assert not list(outside.iterdir())


def test_expressions_insert_and_test(site):
    site.through('<Choice><Case Test="body.skip"><Stop/></Case><Otherwise>',
                 '<WriteFile DestinationPath="datatrans/out" DestinationName="{{body.id}}-{{body.n * 2}}"/>',
                 "</Otherwise></Choice>", write="")
    bodies = ['{"id": 9007199254740993, "n": 1.10, "skip": null}', '{"n": 1}', '{"id": null, "n": 1}', '{"id": []}']
    for number, body in enumerate(bodies):
        site.drop(f"case{number}", body)
    site.attempt("run", "--until-idle")
    assert list(site.delivered()) == ["9007199254740993-2.20"]
    reasons = "\n".join(entry["reason"] for entry in site.ask("errors", "list"))
    for fault in ("is missing", "is null, not a text", "is a list, not a text"):
        assert f"flows/work.flow:4: DestinationName: body.id {fault}" in reasons


def test_a_failure_names_the_line_of_the_flow_or_of_the_file(site):
    code = "local a = [[\n]] -- one\r\n--[[ two\n]] if body == 1 then\n  return {x = 1,\n    y = a.z}\nend\n" \
           "local function f()\n  error('no')\nend\nif body == 2 then f() end"
    site.through(f"<Map>\n{code}</Map>")
    assert site.outcomes("1", "2") == [Parked("flows/work.flow:9: "), Parked("flows/work.flow:12: no")]
    other = MappingSite(site.path / "other")
    other.write("etc/map.lua", "\ufeff" + code)
    other.through('<Map File="etc/map.lua"/>')
    assert other.outcomes("1", "2", "3") == [Parked("work.flow:3: etc/map.lua:6: "), Parked("etc/map.lua:9: no"), "3"]


def test_numbers_that_no_double_holds_keep_their_digits(site):
    site.through(chunk("return {body, body[1] > body[2], body[2] + 1}"), write=PUT)
    numbers = f"[1E+400,1{'0' * 320}7,-2.50e9999,0e400,1e-400]"
    assert sent(site, numbers)["body"].decode() == f"[{numbers},true,1{'0' * 320}8]"


def test_json_is_read_as_its_byte_order_mark_says(site):
    site.through(chunk("return {name = body.name, n = body.n}"), write=PUT)
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        saved = '\ufeff{"name": "Müller", "n": 1.10}\r\n'.encode(encoding)
        assert sent(site, saved)["body"].decode() == '{"name":"Müller","n":1.10}'


def test_check_finds_each_mistake_at_its_line(site):
    mistakes = {
        "<Map>return boddy.id</Map>": 'unknown name "boddy"',
        "<Map>return string.fromat('')</Map>": 'string has no function "fromat"',
        "<Map>return {a = 1, ['a'] = 2}</Map>": 'the key "a" twice',
        "<Map>return 1 +</Map>": "unexpected symbol",
        "<Map>{id = body.id}</Map>": "write return before it",
        "<Map>if body != 1 then end</Map>": "Lua writes ~=",
        f"<Map>return {'(' * 300}1{')' * 300}</Map>": "too deeply",
        f"<Map>return 1{' + 1' * 300}</Map>": "too deeply",
        "<Map/>": "either a chunk",
        '<Map File="etc/none.lua"/>': "there is no file",
        '<Map File="etc/empty.lua"/>': "is empty",
        '<Map As="cvs">return 1</Map>': '"cvs"',
        '<Map As="csv">header.A = 1</Map>': "returns nothing",
        '<Choice><Case Test="body.a = 1"><Stop/></Case></Choice>': "write ==",
        '<Choice><Case Test="1, 2"><Stop/></Case></Choice>': "unexpected ','",
        '<WriteFile DestinationPath="datatrans/out" DestinationName="{{heder.A}}"/>': 'unknown name "heder"',
        "<Map>body.id = 1</Map>": "end it with: return body",
        "<Map><![CDATA[": "",
        "local a = 1 < 2": "",
        "return b]]></Map>": 'unknown name "b"',
    }
    site.write("etc/empty.lua", "")
    site.through(*mistakes)
    said = site.refuse("check")
    for line, part in enumerate(mistakes.values(), 3):
        assert not part or re.search(f"work.flow:{line}: .*{re.escape(part)}", said), (part, said)


def test_another_plugin_offers_functions(site):
    site.through(chunk("return {acme.echo(body, 1.10), pcall(acme.refuse) or 'caught', body.no and acme.refuse()}"))
    assert 'unknown name "acme"' in site.refuse("check")
    site.do("plugin", "install", fixture_library("functions"))
    assert site.outcomes('{"n": 1e-400}', '{"no": true}') == ['[[{"n":1e-400},1.10],"caught"]',
                                                              Parked("acme.refuse: not this one")]
    site.through(chunk("return acme.ecko()"))
    assert 'acme has no function "ecko"' in site.refuse("check")


def test_input_waits_while_the_plugin_of_a_function_is_stopped(site):
    site.do("plugin", "install", fixture_library("functions"))
    site.through(chunk("return {pcall(acme.echo, body)}"))
    with site.running():
        site.do("plugin", "stop", "functions")
        site.drop("one", "1")
        wait_for(lambda: "acme" in site.attempt("status").said)
        site.do("plugin", "start", "functions")
        wait_for(site.delivered)
    assert site.delivered() == {"one": b"[true,[1]]"} and site.ask("errors", "list") == []


def test_the_plugin_is_replaced_under_load_and_unloaded(site):
    code = "return {n = body * 1.5, at = date.now('Europe/Berlin').year > 0, s = ('ä'):upper():match('.+')}"
    site.through(chunk(code),
                 write='<WriteFile DestinationPath="datatrans/out" DestinationName="{{header.SourceName}}"/>')
    with site.running() as host:
        library = next(one["library"] for one in site.ask("plugin", "list") if one["name"] == "lua")
        for turn in range(4):
            for number in range(50 * turn, 50 * turn + 50):
                site.drop(str(number), str(number))
            site.do("plugin", *(["rollback", "lua"] if turn % 2 else ["update", library]))
            assert (library in Path(f"/proc/{host.pid}/maps").read_text()) == bool(turn % 2)
        wait_for(lambda: len(site.delivered()) == 200)
    assert {name: json.loads(body) for name, body in site.delivered().items()} == {
        str(number): {"n": number * 1.5, "at": True, "s": "Ä"} for number in range(200)}
