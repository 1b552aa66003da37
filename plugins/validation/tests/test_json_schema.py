"""Validate with a JSON Schema."""
import json
import socket

import pytest
from harness import wait_for

ORDER = {"type": "object", "required": ["id", "lines"], "additionalProperties": False, "properties": {
    "id": {"type": "integer"},
    "lines": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/line"}}},
    "$defs": {"line": {"required": ["sku"], "properties": {"qty": {"type": "integer", "minimum": 1}}}}}


def test_each_fault_has_its_path(site):
    good, bad, many = site.faults(ORDER, '{"id":1,"lines":[{"sku":"a"}]}',
                                  '{"id":"1","a b":0,"lines":[{"sku":"a","qty":1.5},{"qty":0}]}',
                                  json.dumps({"id": 1, "lines": [{}] * 500}))
    assert good is None
    assert bad.split("; ") == [
        'body.id must be a whole number, but is a text (Coerce="TRUE" would take it for one)',
        'body["a b"] is not allowed', "body.lines[1].qty must be a whole number, but has a fraction",
        "body.lines[2].sku is missing", "body.lines[2].qty must be at least 1"]
    assert many.endswith("; body.lines[10].sku is missing; and 490 more")


@pytest.mark.parametrize("schema, good, bad", [
    ('{"multipleOf":0.01}', ["19.99", "0.07", "-1.10", "1e-2", "0", "1e300"], ["0.001", "19.990000000000000001"]),
    ('{"multipleOf":3}', ["9007199254740993", "3e30"], ["9007199254740992", "1e300"]),
    ('{"maximum":9007199254740992}', ["9007199254740992.0", "-1e99"], ["9007199254740993", "1e16"]),
    ('{"exclusiveMinimum":-0.1}', ["-0.099999999999999999999", "-0"], ["-0.10", "-0.11"]),
    ('{"enum":[9223372036854775807,1.10]}', ["9223372036854775807", "11e-1"], ["9223372036854775806", '"1.10"']),
    ('{"uniqueItems":true}', ["[9007199254740992,9007199254740993]"], ['[{"a":1.0,"b":2},{"b":2,"a":1}]']),
    ('{"type":"integer"}', ["1.0", "1e2", "123456789012345678901234567890"], ["1.0000000000000000001"]),
    ('{"format":"int64"}', ["-9223372036854775808"], ["9223372036854775808", "0.5"]),
    ('{"pattern":"^\\\\d+$"}', ['"12"'], ['"12\\n"', '"\\u0661"']),
    ('{"format":"date"}', ['"2024-02-29"'], ['"2026-02-29"', '"31.12.2026"']),
    ('{"format":"uuid"}', ['"2eb8aa08-AA98-11ea-b4aa-73b441d16380"'], ['"2eb8aa08"']),
    ('{"format":"duration"}', ['"P1DT2H"', '"P2W"'], ['"P"', '"P1DT"', '"P1H"']),
    ('{"properties":{"a":{"type":"string"}}}', ['{"a":""}'], ['{"a":1,"a":""}', '{"a":"","a":1}']),
    ('{"prefixItems":[{"const":1}],"items":false}', ["[]", "[1]"], ["[2]", "[1,1]"]),
    ('{"contains":{"const":1},"minContains":2,"maxContains":2}', ["[1,0,1]"], ["[1]", "[1,1,1]"]),
    ('{"dependentRequired":{"a":["b"]},"dependentSchemas":{"b":{"maxProperties":2}}}',
     ['{"a":1,"b":1}'], ['{"a":1}', '{"b":1,"c":1,"d":1}']),
    ('{"$ref":"#a","minimum":1,"$defs":{"a":{"$anchor":"a","maximum":2}}}', ["1"], ["0", "3"]),
    ('{"anyOf":[{"properties":{"a":{"const":1}}},{"properties":{"b":true}}],"unevaluatedProperties":false}',
     ['{"a":1,"b":1}'], ['{"a":2,"b":1}', '{"c":1}']),
    ('{"allOf":[{"prefixItems":[true]}],"contains":{"const":5},"unevaluatedItems":false}', ["[0,5]"], ["[0,5,0]"]),
], ids=lambda value: value[:30] if isinstance(value, str) else "")
def test_values_are_judged_exactly(site, schema, good, bad):
    faults = site.faults(schema, *good, *bad)
    assert [value for value, fault in zip(good + bad, faults) if fault] == bad


def test_of_several_alternatives_the_nearest_is_named(site):
    schema = {"oneOf": [{"type": "null"}, {"properties": {"card": {"minLength": 4}}, "type": "object"}]}
    assert site.faults(schema, '{"card":"é"}') == [
        "body fits none of its 2 alternatives (for the nearest, body.card has too few characters: 1, and needs 4)"]


def test_records_of_csv_are_checked_with_their_texts_as_numbers(site):
    site.schema({"properties": {"qty": {"type": "integer", "minimum": 1}, "sku": {"type": "string"}}})
    site.flows.main('<Read Format="csv"/><ForEach><Try><Validate Schema="etc/s.json" Coerce="TRUE"/>',
                    '<Catch><Put Queue="Said"/></Catch></Try></ForEach>')
    site.flows.put("In", "sku,qty\n17,2\nb,0\nc,many\n")
    site.flows.run()
    zero, word = (message["headers"]["ErrorReason"] for message in site.flows.take_all("Said"))
    assert "line 3: " in zero and zero.endswith("body.qty must be at least 1")
    assert word.endswith("body.qty must be a whole number, but is a text")


@pytest.mark.parametrize("schema, fault", [
    ("{", "s.json: not valid JSON at line 1"),
    ("{}".encode("utf-16"), "begins as UTF-16 does; save it as UTF-8"),
    ({"properties": {"a": {"requird": ["b"]}}}, 's.json#/properties/a/requird: "requird" cannot be checked'),
    ({"$dynamicRef": "#a"}, '"$dynamicRef" cannot be checked'),
    ({"format": "iban"}, 'give the step Ignore="iban"'),
    ({"type": "text"}, "s.json#/type: the types are"),
    ({"minimum": "1"}, "s.json#/minimum: must be a number, but is a text"),
    ({"required": True}, "s.json#/required: must be a list"),
    ({"maxLength": 1.5}, "must be a whole number"),
    ({"multipleOf": 0}, "must be above 0"),
    ({"pattern": "("}, "is not a regular expression"),
    ('{"minimum":1,"minimum":2}', "it is given twice"),
    ({"$ref": "#/$defs/gone"}, "there is nothing at #/$defs/gone"),
    ({"$ref": "gone.json"}, "there is no file"),
    ({"allOf": [{"$ref": "#"}]}, "go round in a circle"),
    ({"$schema": "http://json-schema.org/draft-03/schema#"}, "is none of the drafts"),
], ids=lambda value: value[-25:] if isinstance(value, str) else "")
def test_check_finds_a_schema_that_cannot_be_used(site, schema, fault):
    said = site.refusal(schema)
    assert 'flows/Main.flow:3: step "Validate": ' in said and fault in said


def test_the_site_can_name_what_need_not_be_checked(site):
    schema = {"nullable": True, "x-own": 1, "format": "iban", "maxLength": 2}
    good, bad = site.faults(schema, '"ab"', '"abc"', attributes='Ignore="nullable, iban"')
    assert good is None and bad


def test_check_warns_of_what_an_old_draft_does_not_count(site):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/a", "minimum": 5,
              "definitions": {"a": {}}}
    assert site.faults(schema, "1") == [None]
    assert "s.json#/minimum is not checked" in site.flows.attempt("check").said


def test_nothing_is_fetched_over_the_network(site):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        assert "is not fetched over the network" in site.refusal({"$ref": address})
        assert "not a usable schema" in site.refusal(
            '<schema xmlns="http://www.w3.org/2001/XMLSchema">'
            f'<import namespace="urn:a" schemaLocation="{address}"/></schema>', "s.xsd")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_references_lead_to_the_files_beside_a_schema_that_has_a_web_address(site):
    site.schema({"$defs": {"a": {"$ref": "../größe 2.json"}}}, "parts/a.json")
    site.schema(b'\xef\xbb\xbf{"minimum": 1}\r\n', "größe 2.json")
    site.schema({"maximum": 2}, "b.json")
    schema = {"$id": "https://schemas.invalid/v1/s.json",
              "allOf": [{"$ref": "parts/a.json#/$defs/a"}, {"$ref": "https://schemas.invalid/v1/b.json"}]}
    assert site.faults(schema, "0", "1", "3") == ["body must be at least 1", None, "body must be at most 2"]


@pytest.mark.parametrize("schema, value, fault", [
    ({"not": {"pattern": "^(a+)+$"}}, f'"{"a" * 60}b"', "body: the pattern"),
    ({"oneOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}, "[" * 100 + "]" * 100, "takes too long"),
    ({"items": {"$ref": "#"}}, "[" * 200 + "]" * 200, None),
], ids=["pattern", "alternatives", "deep"])
def test_a_costly_body_is_refused_and_the_next_is_judged(site, schema, value, fault):
    costly, plain = site.faults(schema, value, '"b"')
    assert (fault in costly if fault else costly is None) and "too long" not in (plain or "")


def test_a_changed_file_takes_effect_and_input_waits_while_it_is_broken(site):
    flows = site.flows
    site.schema({"$ref": "part.json"})
    site.schema({"maximum": 1}, "part.json")
    flows.main("<Read/>", '<Validate Schema="etc/s.json"/>', '<Put Queue="Said"/>')
    with flows.running():
        flows.put("In", "2")
        wait_for(flows.parked)
        site.schema("{", "part.json")
        flows.put("In", "2")
        wait_for(lambda: "part.json: not valid JSON" in flows.log())
        site.schema({"maximum": 2}, "part.json")
        wait_for(lambda: flows.depth("Said") == 1)
    assert len(flows.parked()) == 1
