import pytest

EXACT = '{"z":9007199254740993,"a":[1.10,-0,1E+2,12345678901234567.8901,null,{},[]],"é":"\\"\\u0000\\n"}'


def test_json_keeps_its_digits_and_its_order_in_any_encoding(records):
    spaced = EXACT.replace(",", ",\r\n ")
    files = [spaced.encode(), spaced.encode("utf-8-sig"), spaced.encode("utf-16")]
    assert records.converted('Format="json"', 'To="jsonl"', *files) == [EXACT.encode() + b"\n"] * 3
    assert records.converted('Format="json" Encoding="cp1252"', 'To="jsonl"', EXACT.encode("cp1252")) == [
        EXACT.encode() + b"\n"]


def test_broken_json_is_parked_with_its_place_and_its_path(records):
    reasons = {
        '{"lines": [{},\n {"é": x}]}': "not valid JSON at line 2, column 8, in lines[2].é: a value is expected",
        '{"a": [1, 2': "the text ends too early",
        "[1.]": "column 4, in [1]: a digit is expected",
        "[-]": "column 3, in [1]: a digit is expected",
        "[1e+]": "column 5, in [1]: a digit is expected",
        "[01]": "a comma or ] is expected",
        "[1e10000]": "exponent is greater than 9999",
        "": "the text is empty",
        "{}\n{}": "the format is jsonl",
        "{}\0": "a zero byte follows",
        b'["\xe9a"]': "not UTF-8",
        '["\\udc00"]': "half of a character",
        "[" * 100_000: "more than 200 lists and objects",
    }
    assert records.converted('Format="json"', 'To="json"', *reasons) == []
    parked = records.parked()
    assert [wanted for wanted in reasons.values() if not any(wanted in one for one in parked)] == []


def test_text_changes_its_character_set_and_its_line_ends(records):
    assert records.converted('Format="text" Encoding="cp1252"', 'To="text" LineEnd="LF" ByteOrderMark="TRUE"',
                             "€\r\nb\rc".encode("cp1252")) == ["€\nb\nc".encode("utf-8-sig")]
    assert records.decoded('Format="text"', 'a "b"\n', b"\xe9") == ['a "b"\n']
    assert len(records.parked()) == 1


@pytest.mark.parametrize("step, fault", [
    ('<Convert To="jsn"/>', 'no active plugin has the format "jsn"'),
    ('<Convert To="json" Delimiter=";"/>', 'the format json has no option "delimiter"'),
    ('<Convert To="csv" Encoding="klingon"/>', "is not a character set"),
    ('<Convert To="csv" Quoting="some"/>', "DOUBLED, BACKSLASH or NONE"),
    ('<ForEach Delimiter=";"><Put Queue="Said"/></ForEach>', "needs a format"),
    ('<Convert To="xml" RootElement="a b"/>', "must be the name of an element"),
])
def test_check_finds_a_mistake_at_its_line(records, step, fault):
    records.main("<Read/>", step)
    said = records.refuse("check")
    assert "Main.flow:3" in said and fault in said


def test_a_type_is_found_by_its_suffix_and_one_that_no_format_reads_is_invalid(records):
    records.main("<Read/>", '<Convert To="jsonl"/>', '<Put Queue="Said"/>')
    assert records.bodies("[1, 2]", ContentType="Application/Problem+JSON; v=2") == [b"1\n2\n"]
    assert records.bodies("[1, 2]", ContentType="image/png") == records.bodies("[1, 2]") == []
    assert all('<Read Format="csv"/>' in reason for reason in records.parked()) and len(records.parked()) == 2


def test_a_record_past_the_limits_is_parked(records):
    assert records.converted('Format="json"', 'To="xml"', '{"a": [' + "1," * 1_000_000 + "1]}") == []
    assert records.converted('Format="jsonl"', 'To="json"', "1\n" + " " * (17 << 20)) == []
    reasons = " | ".join(records.parked())
    assert "more than 1,000,000 values" in reasons and "line 2 is longer than 16 MiB" in reasons
