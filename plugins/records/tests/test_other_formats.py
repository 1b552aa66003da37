"""Formats that another plugin offers, and what happens while a format's plugin is away."""
import pytest
from harness import fixture_library, wait_for

PUT = '<Put Queue="Said"/>'


@pytest.fixture(params=[[], ["--isolated"]], ids=["in the host", "isolated"])
def pairs(records, request):
    records.do("plugin", "install", fixture_library("pairs"), *request.param)
    return records


def test_a_third_partys_format_is_read_and_written_by_name_with_its_options(pairs):
    assert pairs.converted('Format="pairs; sign=:"', 'To="csv"', "a:1\nb:2") == [b"a,b\r\n1,\r\n,2\r\n"]
    pairs.main('<Read Format="csv"/>', '<Convert To="pairs; sign=:"/>', PUT)
    (message,) = pairs.feed("a,b\n1,2")
    assert (message["body"], message["headers"]["ContentType"]) == (b"a:1\nb:2\n", 'text/x-pairs; sign=":"')


def test_it_is_found_by_its_media_types_and_has_records_even_if_it_only_decodes(pairs):
    pairs.main("<Read/>", f"<ForEach>{PUT}</ForEach>")
    assert pairs.bodies("a=1\nb=2", ContentType="application/x-pairs") == [b'{"a":"1"}', b'{"b":"2"}']
    assert pairs.bodies("||| |", ContentType="text/x-tally") == [b"3", b"1"]


def test_check_asks_the_format_about_its_options(pairs):
    pairs.main('<Read Format="pairs; sign=ab"/>', '<Convert To="tally"/>')
    said = pairs.refuse("check")
    assert "the sign must be one character" in said and '"tally" can only be read' in said


def test_input_waits_while_the_formats_plugin_is_stopped(pairs):
    pairs.main('<Read Format="pairs"/>', '<Convert To="jsonl"/>', PUT)
    with pairs.running():
        pairs.do("plugin", "stop", "pairs")
        pairs.put("In", "a=1")
        wait_for(lambda: 'has the format "pairs"' in pairs.attempt("status").said + pairs.log())
        assert (pairs.depth("In"), pairs.parked()) == (1, [])
        pairs.do("plugin", "start", "pairs")
        wait_for(lambda: pairs.depth("Said") == 1)
