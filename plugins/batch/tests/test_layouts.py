"""Inputs that would be misread if they were joined go into separate groups."""
import json

import pytest

PUT = '<Put Queue="Said"/>'


def feed(flows, *bodies):
    for body in bodies:
        flows.put("In", body)
    flows.run()


def test_csv_with_other_columns_begins_a_new_group(flows):
    flows.main('<Read Format="csv"/>', f'<Batch Count="3"><ForEach>{PUT}</ForEach></Batch>')
    feed(flows, "sku,price\na,1\n", "sku,price\r\nb,2\r\n", "sku,stock\nc,3\n")
    flows.do("batch", "flush")
    flows.run()
    assert [json.loads(record) for record in flows.said()] == [
        {"sku": "a", "price": "1"}, {"sku": "b", "price": "2"}, {"sku": "c", "stock": "3"}]


@pytest.mark.parametrize("options, bodies", [("", ["a,1", "b,2\n"]), ('HasHeader="FALSE"', ["a,1\nb,2", "c,3\nd,4\n"])])
def test_csv_without_a_header_stays_in_one_group(flows, options, bodies):
    flows.main(f'<Read Format="csv" {options}/>', f'<Batch Count="2">{PUT}</Batch>')
    feed(flows, *bodies)
    assert flows.said() == ["\n".join(bodies)]


def test_two_character_sets_are_not_mixed_in_one_group(flows):
    flows.main("<Read/>", f'<Batch Count="2">{PUT}</Batch>')
    flows.put("In", "ä".encode("cp1252"), ContentType="text/plain; charset=windows-1252")
    flows.put("In", "ö", ContentType="text/plain; charset=UTF-8")
    feed(flows, "ü")
    assert [group["body"] for group in flows.take_all("Said")] == [b"\xe4\n", "ö\nü\n".encode()]
