"""<Http Paging>: all items or none."""
import json

import pytest
from api_site import OUT, give_json, http

EACH = f"<ForEach>{OUT}</ForEach>"


def serve(api, pages):
    for target, page in pages.items():
        api.quirks[f"GET {target}"] = page if callable(page) else give_json(page)


@pytest.mark.parametrize("values, pages", [
    ({"Paging": "LINK"}, {
        "/a?q=x": give_json([1, 2], Link=['<b?x=1,2>; title="a, \\"b\\""; rel="next last"', '</z>; rel="first"']),
        "/b?x=1,2": give_json([3], Link='</a>; rel="prev"')}),
    ({"Paging": "URL", "Next": "body.next", "Items": "body.data", "Total": "body.count"}, {
        "/a?q=x": {"data": [1], "next": "/b"}, "/b": {"data": [], "next": "?p=3"},
        "/b?p=3": {"data": [2, 3], "next": None, "count": 3}}),
    ({"Paging": "CURSOR", "Next": "body.at", "PageParameter": "after", "Items": "body.data", "More": "body.more"}, {
        "/a?q=x": {"data": [1], "at": "a&b", "more": True},
        "/a?q=x&after=a%26b": {"data": [2], "at": 9007199254740993, "more": True},
        "/a?q=x&after=9007199254740993": {"data": [3], "at": "c", "more": False}}),
    ({"Paging": "NUMBER", "PageParameter": "page"}, {
        "/a?q=x&page=1": [1, 2], "/a?q=x&page=2": [3], "/a?q=x&page=3": lambda visit: visit.reply(204)}),
    ({"Paging": "NUMBER", "PageParameter": "page", "Items": "body.data", "Total": "body.count"}, {
        "/a?q=x&page=1": {"data": [1, 2], "count": 3}, "/a?q=x&page=2": give_json({"data": [3]}, 206),
        "/a?q=x&page=3": lambda visit: visit.reply(204)}),
    ({"Paging": "OFFSET", "PageParameter": "skip"}, {
        "/a?q=x&skip=0": [1, 2], "/a?q=x&skip=2": [3], "/a?q=x&skip=3": []}),
], ids=lambda value: value.get("Paging", ""))
def test_the_items_of_all_pages_can_be_walked(caller, api, values, pages):
    serve(api, pages)
    caller.flow(http(api, "/a?q=x", "GET", **values), EACH)
    assert [json.loads(item["body"]) for item in caller.send()] == [1, 2, 3]
    assert api.asked() == [f"GET {target}" for target in pages]


def test_each_page_of_a_search_gets_the_body_and_a_key_of_its_own(caller, api):
    api.quirks["POST /a?p=0"] = lambda visit: visit.reply(200, b'[{\n "price": 1.10\n}]')
    api.quirks["POST /a?p=1"] = give_json([])
    caller.flow(http(api, Paging="NUMBER", PageParameter="p", FirstPage=0), OUT)
    [result] = caller.send('{"find": 1}')
    assert (result["body"], result["headers"]["ContentType"]) == (b'{"price":1.10}\n', "application/jsonl")
    assert {body for *_, body in api.heard} == {b'{"find": 1}'}
    assert len({headers["Idempotency-Key"] for _, _, headers, _ in api.heard}) == 2


BY_URL = {"Paging": "URL", "Next": "body.next", "Items": "body.data"}
FIRST = {"data": [1], "next": "/b"}


@pytest.mark.parametrize("values, pages, reason", [
    (BY_URL, {"/a": FIRST, "/b": {"data": [2], "next": "/a"}}, "would never end"),
    (BY_URL, {"/a": FIRST}, "status 404"),
    (BY_URL, {"/a": FIRST, "/b": {"error": "busy"}}, "page 2: Items is no list"),
    (BY_URL, {"/a": FIRST, "/b": lambda visit: visit.reply(200, b'{"data": [2', Content_Type="application/json")},
     "JSON"),
    (BY_URL | {"MaxPages": 1}, {"/a": FIRST}, "MaxPages"),
    (BY_URL | {"More": "true"}, {"/a": {"data": [1]}}, "names no next page"),
    (BY_URL | {"Total": "body.n"}, {"/a": {"data": [1], "n": 2}}, "have 1 items, but Total is 2"),
    (BY_URL | {"More": "true"}, {"/a": FIRST, "/b": lambda visit: visit.reply(204)}, "though More was true"),
    ({"Paging": "NUMBER", "PageParameter": "p"}, {"/a?p=1": [1], "/a?p=2": give_json([], 202)}, "is not ready"),
    ({"Paging": "LINK"}, {"/a": give_json([1], Link="/b; rel=next")}, "Link header"),
    ({"Paging": "NUMBER", "PageParameter": "p"}, {"/a?p=1": [1], "/a?p=2": [1]}, "does the server know p?"),
    ({"Paging": "NUMBER", "PageParameter": "p", "MaxResponseBytes": 14},
     {"/a?p=1": [1111111], "/a?p=2": [2222222]}, "MaxResponseBytes"),
])
def test_a_list_that_is_not_whole_is_not_passed_on(caller, api, values, pages, reason):
    serve(api, pages)
    caller.flow(http(api, Method="GET", **values), EACH)
    assert reason in caller.parked()


def test_a_next_page_on_another_server_is_not_fetched(caller, api, other):
    serve(api, {"/a": give_json([1], Link=f'<{other.url}/b>; rel="next"')})
    caller.flow(http(api, Method="GET", Paging="LINK", Token="a-long-token"), EACH)
    assert "not the server of Url" in caller.parked()
    assert other.heard == []
