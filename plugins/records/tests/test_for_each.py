import json

import pytest

PUT = '<Put Queue="Said"/>'


def test_each_line_of_json_lines_is_an_item_with_its_number_and_label(records):
    records.main("<Read/>", f"<ForEach>{PUT}</ForEach>", PUT)
    body = b'\xef\xbb\xbf{"a": 1.10}\r\n\n[9007199254740993]'
    *items, after = records.feed(body, ContentType="application/x-ndjson")
    assert [(one["body"], one["headers"]["ItemLabel"], str(one["headers"]["ItemNumber"])) for one in items] == [
        (b'{"a": 1.10}', "line 1", "1"), (b"[9007199254740993]", "line 3", "2")]
    assert {one["headers"]["ContentType"] for one in items} == {"application/json"}
    assert (after["body"], after["headers"]["ContentType"]) == (body, "application/x-ndjson")
    assert str(after["headers"]["ItemCount"]) == "2" and "ItemNumber" not in after["headers"]


def test_the_items_of_a_json_list_and_the_lines_of_a_text_are_records(records):
    records.main("<Read/>", f"<ForEach>{PUT}</ForEach>")
    items = records.feed('[1.10,\n {"a": []}, "x"]', "[]", ContentType="application/json")
    assert [(one["body"], one["headers"]["ItemLabel"]) for one in items] == [
        (b"1.10", "item 1"), (b'{"a":[]}', "item 2 at line 2"), (b'"x"', "item 3 at line 2")]
    assert records.bodies(b"\xe9\r\n\r\nb\r\n", ContentType="text/plain; charset=latin1") == ["é".encode(), b"", b"b"]
    assert records.bodies('{"lines": [1]}', ContentType="application/json") == []
    assert ["the JSON is no list" in reason for reason in records.parked()] == [True]


def test_in_takes_a_list_and_nothing_else(records):
    records.main('<Read Format="json"/>', f'<ForEach In="body.lines">{PUT}</ForEach>')
    assert records.bodies('{"lines": [{"n": 1.10}, 2]}', '{"lines": []}', "{}", '{"lines": {"n": 1}}') == [
        b'{"n":1.10}', b"2"]
    first, second = sorted(records.parked())
    assert "Main.flow:3: In: body.lines is a record, and not a list" in first and "body.lines is missing" in second


def test_the_items_of_one_input_take_effect_together_or_not_at_all(records):
    records.main("<Read/>", f"<ForEach>{PUT}</ForEach>")
    assert records.bodies("1\n2\n{oops\n4", ContentType="application/x-ndjson") == []
    assert records.bodies("[1, 2, 3", ContentType="application/json") == []
    assert any("line 3: not valid JSON at line 3, column 2" in reason for reason in records.parked())


@pytest.mark.parametrize("reading, body, bad, reason", [
    ("jsonl", b'{"a":"1"}\n{"a":\xff\n{"a":"3"}\n', b'{"a":\xff', "line 2: not valid JSON at line 2"),
    ("csv", b"a\r\n1\r\n\"2\"x\r\n3\r\n", b'"2"x', "line 3: text follows a closing quote"),
    ("csv; delimiter=,", b"a,b\n1,\n2,x,y\n3,\n", b"2,x,y", "line 3: it has 3 fields, and the header has 2"),
    ("xml", b"<r><i><a>1</a></i><i><a/><a/></i><i><a>3</a></i></r>", b"<i><a/><a/></i>", "record 2 at line 1: "),
])
def test_a_try_sets_aside_a_record_that_cannot_be_read(records, reading, body, bad, reason):
    records.main(f'<Read Format="{reading}"/>',
                 f'<ForEach><Try>{PUT}<Catch><Put Queue="Bad"/></Catch></Try></ForEach>')
    assert [json.loads(one)["a"] for one in records.bodies(body)] == ["1", "3"]
    (message,) = records.take_all("Bad")
    assert (message["body"], message["headers"]["ContentType"]) == (bad, "text/plain")
    assert reason in message["headers"]["ErrorReason"] and message["headers"]["ErrorKind"] == "invalid"


@pytest.mark.parametrize("collect, some, none", [
    ("json", b'[{"n":"1"},{"n":"3"}]', b"[]"),
    ("jsonl", b'{"n":"1"}\n{"n":"3"}\n', b""),
    ("lines", b'{"n":"1"}\n{"n":"3"}\n', b""),
    ("csv", b"n\r\n1\r\n3\r\n", b"n\r\n"),
])
def test_collect_leaves_out_the_items_that_were_finished_early(records, collect, some, none):
    records.main('<Read Format="csv"/>',
                 f'<ForEach Collect="{collect}"><Unique Key="{{{{body.n}}}}" For="1d"/></ForEach>', PUT)
    messages = records.feed("n\n1\n1\n3\n", "n\n3\n")
    assert [(one["body"], str(one["headers"]["CollectedCount"])) for one in messages] == [(some, "2"), (none, "0")]


def test_results_are_collected_through_nested_loops_and_texts_become_lines(records):
    records.main('<Read Format="json"/>', '<ForEach Collect="csv"><ForEach In="body.lines" Collect="json">',
                 "<Map>return { sku = body }</Map></ForEach></ForEach>", PUT,
                 '<ForEach Collect="lines"><Map>return header.ItemLabel .. ": " .. body.sku</Map></ForEach>', PUT)
    assert records.bodies('[{"lines": ["a", "b"]}, {"lines": []}, {"lines": ["c"]}]') == [
        b"sku\r\na\r\nb\r\nc\r\n", b"line 2: a\nline 3: b\nline 4: c\n"]


def test_a_body_and_its_results_may_both_be_too_large_for_memory(records):
    rows = "".join(f"{number:06},{'ü' * 500}\r\n" for number in range(2500))
    records.main('<Read Format="csv"/>', '<Convert To="jsonl"/>', '<ForEach Collect="csv">',
                 "<Map>return body</Map></ForEach>", PUT)
    assert records.bodies("sku,text\r\n" + rows) == [("sku,text\r\n" + rows).encode()]
