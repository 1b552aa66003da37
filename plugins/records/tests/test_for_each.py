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
