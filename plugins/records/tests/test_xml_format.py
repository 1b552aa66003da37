import json
from xml.etree import ElementTree

import pytest

XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
ORDER = f"""<o:order xmlns:o="urn:shop" {XSI} id="007" xsi:schemaLocation="urn:shop shop.xsd">
  <!-- a comment --><o:note><![CDATA[a < b]]></o:note><gift xsi:nil="true"/><empty/>
  <price currency="EUR">1.10</price><tag>a</tag><tag>b</tag><text>Very <b>big</b> box</text>
</o:order>"""
MAPPED = {"order": {"@id": "007", "note": "a < b", "gift": None, "empty": "",
                    "price": {"@currency": "EUR", "#text": "1.10"}, "tag": ["a", "b"]}}


def test_a_document_maps_to_a_record_and_back(records):
    (value,) = records.decoded('Format="xml" Lists="tag"', ORDER)
    (again,) = records.converted('Format="json"', 'To="xml"', json.dumps(value))
    text = value["order"].pop("text")
    assert value == MAPPED and text["#text"] == "Very big box"
    assert "".join(ElementTree.fromstring(again).find("text").itertext()) == "Very big box"
    (twice,) = records.decoded('Format="xml" Lists="tag"', again)
    assert twice["order"].pop("text") == text and twice == MAPPED


def test_a_list_is_a_list_with_any_number_of_elements(records):
    assert records.decoded('Format="xml" Lists="a/b"', "<a/>", "<a><b>1</b></a>", "<a><b>1</b><c/><b>2</b></a>") == [
        {"a": {"b": []}}, {"a": {"b": ["1"]}}, {"a": {"b": ["1", "2"], "c": ""}}]


@pytest.mark.parametrize("document, reason", [
    ("<a><b/>\n<b/></a>", 'line 2 of the XML: <b> repeats; to have it be a list in every file, add Lists="a/b"'),
    ('<a><b xmlns="urn:1"/><b xmlns="urn:2"/></a>', "<a> has <b> in two namespaces"),
    ("<a><b></a>", "line 1 of the XML"),
])
def test_what_has_no_sure_mapping_is_invalid(records, document, reason):
    assert records.decoded('Format="xml"', document) == []
    assert reason in records.parked()[0]


def test_records_are_the_children_of_the_root_or_the_elements_that_are_named(records):
    document = b'<?xml version="1.0" encoding="ISO-8859-1"?><r><h>\xe9</h>\n<all><i n="1"/><i n="2"/></all></r>'
    records.main('<Read Format="xml" Lists="i"/>', '<ForEach><Put Queue="Said"/></ForEach>')
    assert [(json.loads(one["body"]), one["headers"]["ItemLabel"]) for one in records.feed(document)] == [
        ("é", "record 1 at line 1"), ({"i": [{"@n": "1"}, {"@n": "2"}]}, "record 2 at line 2")]
    assert records.converted('Format="xml" RecordElement="i"', 'To="jsonl"', document, "<r><x/></r>") == [
        b'{"@n":"1"}\n{"@n":"2"}\n']
    assert 'RecordElement is "i", and <r> holds none' in records.parked()[0]


def test_a_list_is_written_as_records_with_all_text_escaped(records):
    options = 'To="xml" RootElement="items" RecordElement="item" Encoding="ISO-8859-1"'
    assert records.converted('Format="json"', options, '[{"@a": "\\"", "n": 1.10, "t": "<é&"}]') == [
        b'<?xml version="1.0" encoding="ISO-8859-1"?>\n<items>\n<item a="&#34;"><n>1.10</n><t>&lt;\xe9&amp;</t>'
        b"</item>\n</items>\n"]


def test_a_record_cannot_break_the_xml(records):
    bad = [{"a b": 1}, {"x:a": 1}, {"a": {"#xml": "</a><a>"}}, {"a": "\1"}, {"a": {"b": [[1]]}}, {"a": {"@b": {}}}]
    assert records.converted('Format="json"', 'To="xml"', *map(json.dumps, bad)) == []
    assert len(records.parked()) == len(bad)
